#include "model/gpu/vendor.h"

#include <algorithm>

#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

std::vector<VendorFacts> read_vendor_rows() {
  using Facts = VendorFacts;
  std::vector<Facts> rows = {{.name = "cpu", .title = "CPU"}};
  const Value table = embedded_table("data/vendors.toml");
  for (const Value& row : table.at("vendor").items) {
    const Value* base = row.find("fork-of");
    Facts facts = base != nullptr ? *std::ranges::find(rows, base->text, &Facts::name) : Facts();
    for (const auto& [key, field] : {std::pair("name", &Facts::name),
                                     {"title", &Facts::title},
                                     {"fork-of", &Facts::fork_of},
                                     {"compiler", &Facts::compiler},
                                     {"language", &Facts::language},
                                     {"arch-variable", &Facts::arch_variable},
                                     {"arch-prefix", &Facts::arch_prefix},
                                     {"torch-plugin", &Facts::torch_plugin},
                                     {"runtime", &Facts::runtime},
                                     {"packages", &Facts::packages}}) {
      if (const Value* value = row.find(key)) facts.*field = value->string();
    }
    for (const auto& [key, field] : {std::pair("suffixes", &Facts::suffixes),
                                     {"roots", &Facts::roots},
                                     {"other-compilers", &Facts::other_compilers},
                                     {"other-roots", &Facts::other_roots},
                                     {"folders", &Facts::folders},
                                     {"steered-by", &Facts::steered_by},
                                     {"translator", &Facts::translator},
                                     {"drivers", &Facts::drivers},
                                     {"sections", &Facts::sections}}) {
      if (const Value* value = row.find(key)) facts.*field = value->words();
    }
    if (const Value* indexes = row.find("package-indexes")) {
      facts.package_indexes.clear();
      for (const Value& index : indexes->table()) facts.package_indexes[index.key] = index.string();
    }
    if (const Value* dated = row.find("dated")) facts.is_dated = dated->boolean();
    rows.push_back(std::move(facts));
  }
  return rows;
}

const std::vector<VendorFacts>& vendor_rows() {
  static const std::vector<VendorFacts> rows = read_vendor_rows();
  return rows;
}

}  // namespace

const VendorFacts* Vendor::operator->() const {
  return &vendor_rows()[row_];
}

const std::vector<Vendor>& Vendor::all() {
  static const std::vector<Vendor> vendors = [] {
    std::vector<Vendor> list(vendor_rows().size() - 1);
    for (std::size_t i = 0; i < list.size(); ++i) list[i].row_ = i + 1;
    return list;
  }();
  return vendors;
}

std::vector<Vendor> Vendor::named(std::string_view word) {
  const std::string name = to_lower(trim(word));
  if (name == "cpu") return {Vendor()};
  std::vector<Vendor> vendors = all();
  std::erase_if(vendors, [&](Vendor one) { return one->name != name && one->language != name; });
  return vendors;
}

Vendor Vendor::with(std::string VendorFacts::* field, std::string_view word) {
  const auto found =
      std::ranges::find(all(), word, [&](Vendor one) { return vendor_rows()[one.row_].*field; });
  return found == all().end() ? Vendor() : *found;
}

Vendor Vendor::with(VendorFacts::Words VendorFacts::* field, std::string_view word) {
  const auto found = std::ranges::find_if(all(), [&](Vendor one) {
    return std::ranges::count(vendor_rows()[one.row_].*field, word) > 0;
  });
  return found == all().end() ? Vendor() : *found;
}

std::vector<std::string> Vendor::compiler_names() const {
  std::vector<std::string> names = {(*this)->compiler};
  for (const std::string& place : (*this)->other_compilers) {
    const std::string name = split(place, '/').back();
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

Vendor Vendor::of_source(std::string_view suffix) {
  const Vendor vendor = with(&VendorFacts::suffixes, suffix);
  return vendor.is_gpu() && suffix == vendor->suffixes[0] ? vendor : Vendor();
}

std::vector<std::string> Vendor::each(std::string VendorFacts::* field) {
  std::vector<std::string> words;
  for (const Vendor one : all()) {
    const std::string& word = vendor_rows()[one.row_].*field;
    if (std::ranges::count(words, word) == 0) words.push_back(word);
  }
  return words;
}

}  // namespace kw
