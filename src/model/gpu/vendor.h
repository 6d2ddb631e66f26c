// Who makes a GPU and its toolkit: a row of data/vendors.toml, which says what each field means.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace kw {

struct VendorFacts {
  using Words = std::vector<std::string>;

  std::string name, title, fork_of, compiler, language, arch_variable, arch_prefix, torch_plugin,
      runtime, packages;
  Words other_compilers, suffixes, roots, other_roots, folders, steered_by, translator, drivers,
      sections;
  // By a range of versions.
  std::map<std::string, std::string> package_indexes;
  bool is_dated = false;
};

// The CPU by default.
class Vendor {
 public:
  // Those of GPUs.
  static const std::vector<Vendor>& all();
  // By a name, "cpu" included, or by a language that several share. Empty for any other word.
  static std::vector<Vendor> named(std::string_view word);
  // The first whose text, or one of whose list, is `word`. The CPU if there is none.
  static Vendor with(std::string VendorFacts::* field, std::string_view word);
  static Vendor with(VendorFacts::Words VendorFacts::* field, std::string_view word);
  // Whose kernels a file with that suffix, such as ".cu", holds. The CPU for a header.
  static Vendor of_source(std::string_view suffix);
  // That field of each, without repeats, for messages.
  static std::vector<std::string> each(std::string VendorFacts::* field);

  const VendorFacts* operator->() const;
  bool is_gpu() const { return row_ != 0; }
  // For what only NVIDIA has: tables of drivers, packages on PyPI and conda-forge, cross compiles.
  bool is_cuda() const { return (*this)->name == "cuda"; }
  // Those of its compilers' files, the usual one first.
  std::vector<std::string> compiler_names() const;
  bool is_fork_of(Vendor other) const { return (*this)->fork_of == other->name; }

  auto operator<=>(const Vendor&) const = default;

 private:
  std::size_t row_ = 0;
};

}  // namespace kw
