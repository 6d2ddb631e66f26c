#include "release/merge/merge_plan.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/json.h"
#include "base/text.h"
#include "check/link_graph.h"
#include "format/elf/elf_symbols.h"
#include "format/wheel/install_path.h"
#include "format/zip/zip_member.h"
#include "loader/symbols.h"
#include "release/merge/dispatcher.h"

namespace kw {

namespace {

constexpr std::uint64_t largest_searched_source = std::uint64_t{4} << 20;

// One input's member.
struct MemberCopy {
  std::size_t cell = 0;
  std::string name;
  const Member* member = nullptr;
  const CheckedBinary* binary = nullptr;
};

// The members that play one part in their wheels.
struct Family {
  std::vector<MemberCopy> copies;
  bool is_dispatched = false;
  bool is_by_torch = false;

  const MemberCopy& first() const { return copies.front(); }
  bool is_named_by_python() const {
    return first().binary != nullptr && contains(file_name_of(first().name), ".cpython-");
  }
  bool any_pair(const auto& test) const {
    return std::ranges::any_of(copies, [&](const MemberCopy& left) {
      return std::ranges::any_of(copies,
                                 [&](const MemberCopy& right) { return test(left, right); });
    });
  }
  bool differs() const {
    return any_pair([](const MemberCopy& left, const MemberCopy& right) {
      return left.name == right.name && left.member->sha256 != right.member->sha256;
    });
  }
};

// "pkg/_C.*.so" for pkg/_C.cpython-312-x86_64-linux-gnu.so.
std::string family_of(const CheckedBinary& binary) {
  const std::string name = without_version(binary.member);
  const std::string file = file_name_of(name);
  return contains(file, ".cpython-")
             ? join_path(folder_of(name), file.substr(0, file.find(".cpython-")) + ".*.so")
             : name;
}

bool is_bound_to_torch(const MemberCopy& copy) {
  return std::ranges::any_of(copy.binary->imports,
                             [](const Import& symbol) { return is_torch_symbol(symbol.name); });
}

class MergePlanner {
 public:
  MergePlanner(const std::vector<MergeInput>& inputs, const MergeOptions& options)
      : inputs_(inputs), options_(options) {}

  MergePlan plan() {
    plan_.manifest.cells = collect(inputs_, &MergeInput::cell);
    for (std::size_t cell = 0; cell < inputs_.size(); ++cell) gather(cell);
    read_how_libraries_are_found();
    choose_dispatched();
    for (const auto& [key, family] : families_) {
      if (family.is_dispatched) {
        add_dispatched(key, family);
      } else if (family.first().binary != nullptr) {
        add_in_place(key, family);
      } else {
        add_other(key, family);
      }
    }
    return std::move(plan_);
  }

 private:
  const MergedCell& cell_of(const MemberCopy& copy) const { return inputs_[copy.cell].cell; }

  void gather(std::size_t cell) {
    const Contents& contents = inputs_[cell].contents;
    std::map<const ZipEntry*, const CheckedBinary*> binaries;
    for (const CheckedBinary& binary : contents.binaries) binaries[binary.entry] = &binary;
    for (const Member& member : contents.members) {
      const MemberCopy copy{cell, without_version(member.entry->name), &member,
                            binaries[member.entry]};
      if (matches_any({".dist-info/RECORD*", ".dist-info/METADATA", ".dist-info/WHEEL"}, copy.name))
        continue;
      Family& family = families_[copy.binary != nullptr ? family_of(*copy.binary) : copy.name];
      family.copies.push_back(copy);
      if ((family.first().binary == nullptr) != (copy.binary == nullptr))
        refuse(family, "it is a library in only some");
    }
  }

  // Code that globs for a library may insist on one match, and would not find it by a Python's
  // name.
  void read_how_libraries_are_found() {
    bool spells_suffix = false;
    for (const Member& member : inputs_.front().contents.members) {
      if (!member.entry->name.ends_with(".py") || member.entry->size > largest_searched_source)
        continue;
      const std::string text =
          read_member(inputs_.front().wheel().zip(), *member.entry, largest_searched_source);
      const auto has = [&](const char* word) { return contains(text, word); };
      is_globbed_ |=
          (has("glob(") || has("listdir(") || has("iterdir(") || has("scandir(")) && has(".so");
      spells_suffix |= has(".cpython") || has("EXT_SUFFIX") || has("EXTENSION_SUFFIXES[0]");
    }
    has_one_name_ =
        options_.module_names == ModuleNames::one ||
        (options_.module_names == ModuleNames::automatic && is_globbed_ && !spells_suffix);
  }

  // By the name under which it is needed.
  std::map<std::string, const CheckedBinary*> dispatched_needs(const MemberCopy& copy) const {
    std::map<std::string, const CheckedBinary*> needs;
    for (const std::string& name : copy.binary->elf.needed) {
      const CheckedBinary* found = find_by_name(inputs_[copy.cell].contents, name);
      if (found != nullptr && families_.at(family_of(*found)).is_dispatched) needs[name] = found;
    }
    return needs;
  }

