#include "compile/manifest.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "compile/record.h"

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
  InputCheck(const Request& request, FileDigests& digests, const PythonFreeDigest& python_free)
      : request_(request), digests_(digests), python_free_(python_free) {}

  // What has become of it; empty if it still holds.
  std::string_view change_of(const Input& input) {
    using enum FileStatus::Kind;
    if (input.kind >= Input::Kind::python_free) {
      const bool known = input.kind == Input::Kind::python_free && python_free_;
      return known && python_free_() == input.digest ? "" : "changed";
    }
    State& state = states_[input.kind == Input::Kind::program ? '\0' + input.path : input.path];
    if (!state.status) {
      state.path = input.kind == Input::Kind::program
                       ? find_real_program(input.path, request_.search_path()).value_or("").native()
                       : request_.view.local(input.path);
      state.status = file_status(state.path);
    }
    const FileStatus::Kind kind = state.status->kind;
    if (input.kind == Input::Kind::missing) return kind == missing ? "" : "is new";
    if (kind != (input.kind == Input::Kind::folder ? folder : file)) return "is gone";
    if (!has_digest(input.kind)) return "";
    if (!state.digest) state.digest = digests_.of(state.path, state.status->stamp);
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
  const PythonFreeDigest& python_free_;
  std::unordered_map<std::string, State> states_;
};

// The first change in the result that has the fewest.
std::string nearest_difference(const std::vector<StoredResult>& results, InputCheck& check,
                               const PathView& view) {
  std::string nearest;
  std::size_t fewest = SIZE_MAX;
  for (const StoredResult& result : results) {
    if (result.derivation.inputs.back().kind >= Input::Kind::python_free) continue;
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
                  : format("{} {}", input.path, change);
    }
    if (count < fewest) nearest = first;
    fewest = std::min(fewest, count);
  }
  return nearest;
}

void add_to_manifest(Store& store, const Digest& key, Store::Tier tier,
                     const std::vector<std::string>& newest_first) {
  const Store::Claim claim = store.claim(Sha256().field("update").field(key.hex()).digest());
  const std::string before = store.get(key, tier).value_or("");
  RecordWriter manifest;
  for (const std::string& result : newest_first) manifest.text(result);
  std::size_t count = newest_first.size();
  for (const std::string_view older : split_results(before)) {
    if (std::ranges::count(newest_first, older) == 0 && count++ < most_results)
      manifest.text(older);
  }
  store.put(key, manifest.bytes(), tier);
}

}  // namespace

Lookup look_up(Store& store, const Digest& key, const Request& request, FileDigests& digests,
               const PythonFreeDigest& python_free) {
  InputCheck check(request, digests, python_free);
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
        add_to_manifest(store, key, Store::Tier::local, {std::string(bytes)});
      }
      return {.products = Products::decode(*products), .inputs = std::move(derivation.inputs)};
    }
  }
  return {.difference = nearest_difference(results, check, request.view)};
}

void add_result(Store& store, const Digest& key, const std::vector<Derivation>& derivations,
                const Products& products) {
  const std::string value = products.encode();
  const Digest products_key = Sha256().field("products 1").field(value).digest();
  store.publish(products_key, value);
  std::vector<std::string> results;
  for (const Derivation& derivation : derivations) {
    results.insert(results.begin(), encode(derivation, products_key));
  }
  add_to_manifest(store, key, Store::Tier::local, results);
  add_to_manifest(store, key, Store::Tier::team, results);
}

}  // namespace kw::cc
