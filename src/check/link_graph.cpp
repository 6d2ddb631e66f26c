#include "check/link_graph.h"

#include <algorithm>
#include <map>
#include <set>

#include "format/wheel/install_path.h"

namespace kw {
namespace {

using Folders = std::vector<std::string>;
using ByName = std::map<std::string, const CheckedBinary*>;

Folders own_folders(const CheckedBinary& binary) {
  Folders folders;
  for (const std::string& entry : binary.elf.run_path()) {
    if (auto folder = resolve_run_path(binary.path, entry)) folders.push_back(std::move(*folder));
  }
  return folders;
}

const CheckedBinary* search(const ByName& by_path, const LoaderLink& link) {
  std::vector<std::string> candidates;
  if (const auto path = resolve_run_path(link.from->path, link.name)) candidates.push_back(*path);
  for (const std::string& folder : link.folders) candidates.push_back(join_path(folder, link.name));
  for (const std::string& candidate : candidates) {
    const auto found = by_path.find(candidate);
    // The loader passes over a file for another CPU.
    if (found != by_path.end() &&
        found->second->elf.header.e_machine == link.from->elf.header.e_machine) {
      return found->second;
    }
  }
  return nullptr;
}

Load simulate_load(const CheckedBinary& root, const ByName& by_path) {
  Load load{.binaries = {&root}};
  ByName loaded;
  if (root.elf.soname) loaded[*root.elf.soname] = &root;
  // For each binary, the DT_RPATH folders of the chain that loaded it. DT_RUNPATH is not handed on.
  std::vector<Folders> inherited = {{}};
  for (std::size_t i = 0; i < load.binaries.size(); ++i) {
    const CheckedBinary& binary = *load.binaries[i];
    Folders chain = binary.elf.runpath ? Folders() : own_folders(binary);
    chain.insert(chain.end(), inherited[i].begin(), inherited[i].end());
    for (const std::string& name : binary.elf.needed) {
      LoaderLink link{&binary, name, nullptr, binary.elf.runpath ? own_folders(binary) : chain};
      const bool settled = loaded.contains(name);
      link.to = settled ? loaded[name] : search(by_path, link);
      loaded[name] = link.to;
      if (link.to != nullptr && std::ranges::count(load.binaries, link.to) == 0) {
        load.binaries.push_back(link.to);
        inherited.push_back(chain);
        if (link.to->elf.soname) loaded.emplace(*link.to->elf.soname, link.to);
      }
      // Whatever is loaded first under a name serves every later need of it.
      if (!settled || link.to != nullptr) load.links.push_back(std::move(link));
    }
  }
  return load;
}

}  // namespace

std::vector<Load> simulate_loads(const Contents& contents) {
  ByName by_path;
  std::set<std::string> needed;
  for (const CheckedBinary& binary : contents.binaries) {
    by_path[binary.path] = &binary;
    needed.insert(binary.elf.needed.begin(), binary.elf.needed.end());
  }
  std::vector<Load> loads;
  std::set<const CheckedBinary*> reached;
  const auto load = [&](const CheckedBinary& root) {
    loads.push_back(simulate_load(root, by_path));
    reached.insert(loads.back().binaries.begin(), loads.back().binaries.end());
  };
  for (const CheckedBinary& binary : contents.binaries) {
    if (binary.is_module() || !needed.contains(file_name_of(binary.path))) load(binary);
  }
  for (const CheckedBinary& binary : contents.binaries) {
    if (!reached.contains(&binary)) load(binary);
  }
  return loads;
}

const CheckedBinary* find_by_name(const Contents& contents, const std::string& name) {
  const auto found = std::ranges::find_if(contents.binaries, [&](const CheckedBinary& binary) {
    return binary.elf.soname == name || file_name_of(binary.path) == name;
  });
  return found == contents.binaries.end() ? nullptr : &*found;
}

}  // namespace kw
