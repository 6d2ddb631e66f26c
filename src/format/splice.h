// A file that is put together from ranges of others, described without holding any of them.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "format/byte_source.h"
#include "format/file_edit.h"

namespace kw {

class Splice {
 public:
  // Each call gives a source for one thread.
  using Open = std::function<std::unique_ptr<ByteSource>()>;

  Splice() = default;
  Splice(Open open, std::uint64_t size);
  explicit Splice(Bytes bytes);

  std::uint64_t size() const { return size_; }

  void append(const Splice& other) { append(other, 0, other.size()); }
  void append(const Splice& other, std::uint64_t from, std::uint64_t size);
  // With zeros.
  void pad_to(std::uint64_t size);

  Splice edited(FileEdit edit) const;

  // For one thread.
  std::unique_ptr<ByteSource> open() const;
  // For any number. Each read starts afresh, so reads should be large.
  std::shared_ptr<const ByteSource> share() const;

 private:
  class Reader;

  struct Part {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    // Null for zeros.
    std::shared_ptr<const Open> origin;
    std::uint64_t from = 0;
  };

  // Visits what lies in a range, cut to fit it.
  void for_each_part(std::uint64_t from, std::uint64_t size,
                     const std::function<void(const Part&)>& visit) const;

  std::vector<Part> parts_;
  std::uint64_t size_ = 0;
};

}  // namespace kw
