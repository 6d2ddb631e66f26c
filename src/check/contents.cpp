#include "check/contents.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "check/stack_claims.h"
#include "format/device/device_scanner.h"
#include "format/device/fatbin.h"
#include "format/device/offload_bundle.h"
#include "format/elf/elf_symbols.h"
#include "format/wheel/install_path.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

// Each thread holds a few megabytes of buffers, and one binary's tables.
constexpr unsigned most_threads = 8;
constexpr std::size_t head_size = 64;
constexpr std::size_t largest_source = std::size_t{1} << 20;
constexpr std::uint64_t largest_entry_points = std::uint64_t{16} << 20;

struct Reading {
  Member member;
  std::optional<CheckedBinary> binary;
  Findings findings;
};

bool is_device_elf(const ElfIdentity& elf) {
  return elf.machine == EM_CUDA || elf.machine == EM_AMDGPU;
}

bool mentions_loader(std::string_view source) {
  return contains(source, "CDLL") || contains(source, "LoadLibrary") ||
         contains(source, "load_library") || contains(source, "dlopen");
}

// Only the runtime itself defines these. Templates from its headers are in any C++ library, and
// the compilers of manylinux images link newer parts of it into each.
bool is_of_cxx_runtime(const ElfSymbol& symbol) {
  constexpr std::string_view names[] = {"__cxa_get_globals", "__gxx_personality_v0",
                                        "_ZNSt6localeC1Ev", "_ZNSt3__16localeC1Ev"};
  return symbol.binding == STB_GLOBAL && std::ranges::count(names, symbol.name) != 0;
}

std::vector<SectionExtent> section_extents(const ElfFile& elf) {
  std::vector<SectionExtent> extents;
  for (const auto& [name, header] : elf.sections) {
    if (header.sh_size == 0) continue;
    extents.push_back({name, header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size});
  }
  return extents;
}

void read_tables(const ZipReader& zip, CheckedBinary& binary) {
  const MemberSource source(zip, *binary.entry, binary.index);
  binary.elf = read_elf(source);
  binary.needs = PlatformNeeds::of(source, binary.elf);
  binary.static_tls = read_static_tls_use(source, binary.elf);
  for_each_dynamic_symbol(source, binary.elf, [&](const ElfSymbol& symbol) {
    std::string_view name = symbol.name;
    binary.has_device_link |= symbol.defined && name.starts_with(device_link_symbol);
    binary.exports_cxx_runtime |= symbol.defined && is_of_cxx_runtime(symbol);
    if (!symbol.defined && symbol.binding == STB_GLOBAL && !name.empty()) {
      binary.imports.push_back(
          {std::string(name), std::string(symbol.version), std::string(symbol.library)});
    } else if (symbol.defined && (consume(name, "PyInit_") || consume(name, "PyModExport_"))) {
      binary.modules.emplace_back(name);
    }
  });
}

bool is_debug_information(const ElfFile& elf) {
  const ElfSection* text = elf.find_section(".text");
  return text != nullptr && text->header.sh_type == SHT_NOBITS;
}

Reading read_entry(const ZipReader& zip, const ZipEntry& entry) {
  Reading reading{.member = {.entry = &entry}};
  Member& member = reading.member;
  CheckedBinary binary{.entry = &entry, .member = entry.name, .path = install_path(entry.name)};
  const std::size_t wanted = entry.name.ends_with(".py") ? largest_source : head_size;
  std::string head;
  Sha256 hash;
  DeviceScanner scanner;
  try {
    binary.index = stream_member(zip, entry, [&](Bytes piece) {
      const std::string_view bytes = text_of(piece);
      hash.update(bytes);
      head += bytes.substr(0, wanted - head.size());
      if (head.size() < SELFMAG || head.starts_with(ELFMAG)) scanner.feed(bytes);
    });
  } catch (const Error& error) {
    reading.findings.push_back(make_finding("archive-damaged", entry.name, error.cause()));
    return reading;
  }
  member.sha256 = binary.sha256 = hash.digest();
  member.loads_libraries = wanted == largest_source && mentions_loader(head);
  member.elf = identify_elf(bytes_of(head));
  member.is_device_code =
      member.elf ? is_device_elf(*member.elf)
                 : head.starts_with(fatbin_magic) || head.starts_with(bundle_magic) ||
                       head.starts_with(compressed_bundle_magic) || entry.name.ends_with(".ptx");
  if (!member.elf || member.is_device_code || !member.elf->is_loadable() ||
      !member.elf->is_64_bit_little_endian) {
    return reading;
  }
  try {
    read_tables(zip, binary);
    if (is_debug_information(binary.elf)) return reading;
    binary.code = scanner.finish(section_extents(binary.elf));
    reading.binary = std::move(binary);
  } catch (const Error& error) {
    reading.findings.push_back(make_finding("elf-damaged", entry.name, error.summary()));
  }
  return reading;
}

