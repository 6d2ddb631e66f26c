// What a compile, or one step of it, gave.
//
// Format 1 is a record (encoding.h): stdout, stderr, the number of files, and each file's bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/cache/encoding.h"

namespace kw::cc {

struct Products {
  std::string out;
  std::string err;
  std::vector<std::string> files;

  std::string encode() const {
    RecordWriter record;
    record.text(out).text(err).number(files.size());
    for (const std::string& file : files) record.text(file);
    return record.bytes();
  }

  static Products decode(std::string_view bytes) {
    RecordReader record(bytes);
    Products products{.out = std::string(record.text()), .err = std::string(record.text())};
    for (auto count = record.number(); count > 0; --count) {
      products.files.emplace_back(record.text());
    }
    return products;
  }
};

}  // namespace kw::cc
