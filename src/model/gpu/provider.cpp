#include "model/gpu/provider.h"

#include "base/text.h"
#include "model/config/key_tables.h"
#include "model/document.h"
#include "model/gpu/torch_table.h"
#include "model/tables.h"

namespace kw {
namespace {

Provider parse_provider(const Value& row) {
  Provider provider{.name = row.at("name").string(), .libraries = row.at("libraries").strings()};
  const std::string kind = to_lower(trim(row.at("kind").string()));
  if (kind == "package") {
    provider.folders = row.at("folders").strings();
    provider.packages = collect(row.at("packages").words(), canonical_package_name);
    if (provider.folders.empty()) throw row.error("`folders` is empty");
  } else {
    provider.kind = static_cast<Provider::Kind>(choice_of(row.at("kind"), {"driver", "toolkit"}));
  }
  if (const Value* cuda = row.find("cuda")) provider.cuda_major = static_cast<int>(cuda->number());
  if (const Value* torch = row.find("torch")) {
    const auto versions = Specifiers::try_parse(torch->string());
    if (!versions) throw torch->error("`torch` is no range of versions", {}, "write it like >=2.7");
    provider.torch = *versions;
  }
  if (const Value* beside = row.find("beside")) provider.beside = beside->string();
  if (const Value* matches = row.find("matches-kernel"))
    provider.matches_kernel = matches->boolean();
  if (const Value* fabric = row.find("fabric")) provider.is_fabric = fabric->boolean();
  return provider;
}

std::vector<const Provider*> rows_naming(const std::string& soname) {
  static const std::vector<Provider> table = [] {
    const Value document = embedded_table("data/providers.toml");
    std::vector<Provider> rows;
    for (const Value& row : table_rows(document, "provider")) {
      Provider provider = parse_provider(row);
      const auto is_same = [&](const Provider& other) {
        return other.name == provider.name && other.beside == provider.beside;
      };
      if (std::ranges::none_of(rows, is_same)) rows.push_back(std::move(provider));
    }
    return rows;
  }();
  std::vector<const Provider*> rows;
  for (const Provider& row : table) {
    if (matches_any(row.libraries, soname)) rows.push_back(&row);
  }
  return rows;
}

}  // namespace

bool Provider::comes_with_torch(const std::vector<Requirement>& requirements) const {
  if (std::ranges::count(packages, "torch") == 0) return false;
  std::vector<Version> versions = collect(torch_releases(), &TorchRelease::version);
  std::vector<Requirement> pins = requirements;
  std::erase_if(pins, [](const Requirement& pin) { return pin.name != "torch"; });
  // A pin may name a release that the table lacks.
  for (const Requirement& pin : pins) {
    for (const std::string& word :
         split_any(replace_all(pin.specifiers.str(), ".*", ""), ",=<>~! ")) {
      if (const auto version = Version::try_parse(word)) versions.push_back(version->base());
    }
  }
  return std::ranges::none_of(versions, [&](const Version& version) {
    return !torch.contains(version) && std::ranges::any_of(pins, [&](const Requirement& pin) {
      return pin.specifiers.contains(version);
    });
  });
}

std::vector<const Provider*> providers_of(const std::string& soname,
                                          const std::set<std::string>& linked) {
  std::vector<const Provider*> rows = rows_naming(soname);
  std::erase_if(rows,
                [&](const Provider* row) { return row->beside && !linked.contains(*row->beside); });
  if (rows.size() < 2) return rows;

  std::set<std::optional<int>> majors;
  for (const std::string& library : linked) majors.insert(cuda_major_of(library));
  std::vector<const Provider*> likely = rows;
  std::erase_if(likely, [&](const Provider* row) { return !majors.contains(row->cuda_major); });
  return likely.empty() ? rows : likely;
}

std::optional<int> cuda_major_of(const std::string& soname) {
  const std::vector<const Provider*> rows = rows_naming(soname);
  return rows.size() == 1 ? rows.front()->cuda_major : std::nullopt;
}

bool is_libpython(const std::string& soname) {
  return matches_glob("libpython[23].*so*", soname);
}

}  // namespace kw
