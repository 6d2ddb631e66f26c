#include "compile/cache/manifest.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "compile/cache/encoding.h"

namespace kw::cc {
namespace {

// Room for a file that includes Python.h, across several Pythons and versions of torch.
constexpr std::size_t most_results = 48;

bool has_digest(Input::Kind kind) {
  return kind == Input::Kind::content || kind >= Input::Kind::program;
}

struct StoredResult {
  Derivation derivation;
  Digest products;
};

std::string encode(const Derivation& derivation, const Digest& products) {
  RecordWriter record;
  record.digest(derivation.binding).digest(products).number(derivation.inputs.size());
  for (const Input& input : derivation.inputs) {
    record.number(static_cast<std::uint64_t>(input.kind));
    record.number(static_cast<std::uint64_t>(input.listing)).text(input.path);
    if (has_digest(input.kind)) record.digest(input.digest);
  }
  return record.bytes();
}

StoredResult decode(std::string_view bytes) {
  RecordReader record(bytes);
  StoredResult result{.derivation = {.binding = record.digest()}, .products = record.digest()};
  for (auto count = record.number(); count > 0; --count) {
    Input input{.kind = static_cast<Input::Kind>(record.number()),
                .listing = static_cast<Input::Listing>(record.number()),
                .path = std::string(record.text())};
    if (has_digest(input.kind)) input.digest = record.digest();
    result.derivation.inputs.push_back(std::move(input));
  }
  if (result.derivation.inputs.empty()) throw Error("a stored record is cut short");
  return result;
}

std::vector<std::string_view> split_results(std::string_view manifest) {
  std::vector<std::string_view> results;
  for (RecordReader record(manifest); !record.done();) results.push_back(record.text());
  return results;
}

// Compares inputs with the files as they are now.
class InputCheck {
 public:
  InputCheck(const Request& request, FileDigests& digests) : request_(request), digests_(digests) {}

  // What has become of it; empty if it still holds.
  std::string_view change_of(const Input& input) {
    using enum FileStatus::Kind;
    if (input.kind == Input::Kind::names) {
      return names_digest(request_.view.local(input.path)) == input.digest ? "" : "has other files";
    }
    if (input.kind == Input::Kind::twins) {
      const std::vector<std::string> paths = split(input.path, '\0');
      const Digest now =
          twins_digest(request_.view.local(paths.at(0)), request_.view.local(paths.at(1)));
      return now == input.digest ? "" : "is linked or dated differently";
    }
    const bool is_program = input.kind == Input::Kind::program;
    State& state = states_[is_program ? '\0' + input.path : input.path];
    if (!state.status) {
      state.path = request_.view.local(input.path);
      if (is_program)
        state.path = find_real_program(state.path, request_.search_path()).value_or("");
      state.status = file_status(state.path);
    }
    const FileStatus::Kind kind = state.status->kind;
    if (input.kind == Input::Kind::missing) return kind == missing ? "" : "is new";
    if (kind != (input.kind == Input::Kind::folder ? folder : file)) return "is gone";
    if (!has_digest(input.kind)) return "";
    if (!state.digest) {
      state.digest = is_program ? program_digest(state.path, request_.view, digests_)
                                : digests_.of(state.path, state.status->stamp);
    }
    return state.digest == input.digest ? "" : "changed";
  }

 private:
  struct State {
    std::string path;
    std::optional<FileStatus> status;
    std::optional<Digest> digest;
  };

