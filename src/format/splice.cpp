#include "format/splice.h"

#include <algorithm>
#include <map>

namespace kw {

namespace {

class EditedSource final : public ByteSource {
 public:
  EditedSource(std::unique_ptr<ByteSource> original, std::shared_ptr<const FileEdit> edit)
      : original_(std::move(original)), edit_(std::move(edit)) {}
  std::uint64_t size() const override { return edit_->size(); }

 private:
  void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const override {
    edit_->read(*original_, offset, out);
  }

  std::unique_ptr<ByteSource> original_;
  std::shared_ptr<const FileEdit> edit_;
};

}  // namespace

class Splice::Reader final : public ByteSource {
 public:
  Reader(std::shared_ptr<const Splice> splice, bool is_shared)
      : splice_(std::move(splice)), is_shared_(is_shared) {}
  std::uint64_t size() const override { return splice_->size(); }

 private:
  using Opened = std::map<const Open*, std::unique_ptr<ByteSource>>;

  void read_within(std::uint64_t offset, std::span<std::uint8_t> out) const override {
    Opened own;
    Opened& opened = is_shared_ ? own : opened_;
    splice_->for_each_part(offset, out.size(), [&](const Part& part) {
      const auto target = out.subspan(part.start - offset, part.size);
      if (!part.origin) return std::fill(target.begin(), target.end(), 0);
      std::unique_ptr<ByteSource>& source = opened[part.origin.get()];
      if (!source) source = (*part.origin)();
      source->read(part.from, target);
    });
  }

  std::shared_ptr<const Splice> splice_;
  bool is_shared_;
  mutable Opened opened_;
};

Splice::Splice(Open open, std::uint64_t size)
    : parts_{{0, size, std::make_shared<const Open>(std::move(open))}}, size_(size) {}

Splice::Splice(Bytes bytes)
    : Splice([held = ByteBuffer(bytes.begin(),
                                bytes.end())] { return std::make_unique<MemorySource>(held); },
             bytes.size()) {}

void Splice::for_each_part(std::uint64_t from, std::uint64_t size,
                           const std::function<void(const Part&)>& visit) const {
  require_range(from, size, size_);
  auto part = std::ranges::upper_bound(parts_, from, {},
                                       [](const Part& one) { return one.start + one.size; });
  for (; part != parts_.end() && part->start < from + size; ++part) {
    const std::uint64_t start = std::max(from, part->start);
    const std::uint64_t end = std::min(from + size, part->start + part->size);
    visit({start, end - start, part->origin, part->from + (start - part->start)});
  }
}

void Splice::append(const Splice& other, std::uint64_t from, std::uint64_t size) {
  other.for_each_part(from, size, [&](const Part& part) {
    parts_.push_back({size_, part.size, part.origin, part.from});
    size_ += part.size;
  });
}

void Splice::pad_to(std::uint64_t size) {
  require_range(0, size_, size);
  parts_.push_back({size_, size - size_});
  size_ = size;
}

Splice Splice::edited(FileEdit edit) const {
  const std::uint64_t size = edit.size();
  return {[original = std::make_shared<const Splice>(*this),
           held = std::make_shared<const FileEdit>(std::move(edit))] {
            return std::make_unique<EditedSource>(std::make_unique<Reader>(original, false), held);
          },
          size};
}

std::unique_ptr<ByteSource> Splice::open() const {
  return std::make_unique<Reader>(std::make_shared<const Splice>(*this), false);
}

std::shared_ptr<const ByteSource> Splice::share() const {
  return std::make_shared<Reader>(std::make_shared<const Splice>(*this), true);
}

}  // namespace kw
