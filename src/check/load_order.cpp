#include "check/load_order.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

using Fault = LoadFault::Kind;

// Bounds the search in a wheel whose every library fails.
constexpr std::size_t most_preloads = 32;
constexpr std::uint64_t largest_python_file = std::uint64_t{4} << 20;

SymbolNames words_of_python_code(const Contents& contents) {
  SymbolNames words;
  for (const Member& member : contents.members) {
    const ZipEntry& entry = *member.entry;
    if (!entry.name.ends_with(".py") || !member.sha256 || entry.size > largest_python_file)
      continue;
    std::string text = read_member(contents.wheel->zip(), entry, largest_python_file);
    std::ranges::replace_if(
        text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
    for (std::string& word : split_any(text, " ")) words.insert(std::move(word));
  }
  return words;
}

}  // namespace

LoadOrder::LoadOrder(const Contents& contents, const std::vector<Load>& loads, Loader& loader,
                     ProcessImage process, PackageFolders package_folders)
    : contents_(&contents),
      loads_(&loads),
      loader_(&loader),
      process_(std::move(process)),
      package_folders_(std::move(package_folders)) {}

OrderedLoad LoadOrder::load(const CheckedBinary& binary) {
  const SharedObject& root = loader_->object_of(binary);
  if (binary.is_program()) return {.attempt = loader_->open({}, root)};
  OrderedLoad load;
  std::set<const SharedObject*> tried = {&root};
  load.attempt = open_after_preloads(process_, root, /*global=*/false, tried, load.before);
  return load;
}

LoadAttempt LoadOrder::open_after_preloads(ProcessImage process, const SharedObject& root,
                                           bool global, std::set<const SharedObject*>& tried,
                                           std::vector<Preload>& before) {
  for (;;) {
    LoadAttempt attempt = loader_->open(process, root, global);
    std::optional<Preload> next;
    for (const LoadFault& fault : attempt.faults) {
      if (next || tried.size() > most_preloads) break;
      const std::vector<Preload> cures = cures_for(fault, root);
      const auto cure = std::ranges::find_if(
          cures, [&](const Preload& one) { return !tried.contains(one.object); });
      if (cure != cures.end()) next = *cure;
    }
    if (!next) return attempt;
    tried.insert(next->object);
    std::vector<Preload> earlier = before;
    LoadAttempt first = open_after_preloads(process, *next->object, next->global, tried, earlier);
    // One that cannot be bound cures nothing. One that only lacks a library, such as the driver,
    // still shows the order.
    if (std::ranges::count(first.faults, Fault::symbols, &LoadFault::kind) != 0) continue;
    process = std::move(first.image);
    next->faults = std::move(first.faults);
    before = std::move(earlier);
    before.push_back(std::move(*next));
  }
}

// The likeliest first.
std::vector<Preload> LoadOrder::cures_for(const LoadFault& fault, const SharedObject& root) {
  std::vector<Preload> cures;
  const auto add = [&](const SharedObject* object, bool global = false) {
    if (object != nullptr && may_precede(*object, root)) cures.push_back({object, global, fault});
  };
  if (fault.kind != Fault::library && fault.kind != Fault::symbols) return cures;
  for (const Brought& other : roots()) {
    if (other.objects.contains(fault.object) &&
        (fault.kind == Fault::symbols || other.names.contains(fault.need.name))) {
      add(other.root);
    }
  }
  if (fault.kind == Fault::library) {
    for (const fs::path& folder : package_folders_(fault.need.name))
      add(loader_->object_at(folder / fault.need.name));
    for (const Brought& other : roots()) {
      if (other.names.contains(fault.need.name)) add(other.root);
    }
  }
  for (const CheckedBinary& binary : contents_->binaries) {
    const SharedObject& object = loader_->object_of(binary);
    if (binary.is_program() || binary.elf.header.e_machine != root.elf().header.e_machine) continue;
    if (fault.kind == Fault::library) {
      if (binary.elf.soname == fault.need.name && contents_->loads_libraries()) add(&object);
    } else if (object.exports().contains(fault.names.front()) &&
               python_code_mentions("RTLD_GLOBAL")) {
      add(&object, /*global=*/true);
    }
  }
  return cures;
}

const std::vector<LoadOrder::Brought>& LoadOrder::roots() {
  if (roots_) return *roots_;
  std::multimap<std::pair<bool, std::size_t>, Brought> ranked;
  for (const Load& load : *loads_) {
    const CheckedBinary& binary = *load.binaries.front();
    if (binary.is_program() || binary.elf.header.e_machine != elf_machine(own_cpu_arch())) continue;
    const LoadAttempt attempt = loader_->open(process_, loader_->object_of(binary));
    Brought brought{attempt.root, {attempt.scope.begin(), attempt.scope.end()}, {}};
    for (const auto& [name, object] : attempt.image.by_name) {
      // A root that is only opened by its path is no more likely to come first than any library.
      if (object != attempt.root || binary.is_module()) brought.names.insert(name);
    }
    for (const LoadFault& fault : attempt.faults) {
      if (fault.kind == Fault::symbols) brought.objects.erase(fault.object);
    }
    ranked.emplace(std::pair(!binary.is_module(), attempt.faults.size()), std::move(brought));
  }
  roots_.emplace();
  for (auto& [rank, brought] : ranked) roots_->push_back(std::move(brought));
  return *roots_;
}

// Nothing comes before an import unless the wheel's Python code sees to it.
bool LoadOrder::may_precede(const SharedObject& first, const SharedObject& then) {
  if (first.member == nullptr || then.member == nullptr || !then.member->is_module()) return true;
  return first.member->is_module() ? python_code_mentions(first.member->stem())
                                   : contents_->loads_libraries();
}

bool LoadOrder::python_code_mentions(const std::string& word) {
  if (!python_words_) python_words_ = words_of_python_code(*contents_);
  return python_words_->contains(word);
}

}  // namespace kw
