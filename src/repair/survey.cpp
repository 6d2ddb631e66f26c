#include "repair/survey.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "format/wheel/install_path.h"
#include "format/zip/zip_member.h"

namespace kw {
namespace {

// A few hundredths of a second.
constexpr std::uint64_t small_members_budget = std::uint64_t{32} << 20;

std::vector<const ZipEntry*> all_entries(const ZipReader& zip) {
  std::vector<const ZipEntry*> entries;
  entries.reserve(zip.entries().size());
  for (const ZipEntry& entry : zip.entries()) entries.push_back(&entry);
  return entries;
}

struct Platform {
  std::optional<CpuArch> cpu;
  std::optional<Libc> libc;
};

Platform stated_platform(const WheelName& name, const std::optional<PlatformTag>& wanted) {
  Platform platform;
  if (wanted) platform = {wanted->cpu, wanted->libc};
  for (const std::string& text : name.platform_tags) {
    if (text == "any") continue;
    const auto cpu = cpu_of_tag(text);
    const auto tag = PlatformTag::try_parse(text);
    if (!cpu || !(tag || text.starts_with("linux_"))) {
      throw Error(format("{} is for an unsupported platform", name),
                  format("{} is not Linux on x86_64 or aarch64", text));
    }
    if (platform.cpu.value_or(*cpu) != *cpu ||
        (tag && platform.libc.value_or(tag->libc) != tag->libc)) {
      if (!wanted) throw Error(format("{} names several CPUs or C libraries", name));
      throw Error::usage(format("{} cannot be repaired to {}", name, *wanted),
                         format("it was built for {}", text));
    }
    platform.cpu = cpu;
    if (tag) platform.libc = tag->libc;
  }
  return platform;
}

std::vector<Binary> read_binaries(const ZipReader& zip, Survey& survey, unsigned threads) {
  std::vector<Binary> binaries;
  for (std::size_t i = 0; i < survey.scans.size(); ++i) {
    const auto& identity = survey.scans[i].elf;
    if (!identity || !identity->is_loadable() || !cpu_of_elf(*identity)) continue;
    const std::string& name = zip.entries()[i].name;
    binaries.push_back({.member = name, .path = install_path(name), .entry = i});
  }
  std::vector<std::string> faults(binaries.size());
  parallel_for(binaries.size(), threads, [&](std::size_t i) {
    Binary& binary = binaries[i];
    const ZipEntry& entry = zip.entries()[*binary.entry];
    try {
      const MemberSource source(zip, entry, survey.scans[*binary.entry].index);
      binary.elf = read_elf(source);
      binary.needs = PlatformNeeds::of(source, binary.elf);
    } catch (const Error& error) {
      // Test data may be a broken ELF file on purpose; a library or a program may not.
      if (contains(file_name_of(entry.name), ".so") || (entry.mode() & 0111) != 0) {
        throw member_error(zip, entry, error);
      }
      faults[i] = format("{} is left alone: {}", entry.name, error.what());
    }
  });
  std::vector<Binary> readable;
  for (std::size_t i = 0; i < binaries.size(); ++i) {
    if (faults[i].empty()) {
      readable.push_back(std::move(binaries[i]));
    } else {
      survey.warnings.push_back(faults[i]);
    }
  }
  return readable;
}

// A module that links no C library is still for one: only that one's Pythons import its name.
std::optional<Libc> libc_of(const Binary& binary) {
  const auto linked = libc_of_elf(binary.elf);
  const auto named = libc_of_module_name(binary.member);
  if (linked && named && linked != named) {
    throw Error(format("no Python can import {}", binary.member),
                format("it is named for {}, but links {}", libc_name(*named), libc_name(*linked)),
                "build it with the compiler of the Python that it is for");
  }
  return linked ? linked : named;
}

// A wheel may hold a module for each C library, but must hold one for its own.
void require_counterparts(const std::vector<Binary>& strangers, const Survey& survey) {
  const auto module_of = [](const Binary& binary) {
    return binary.path.substr(0, binary.path.find('.', binary.path.rfind('/')));
  };
  for (const Binary& stranger : strangers) {
    if (!libc_of_module_name(stranger.member) ||
        std::ranges::count(survey.binaries, module_of(stranger), module_of) != 0) {
      continue;
    }
    throw Error(format("{} is not for {}", stranger.member, libc_name(survey.libc)),
                "the wheel's tag, its other binaries or the platform asked for are",
                "build the whole wheel for one C library, and tag it for that");
  }
}

}  // namespace

Survey survey_wheel(const Wheel& wheel, const std::optional<PlatformTag>& wanted,
                    unsigned threads) {
  Platform platform = stated_platform(wheel.name(), wanted);
  Survey survey{.scans = scan_members(wheel.zip(), all_entries(wheel.zip()), threads)};
  std::vector<Binary> strangers;
  for (Binary& binary : read_binaries(wheel.zip(), survey, threads)) {
    const CpuArch cpu = *cpu_of_elf(*survey.scans[*binary.entry].elf);
    const std::optional<Libc> libc = libc_of(binary);
    if (!platform.cpu) platform.cpu = cpu;
    if (!platform.libc && cpu == platform.cpu) platform.libc = libc;
    if (cpu != platform.cpu) {
      survey.warnings.push_back(
          format("{} is left alone: it is for {}", binary.member, cpu_arch_name(cpu)));
    } else if (libc && libc != platform.libc) {
      survey.warnings.push_back(
          format("{} is left alone: it is for {}", binary.member, libc_name(*libc)));
      strangers.push_back(std::move(binary));
    } else {
      survey.binaries.push_back(std::move(binary));
    }
  }
  survey.cpu = platform.cpu.value_or(own_cpu_arch());
  survey.libc = platform.libc.value_or(Libc::glibc);
  require_counterparts(strangers, survey);
  return survey;
}

std::vector<MemberScan> scan_small_members(const ZipReader& zip, unsigned threads) {
  std::vector<const ZipEntry*> entries = all_entries(zip);
  std::ranges::stable_sort(entries, {}, &ZipEntry::size);
  std::size_t count = 0;
  for (std::uint64_t total = 0; count < entries.size(); ++count) {
    total += entries[count]->size;
    if (total > small_members_budget) break;
  }
  entries.resize(count);
  std::vector<MemberScan> found = scan_members(zip, entries, threads);
  std::vector<MemberScan> scans(zip.entries().size());
  for (std::size_t i = 0; i < count; ++i) {
    scans[static_cast<std::size_t>(entries[i] - zip.entries().data())] = std::move(found[i]);
  }
  return scans;
}

}  // namespace kw
