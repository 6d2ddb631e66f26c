#include "check/link_graph.h"

#include <algorithm>
#include <set>

#include "format/wheel/install_path.h"
#include "loader/loader.h"

namespace kw {

std::vector<Load> simulate_loads(const Contents& contents) {
  Loader loader(contents.binaries);
  std::set<std::string> needed;
  for (const CheckedBinary& binary : contents.binaries) {
    needed.insert(binary.elf.needed.begin(), binary.elf.needed.end());
  }
  std::vector<Load> loads;
  std::set<const CheckedBinary*> reached;
  const auto load = [&](const CheckedBinary& root) {
    const LoadAttempt attempt = loader.open({}, loader.object_of(root));
    Load& result = loads.emplace_back();
    for (const SharedObject* object : attempt.scope) {
      result.binaries.push_back(object->member);
      reached.insert(object->member);
      for (const Need& need : attempt.image.needs.at(object))
        result.links.push_back({object->member, need.name,
                                need.object != nullptr ? need.object->member : nullptr,
                                need.searched});
    }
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