  void choose_dispatched() {
    const bool has_torch = inputs_.front().cell.torch.has_value();
    for (auto& [key, family] : families_) {
      if (family.first().binary == nullptr ||
          matches_any(options_.keep_newest, family.first().name))
        continue;
      const bool is_bound = has_torch && !family.first().binary->is_program() &&
                            std::ranges::any_of(family.copies, is_bound_to_torch);
      const bool has_many_names = family.any_pair(
          [](const auto& left, const auto& right) { return left.name != right.name; });
      family.is_by_torch =
          is_bound || family.any_pair([&](const MemberCopy& left, const MemberCopy& right) {
            return cell_of(left).python == cell_of(right).python &&
                   left.member->sha256 != right.member->sha256;
          });
      family.is_dispatched =
          is_bound || family.differs() || (has_many_names && (is_globbed_ || has_one_name_));
    }
    // The loader binds a library before any constructor runs, so it must need the very copy.
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (auto& [key, family] : families_) {
        for (const MemberCopy& copy : family.copies) {
          if (copy.binary == nullptr) continue;
          for (const auto& [name, needed] : dispatched_needs(copy)) {
            const bool is_by_torch = families_.at(family_of(*needed)).is_by_torch;
            has_grown |= !family.is_dispatched || (is_by_torch && !family.is_by_torch);
            family.is_dispatched = true;
            family.is_by_torch |= is_by_torch;
          }
        }
      }
    }
  }

  [[noreturn]] static void refuse(const Family& family, const std::string& cause) {
    throw Error(
        format("{} cannot be merged", family.first().name), cause,
        format("make it the same in every wheel; if any copy will do, pass --keep-newest {}",
               shell_quote(family.first().name)));
  }

  std::string describe_difference(const Family& family) const {
    const auto other = std::ranges::find_if(family.copies, [&](const MemberCopy& copy) {
      return copy.member->sha256 != family.first().member->sha256;
    });
    return other == family.copies.end()
               ? "it needs a library that differs among the wheels"
               : format("it differs between {} and {}", cell_of(family.first()).title(),
                        cell_of(*other).title());
  }

  // Null if a file of that name is there already.
  PlannedFile* add(const MemberCopy& copy, const std::string& name, const std::string& key) {
    if (copy.binary != nullptr) plan_.manifest.cells[copy.cell].binaries[name] = copy.name;
    if (!names_.insert(name).second) return nullptr;
    return &plan_.files.emplace_back(
        PlannedFile{name, &inputs_[copy.cell], copy.member, copy.binary, key});
  }

  void add_in_place(const std::string& key, const Family& family) {
    for (const MemberCopy& copy : family.copies) add(copy, copy.name, key);
  }

  // No glob for libraries or for modules matches it, and it lies where $ORIGIN is right.
  std::string hidden_name(const std::string& key, const MemberCopy& copy, bool is_cell_own) const {
    Sha256 hash;
    hash.field(inputs_.front().wheel().name().distribution)
        .field(key)
        .field(copy.member->sha256->hex());
    if (is_cell_own) hash.field(cell_of(copy).title());
    return join_path(folder_of(copy.name), format(".merged-{}", hash.digest().hex().substr(0, 16)));
  }

  std::string hidden_name(const MemberCopy& copy) const {
    return hidden_name(family_of(*copy.binary), copy, !dispatched_needs(copy).empty());
  }

  std::string describe_served(const Family& family) const {
    return MergedWheel{
        collect(family.copies, [&](const MemberCopy& copy) { return cell_of(copy); })}
        .describe();
  }

  void add_other(const std::string& key, const Family& family) {
    const bool is_partial = family.copies.size() < inputs_.size();
    const bool may_differ = matches_any(options_.keep_newest, key) ||
                            (key.starts_with(".dist-info/") && !key.ends_with("/entry_points.txt"));
    if (contains(key, "__pycache__/")) {
      if (!family.differs()) add(family.first(), key, key);
      return;
    }
    if (!may_differ && (family.differs() || is_partial) && key.ends_with(".py") &&
        is_in_site_packages(install_path(family.first().member->entry->name)))
      return add_source_choice(key, family);
    if (family.differs() && !may_differ) refuse(family, describe_difference(family));
    if (family.differs())
      plan_.notes.push_back(
          format("{} differs; that of {} is kept", key, cell_of(family.first()).title()));
    if (is_partial)
      plan_.notes.push_back(format("{} was only in the wheels for {}; now all have it", key,
                                   describe_served(family)));
    add(family.first(), key, key);
  }

  void add_source_choice(const std::string& key, const Family& family) {
    nlohmann::ordered_json copies;
    for (const MemberCopy& copy : family.copies) {
      const std::string name = hidden_name(key, copy, false);
      add(copy, name, key);
      const MergedCell& cell = cell_of(copy);
      copies[format("{} {}", cell.python ? cell.python->str() : "",
                    cell.torch ? cell.torch->series() : "")] = file_name_of(name);
    }
    const std::string call = format("({}, {})", compact_json(copies),
                                    compact_json("It is there for " + describe_served(family)));
    const std::string text =
        replace_all(embedded_file("src/release/merge/source_choice.py"), "({}, \"\")", call);
    plan_.files.push_back({.name = key, .contents = Splice(bytes_of(text))});
    plan_.notes.push_back(
        format("{} differs, so each copy is kept, and one is chosen at import", key));
  }

