// The results stored for one request, each with the state of the files that it was made from.
//
// Format 1 is a text field (encoding.h) a result, the newest first. Each is a record: the binding,
// the key of its products, the number of inputs, and for each input its kind, its listing, its
// stable path and, for the kinds that have one, a digest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compile/cache/file_digests.h"
#include "compile/cache/products.h"
#include "compile/cache/store.h"
#include "compile/request/request.h"

namespace kw::cc {

struct Input {
  enum class Kind : std::uint8_t {
    content,
    // The compiler looked here, and went on.
    missing,
    folder,
    // Only its presence mattered.
    file,
    // `path` is a name to look up on PATH. The digest is program_digest()'s.
    program,
    // The digest is of the names in this folder.
    names,
    // `path` is two paths with a NUL between, of files with the same content. The digest is of all
    // else that makes them one file to #pragma once.
    twins,
  };
  // Whether dependency files name it: never, with -MD, or with -MMD too.
  enum class Listing : std::uint8_t { none, system, user };

  Kind kind = Kind::content;
  Listing listing = Listing::none;
  std::string path;
  Digest digest;
};

struct Derivation {
  // PathView::binding() if the result is right for one cell's folders only; else zero.
  Digest binding;
  std::vector<Input> inputs;
};

struct Lookup {
  // Set on a hit, with the inputs that the products were made from.
  std::optional<Products> products;
  std::vector<Input> inputs;
  // On a miss: how the nearest stored result differs. Empty if there is none.
  std::string difference;
};

// The digests of the last three kinds of input. Paths are this cell's own.
// A compiler finds its parts from where it lies, so its place counts beside its content.
Digest program_digest(const fs::path& program, const PathView& view, FileDigests& digests);
Digest names_digest(const fs::path& folder);
Digest twins_digest(const fs::path& one, const fs::path& other);

Lookup look_up(Store& store, const Digest& key, const Request& request, FileDigests& digests);
// The results of both, those of `newer` first. Nothing unless both are manifests.
std::optional<std::string> joined_manifests(std::string_view newer, std::string_view older);

void add_result(Store& store, const Digest& key, const Derivation& derivation,
                const Products& products);

}  // namespace kw::cc
