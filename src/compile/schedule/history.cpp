#include "compile/schedule/history.h"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <span>

#include "base/secrets.h"
#include "base/text.h"
#include "compile/cache/encoding.h"

namespace kw::cc {
namespace {

constexpr const char* log_name = "misses-1";
constexpr std::uint64_t log_limit = 1'000'000;

std::string encode_history(const Miss& miss) {
  return RecordWriter()
      .text(RecordWriter().number(miss.time).text(miss.source).text(miss.reason).bytes())
      .bytes();
}

}  // namespace

History::History(Store& store, const std::string& stable_source_path)
    : store_(store), key_(Sha256().field("history 1").field(stable_source_path).digest()) {
  const auto bytes = store.get(key_);
  if (!bytes) return;
  RecordReader record(*bytes);
  for (auto count = record.number(); count > 0; --count) {
    fields_.push_back({std::string(record.text()), record.digest()});
  }
  for (auto count = record.number(); count > 0; --count) {
    const std::string step(record.text());
    costs_[step] = {record.number(), record.number()};
  }
}

std::optional<StepCost> History::cost_of(const std::string& step) const {
  const std::scoped_lock lock(mutex_);
  const auto found = costs_.find(step);
  return found == costs_.end() ? std::nullopt : std::optional(found->second);
}

void History::note_cost(const std::string& step, const StepCost& cost) {
  const std::scoped_lock lock(mutex_);
  costs_[step] = cost;
}

std::string History::explain(const RequestKey& request) const {
  if (fields_.empty()) return "it was not compiled before";
  std::vector<std::string> changes;
  const auto note = [&](const KeyField& field, const std::vector<KeyField>& others,
                        std::string_view verb) {
    if (std::ranges::count(others, field) > 0) return;
    const bool changed = std::ranges::count(others, field.label, &KeyField::label) > 0;
    const std::string change = format("{} {}", field.label, changed ? "changed" : verb);
    if (std::ranges::count(changes, change) == 0) changes.push_back(change);
  };
  for (const KeyField& field : request.fields) note(field, fields_, "is new");
  for (const KeyField& field : fields_) note(field, request.fields, "is gone");
  if (changes.size() > 4) {
    changes[3] = format("and {} more", changes.size() - 3);
    changes.resize(4);
  }
  if (!changes.empty()) return join(changes, "; ");
  return fields_ == request.fields ? "its entry is no longer in the cache"
                                   : "the order of the arguments changed";
}

void History::save(const RequestKey& request) {
  RecordWriter record;
  record.number(request.fields.size());
  for (const KeyField& field : request.fields) record.text(field.label).digest(field.value);
  record.number(costs_.size());
  for (const auto& [step, cost] : costs_) {
    record.text(step).number(cost.memory).number(cost.milliseconds);
  }
  store_.put(key_, record.bytes());
}

void log_miss(const fs::path& store, const std::string& source, const std::string& reason) {
  make_folders(store);
  const File log = File::open(store / log_name, O_WRONLY | O_CREAT | O_APPEND);
  log.write(encode_history(
      {static_cast<std::uint64_t>(std::time(nullptr)), source, hide_secrets(reason)}));
  if (log.size() <= log_limit) return;
  const std::vector<Miss> misses = read_misses(store);
  std::string kept;
  for (const Miss& miss : std::span(misses).subspan(misses.size() / 2))
    kept += encode_history(miss);
  write_file(store / log_name, kept);
}

std::vector<Miss> read_misses(const fs::path& store) {
  const std::string bytes = try_read_file(store / log_name).value_or("");
  std::vector<Miss> misses;
  try {
    for (RecordReader file(bytes); !file.done();) {
      RecordReader record(file.text());
      misses.push_back({record.number(), std::string(record.text()), std::string(record.text())});
    }
  } catch (const Error&) {
    // A full disk cut the last one short.
    return misses;
  }
  return misses;
}

}  // namespace kw::cc
