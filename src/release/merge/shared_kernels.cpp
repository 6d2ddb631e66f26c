#include "release/merge/shared_kernels.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "format/elf/elf_cut.h"
#include "format/elf/new_library.h"
#include "format/wheel/install_path.h"
#include "release/device_section.h"

namespace kw {

namespace {

// A planned library with device code, and the symbol for each of its containers.
struct KernelHolder {
  PlannedFile* file = nullptr;
  std::optional<DeviceSection> section;
  std::vector<std::string> symbols;
};

void name_containers(const std::string& distribution, KernelHolder& holder) {
  constexpr std::uint64_t piece = 1 << 20;
  const PlannedFile& file = *holder.file;
  const auto source = bytes_of_binary(file.input->wheel(), *file.binary).open();
  std::map<Digest, unsigned> seen;
  ByteBuffer bytes;
  for (const DeviceSection::Container& container : holder.section->containers) {
    Sha256 hash;
    // HIP's runtime knows a module by its address, so two that one process loads must not share
    // one.
    hash.field(distribution)
        .field(container.unit->format == DeviceFormat::fatbin ? "" : file.family);
    for (std::uint64_t at = 0; at < container.size; at += piece) {
      bytes.resize(std::min(piece, container.size - at));
      source->read(container.unit->offset + at, bytes);
      hash.update(text_of(bytes));
    }
    hash.field(std::to_string(seen[hash.digest()]++));
    holder.symbols.push_back(std::string(kernels_symbol_prefix) + hash.digest().hex());
  }
}

// Those that have a container in common with another file, and can let go of theirs.
std::vector<KernelHolder> find_sharers(const std::string& distribution, const std::string& folder,
                                       unsigned threads, MergePlan& plan) {
  std::vector<KernelHolder> holders;
  for (PlannedFile& file : plan.files) {
    if (file.binary != nullptr && !file.binary->code.empty()) holders.push_back({&file});
  }
  parallel_for(holders.size(), threads, [&](std::size_t i) {
    KernelHolder& holder = holders[i];
    holder.section = device_section_of(holder.file->input->wheel(), *holder.file->binary);
    if (holder.section) name_containers(distribution, holder);
  });
  std::map<std::string, unsigned> uses;
  for (const KernelHolder& holder : holders) {
    ++uses[holder.file->family];
    for (const std::string& symbol : holder.symbols) ++uses[symbol];
  }
  std::set<std::string> notes;
  std::erase_if(holders, [&](const KernelHolder& holder) {
    const PlannedFile& file = *holder.file;
    const bool has_twin = std::ranges::any_of(
        holder.symbols, [&](const std::string& symbol) { return uses.at(symbol) > 1; });
    const std::string why = !holder.section                      ? "some of it cannot be read"
                            : !holder.section->why_fixed.empty() ? holder.section->why_fixed
                            : holder.section->is_exported        ? "it exports its device code"
                            : !run_path_to(file.binary->path, in_site_packages(folder))
                                ? "it lies outside site-packages"
                            : !has_twin ? "no other copy has the same"
                                        : "";
    if (!why.empty() && uses.at(file.family) > 1)
      notes.insert(format("{} keeps its device code in each copy, as {}", file.family, why));
    return !why.empty();
  });
  plan.notes.insert(plan.notes.end(), notes.begin(), notes.end());
  return holders;
}

NewLibrary library_of(const std::vector<KernelHolder>& holders, const std::string& section) {
  NewLibrary library{.payload_section = section};
  std::set<std::string> added;
  Sha256 name;
  for (const KernelHolder& holder : holders) {
    if (holder.section->name != section) continue;
    const PlannedFile& file = *holder.file;
    const Splice bytes = bytes_of_binary(file.input->wheel(), *file.binary);
    library.machine = file.binary->elf.header.e_machine;
    for (std::size_t i = 0; i < holder.symbols.size(); ++i) {
      if (!added.insert(holder.symbols[i]).second) continue;
      name.field(holder.symbols[i]);
      library.payload.pad_to(align_up(library.payload.size(), holder.section->alignment));
      library.symbols.push_back({holder.symbols[i], library.payload.size()});
      library.payload.append(bytes, holder.section->containers[i].unit->offset,
                             holder.section->containers[i].size);
    }
  }
  library.soname = format("libkernels-{}.so", name.digest().hex().substr(0, 12));
  return library;
}

void lean_on(const NewLibrary& library, const std::string& folder, const KernelHolder& holder) {
  ElfChanges& changes = holder.file->changes;
  changes.added_libraries = {library.soname};
  changes.more_run_path.push_back(
      run_path_to(holder.file->binary->path, in_site_packages(folder)).value());
  changes.spare_segment = true;
  for (std::size_t i = 0; i < holder.symbols.size(); ++i)
    changes.imported_addresses[holder.section->containers[i].address] = holder.symbols[i];
}

}  // namespace

void share_kernels(const std::string& distribution, unsigned threads, MergePlan& plan) {
  const std::string folder = distribution + ".kernels";
  const std::vector<KernelHolder> holders = find_sharers(distribution, folder, threads, plan);
  std::map<std::string, NewLibrary> libraries;
  std::map<const PlannedFile*, std::string> emptied;
  for (const KernelHolder& holder : holders) {
    const std::string& section = emptied[holder.file] = holder.section->name;
    if (!libraries.contains(section)) libraries[section] = library_of(holders, section);
    lean_on(libraries.at(section), folder, holder);
  }
  parallel_for(plan.files.size(), threads, [&](std::size_t i) {
    PlannedFile& file = plan.files[i];
    if (file.changes.empty()) return;
    try {
      const Splice original = bytes_of_binary(file.input->wheel(), *file.binary);
      file.contents = original.edited(patch_elf(*original.open(), file.binary->elf, file.changes));
      if (emptied.contains(&file))
        file.contents = replace_section(*file.contents, emptied.at(&file), {});
    } catch (const Error& error) {
      throw error.within(
          format("{} of {} cannot be merged", file.binary->member, file.input->wheel().name()));
    }
  });
  for (const auto& [section, library] : libraries) {
    plan.manifest.kernel_libraries.push_back(join_path(folder, library.soname));
    plan.files.push_back(
        {.name = plan.manifest.kernel_libraries.back(), .contents = library.write()});
  }
}

}  // namespace kw