  void need_very_copies(const MemberCopy& copy, ElfChanges& changes) const {
    for (const auto& [name, needed] : dispatched_needs(copy)) {
      const std::vector<MemberCopy>& copies = families_.at(family_of(*needed)).copies;
      changes.renamed_libraries[name] =
          file_name_of(hidden_name(*std::ranges::find(copies, needed, &MemberCopy::binary)));
      // The project may have loaded it first, by its path.
      const auto entry = run_path_to(copy.binary->path, folder_of(needed->path));
      if (entry && std::ranges::count(changes.more_run_path, *entry) == 0)
        changes.more_run_path.push_back(*entry);
    }
  }

  void add_dispatched(const std::string& key, const Family& family) {
    const CheckedBinary& binary = *family.first().binary;
    if (binary.is_program()) refuse(family, "it is a program, and " + describe_difference(family));
    if (libc_of_elf(binary.elf) == Libc::musl ||
        (binary.elf.header.e_machine != EM_X86_64 && binary.elf.header.e_machine != EM_AARCH64))
      refuse(family,
             describe_difference(family) + ", and only glibc on x86_64 and aarch64 can choose");
    std::set<std::string> names;
    for (const MemberCopy& copy : family.copies) {
      names.insert(copy.name);
      if (PlannedFile* file = add(copy, hidden_name(copy), key))
        need_very_copies(copy, file->changes);
    }
    if (has_one_name_ && family.is_named_by_python()) {
      const bool is_free_threaded = std::ranges::any_of(inputs_, [](const MergeInput& input) {
        return input.cell.python && input.cell.python->free_threaded;
      });
      names = {replace_all(key, ".*.so", is_free_threaded ? ".so" : ".abi3.so")};
      plan_.notes.push_back(
          format("{} serves every Python, so that a glob finds one file", *names.begin()));
    }
    const Splice dispatcher = dispatcher_for(family).write();
    for (const std::string& name : names) {
      if (name != key && families_.contains(name))
        refuse(family, format("the wheels also have {}", name));
      plan_.files.push_back({.name = name, .contents = dispatcher});
    }
  }

  Dispatcher dispatcher_for(const Family& family) const {
    const MergeInput& newest = inputs_.front();
    const CheckedBinary& binary = *family.first().binary;
    Dispatcher dispatcher{
        .machine = binary.elf.header.e_machine,
        .title = format("{} {}", newest.wheel().name().distribution, newest.version),
        .serves = describe_served(family)};
    const bool is_by_python = family.any_pair([&](const MemberCopy& left, const MemberCopy& right) {
      return cell_of(left).torch == cell_of(right).torch && hidden_name(left) != hidden_name(right);
    }) || family.is_named_by_python() ||
                              !family.is_by_torch;
    for (const MemberCopy& copy : family.copies) {
      const MergedCell& cell = cell_of(copy);
      dispatcher.choices.push_back({is_by_python ? cell.python : std::nullopt,
                                    family.is_by_torch ? cell.torch : std::nullopt,
                                    file_name_of(hidden_name(copy))});
      const MemberSource source(inputs_[copy.cell].wheel().zip(), *copy.binary->entry,
                                copy.binary->index);
      for_each_dynamic_symbol(source, copy.binary->elf, [&](const ElfSymbol& symbol) {
        if (symbol.defined && symbol.value != 0 && symbol.binding == STB_GLOBAL &&
            symbol.type != STT_TLS)
          dispatcher.symbols.emplace(symbol.name);
      });
    }
    if (!family.is_by_torch) return dispatcher;
    dispatcher.run_path = binary.elf.run_path();
    const auto to_torch = run_path_to(binary.path, in_site_packages("torch/lib"));
    if (to_torch && std::ranges::count(dispatcher.run_path, *to_torch) == 0)
      dispatcher.run_path.push_back(*to_torch);
    const Toolkit toolkit = newest.stack.toolkit.value_or(Toolkit());
    if (!links_gpu_runtime(binary) && binary.code.empty()) return dispatcher;
    if (toolkit.vendor.is_cuda()) {
      dispatcher.toolkit_variable = "cuda";
      dispatcher.toolkit_glob = format("{}.*", toolkit.major);
      dispatcher.serves += format(", for CUDA {}", toolkit.major);
    } else if (toolkit.vendor->language == "hip") {
      dispatcher.toolkit_variable = "hip";
      dispatcher.toolkit_glob = "[0-9]*";
      dispatcher.serves += format(", for {}", toolkit.title());
    }
    return dispatcher;
  }

  const std::vector<MergeInput>& inputs_;
  const MergeOptions& options_;
  std::map<std::string, Family> families_;
  bool is_globbed_ = false;
  bool has_one_name_ = false;
  std::set<std::string> names_;
  MergePlan plan_;
};

}  // namespace

MergePlan plan_merge(const std::vector<MergeInput>& inputs, const MergeOptions& options) {
  return MergePlanner(inputs, options).plan();
}

}  // namespace kw