std::vector<EntryPoint> read_entry_points(const Wheel& wheel, Findings& findings) {
  const ZipEntry* entry = wheel.zip().find(wheel.dist_info() + "/entry_points.txt");
  if (entry == nullptr) return {};
  try {
    const std::string text = read_member(wheel.zip(), *entry, largest_entry_points);
    if (!decodes_as_utf8(text)) throw Error("it is not UTF-8, so installers refuse the wheel");
    return parse_entry_points(text);
  } catch (const Error& error) {
    findings.push_back(make_finding("metadata-invalid", entry->name, error.summary()));
    return {};
  }
}

}  // namespace

bool Contents::loads_libraries() const {
  return std::ranges::any_of(members, &Member::loads_libraries);
}

std::vector<const CheckedBinary*> Contents::alternatives_to(const CheckedBinary& binary) const {
  const auto family = [](const CheckedBinary& one) {
    return one.member.substr(0, one.member.rfind('_'));
  };
  if (binary.is_module() || !contains(binary.stem(), "_") || !loads_libraries()) return {};
  std::vector<const CheckedBinary*> others;
  for (const CheckedBinary& other : binaries) {
    if (std::ranges::count(other.elf.needed, file_name_of(binary.member)) != 0) return {};
    if (&other != &binary && family(other) == family(binary)) others.push_back(&other);
  }
  return others;
}

std::vector<const CheckedBinary*> Contents::other_toolkits_of(const CheckedBinary& binary) const {
  const auto vendor_named_by = [](const CheckedBinary& one) -> std::optional<Vendor> {
    const std::string stem = one.stem();
    const std::string word = stem.substr(stem.rfind('_') + 1);
    const auto toolkit = read_label("0+" + word).toolkit;
    return toolkit ? std::optional(toolkit->vendor) : std::nullopt;
  };
  std::vector<const CheckedBinary*> others = alternatives_to(binary);
  std::erase_if(others, [&](const CheckedBinary* other) {
    return !vendor_named_by(binary) || vendor_named_by(binary) != vendor_named_by(*other);
  });
  return others;
}

std::vector<const Provider*> Contents::providers(const std::string& soname) const {
  std::set<std::string> linked;
  for (const CheckedBinary& binary : binaries)
    linked.insert(binary.elf.needed.begin(), binary.elf.needed.end());
  if (requires_package("torch")) linked.insert("libtorch_cpu.so");
  return providers_of(soname, linked);
}

bool Contents::installs(const Provider& provider) const {
  const auto is_brought = [&](const std::string& name) {
    return name != "cuda-toolkit" && (name != "torch" || provider.name == name) &&
           told_by_torch->contains(name);
  };
  return std::ranges::any_of(provider.packages, [&](const std::string& name) {
    if (name != "torch" || !requires_package(name)) return requires_package(name);
    return told_by_torch ? std::ranges::any_of(provider.packages, is_brought)
                         : provider.comes_with_torch(requirements);
  });
}

bool Contents::requires_package(std::string_view name) const {
  return std::ranges::count(requirements, name, &Requirement::name) != 0;
}

Contents read_contents(const fs::path& path, Findings& findings) {
  Contents contents;
  contents.wheel = std::make_unique<Wheel>(path);
  const ZipReader& zip = contents.wheel->zip();
  const std::vector<ZipEntry>& entries = zip.entries();

  // The largest first, so that no thread is left alone with one at the end.
  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t i) { return entries[i].size; });
  std::vector<std::unique_ptr<Reading>> readings(entries.size());
  parallel_for(order.size(), std::min(cpu_count(), most_threads), [&](std::size_t turn) {
    const ZipEntry& entry = entries[order[turn]];
    if (!entry.is_folder())
      readings[order[turn]] = std::make_unique<Reading>(read_entry(zip, entry));
  });

  for (const auto& reading : readings) {
    if (!reading) continue;
    contents.members.push_back(reading->member);
    if (reading->binary) contents.binaries.push_back(std::move(*reading->binary));
    findings.insert(findings.end(), reading->findings.begin(), reading->findings.end());
  }
  for (const std::string& text : contents.wheel->metadata().all("Requires-Dist")) {
    if (auto requirement = Requirement::try_parse(text)) {
      contents.requirements.push_back(std::move(*requirement));
    }
  }
  contents.entry_points = read_entry_points(*contents.wheel, findings);
  return contents;
}

}  // namespace kw
