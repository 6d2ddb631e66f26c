#include "model/config/table_items.h"

#include <set>

#include "base/text.h"

namespace kw {

std::vector<Value> canonical_items(const Value& table) {
  std::vector<Value> items = table.table();
  std::set<std::string> seen;
  for (Value& item : items) {
    item.key = canonical_key(item.key);
    if (!seen.insert(item.key).second) {
      throw item.error(format("`{}` is set twice", item.key), {}, "keep one of its spellings");
    }
  }
  return items;
}

}  // namespace kw
