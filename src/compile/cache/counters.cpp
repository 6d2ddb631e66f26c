#include "compile/cache/counters.h"

#include <unistd.h>

#include <tuple>

#include "base/text.h"

namespace kw::cc {
namespace {

constexpr const char* file_name = "counters-1";

}  // namespace

CounterFile::CounterFile(const fs::path& store)
    : lock_(FileLock::acquire(store / file_name)), counters_(read_counters(store)) {}

void CounterFile::set(const std::string& name, std::uint64_t value) {
  counters_[name] = value;
  write();
}

void CounterFile::add(const Counters& counts) {
  for (const auto& [name, count] : counts) counters_[replace_all(name, "\n", " ")] += count;
  write();
}

void CounterFile::clear() {
  counters_.clear();
  write();
}

void CounterFile::write() const {
  std::string text;
  for (const auto& [name, value] : counters_) text += format("{} {}\n", value, name);
  lock_.file().write_at(0, text);
  if (lock_.file().size() > text.size()) {
    std::ignore = ftruncate(lock_.file().descriptor(), static_cast<off_t>(text.size()));
  }
}

Counters read_counters(const fs::path& store) {
  Counters counters;
  for (const std::string& line : split_lines(try_read_file(store / file_name).value_or(""))) {
    const std::size_t space = line.find(' ');
    const auto value = parse_number(line.substr(0, space));
    if (value && space != std::string::npos) counters.emplace(line.substr(space + 1), *value);
  }
  return counters;
}

}  // namespace kw::cc
