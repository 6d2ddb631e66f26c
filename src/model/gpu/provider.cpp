#include "model/gpu/provider.h"

#include "base/text.h"
#include "model/document.h"

namespace kw {
namespace {

Provider parse_provider(const Value& row) {
  Provider provider{.name = row.at("name").string(), .libraries = row.at("libraries").strings()};
  const std::string& kind = row.at("kind").string();
  if (kind == "package") {
    provider.folders = row.at("folders").strings();
    provider.packages = row.at("packages").strings();
  } else {
    provider.kind = kind == "driver" ? Provider::Kind::driver : Provider::Kind::toolkit;
  }
  if (const Value* cuda = row.find("cuda")) provider.cuda_major = std::stoi(cuda->text);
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
    for (const Value& row : document.at("provider").items) rows.push_back(parse_provider(row));
    return rows;
  }();
  std::vector<const Provider*> rows;
  for (const Provider& row : table) {
    if (matches_any(row.libraries, soname)) rows.push_back(&row);
  }
  return rows;
}

}  // namespace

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