  const Request& request_;
  FileDigests& digests_;
  std::unordered_map<std::string, State> states_;
};

// The first change in the result that has the fewest.
std::string nearest_difference(const std::vector<StoredResult>& results, InputCheck& check,
                               const PathView& view) {
  std::string nearest;
  std::size_t fewest = SIZE_MAX;
  for (const StoredResult& result : results) {
    const Digest& binding = result.derivation.binding;
    std::string first = binding == Digest() || binding == view.binding()
                            ? "its entry is no longer in the cache"
                            : "the stored object holds another cell's paths";
    std::size_t count = 0;
    for (const Input& input : result.derivation.inputs) {
      const std::string_view change = check.change_of(input);
      if (change.empty() || count++ > 0) continue;
      first = starts_with_folder(input.path, stable_python)
                  ? "it includes Python's headers, which differ"
                  : format("{} {}", split(input.path, '\0').back(), change);
    }
    if (count < fewest) nearest = first;
    fewest = std::min(fewest, count);
  }
  return nearest;
}

void add_to_manifest(Store& store, const Digest& key, Store::Tier tier, std::string_view result) {
  const Store::Claim claim = store.claim(Sha256().field("update").field(key.hex()).digest());
  const std::string before = store.get(key, tier).value_or("");
  RecordWriter manifest;
  manifest.text(result);
  std::size_t count = 1;
  for (const std::string_view older : split_results(before)) {
    if (older != result && count++ < most_results) manifest.text(older);
  }
  store.put(key, manifest.bytes(), tier);
}

}  // namespace

Digest program_digest(const fs::path& program, const PathView& view, FileDigests& digests) {
  const std::string place = view.stable(fs::canonical(program).native());
  return Sha256().field(digests.of(program).hex()).field(place).digest();
}

Digest names_digest(const fs::path& folder) {
  Sha256 hash;
  for (const fs::path& path : list_folder(folder)) hash.field(path.filename().native());
  return hash.digest();
}

Digest twins_digest(const fs::path& one, const fs::path& other) {
  const FileStamp first = file_status(one).stamp;
  const FileStamp second = file_status(other).stamp;
  // clang goes by the first, and gcc by the second.
  return sha256(format("{} {}", first.device == second.device && first.inode == second.inode,
                       first.modified / 1'000'000'000 == second.modified / 1'000'000'000));
}

Lookup look_up(Store& store, const Digest& key, const Request& request, FileDigests& digests) {
  InputCheck check(request, digests);
  const auto holds = [&](const Input& input) { return check.change_of(input).empty(); };
  std::vector<StoredResult> results;
  for (const Store::Tier tier : {Store::Tier::local, Store::Tier::team}) {
    const std::string manifest = store.get(key, tier).value_or("");
    for (const std::string_view bytes : split_results(manifest)) {
      StoredResult& result = results.emplace_back(decode(bytes));
      Derivation& derivation = result.derivation;
      if (derivation.binding != Digest() && derivation.binding != request.view.binding()) continue;
      if (!std::ranges::all_of(derivation.inputs, holds)) continue;
      const auto products = store.fetch(result.products);
      if (!products) continue;
      if (tier == Store::Tier::team) {
        add_to_manifest(store, key, Store::Tier::local, bytes);
      }
      return {.products = Products::decode(*products), .inputs = std::move(derivation.inputs)};
    }
  }
  return {.difference = nearest_difference(results, check, request.view)};
}

std::optional<std::string> joined_manifests(std::string_view newer, std::string_view older) {
  RecordWriter joined;
  std::unordered_set<std::string_view> seen;
  try {
    for (const std::string_view manifest : {newer, older}) {
      for (const std::string_view result : split_results(manifest)) {
        const StoredResult stored = decode(result);
        if (encode(stored.derivation, stored.products) != result) return std::nullopt;
        if (seen.size() < most_results && seen.insert(result).second) joined.text(result);
      }
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return joined.bytes();
}

void add_result(Store& store, const Digest& key, const Derivation& derivation,
                const Products& products) {
  const std::string value = products.encode();
  const Digest products_key = Sha256().field("products 1").field(value).digest();
  store.publish(products_key, value);
  const std::string result = encode(derivation, products_key);
  add_to_manifest(store, key, Store::Tier::local, result);
  add_to_manifest(store, key, Store::Tier::team, result);
}

}  // namespace kw::cc
