#include "model/config/shard.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {

Shard Shard::parse(std::string_view text) {
  const std::vector<std::string> parts = split(text, '/');
  const auto number = [&](std::size_t part) {
    return parts.size() == 2 ? parse_number(trim(parts[part])).value_or(0) : 0;
  };
  const Shard shard{number(0), number(1)};
  if (shard.index < 1 || shard.index > shard.count) {
    throw Error::usage(format("\"{}\" is not a shard", text), {},
                       "write I/N with I from 1 to N, like 2/8");
  }
  return shard;
}

std::string Shard::str() const {
  return format("{}/{}", index, count);
}

}  // namespace kw
