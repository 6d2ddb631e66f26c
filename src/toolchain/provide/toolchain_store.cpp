#include "toolchain/provide/toolchain_store.h"

#include <algorithm>

#include "base/disk.h"
#include "base/secrets.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/units.h"

namespace kw {
namespace {

constexpr const char* complete_name = "kernelwheel-complete";

std::string short_digest(const std::vector<std::string>& lines) {
  return sha256("format 1\n" + join(lines, "\n")).hex().substr(0, 16);
}

// This program is static, so its own C library does not tell.
std::string host_glibc(const Host& host) {
  const std::vector<std::string> words =
      split_list(host.answer_of({"/usr/bin/getconf", "GNU_LIBC_VERSION"}));
  return words.size() == 2 ? words[1] : "2.17";
}

// None if the file is missing or damaged.
std::vector<CondaPackage> read_solution(const fs::path& file) {
  std::vector<CondaPackage> packages;
  try {
    for (const std::string& line : split_lines(try_read_file(file).value_or("")))
      packages.push_back(CondaPackage::parse(line));
  } catch (const Error&) {
    packages.clear();
  }
  return packages;
}

void announce(const std::string& title, const std::string& channel,
              std::vector<CondaPackage> packages) {
  std::ranges::stable_sort(packages, std::greater(), &CondaPackage::size);
  std::uint64_t size = 0;
  std::string list;
  std::string line;
  for (const CondaPackage& package : packages) {
    size += package.size;
    const std::string item = format("  {}={}", package.name, package.version);
    if (line.size() + item.size() > 100) list += std::exchange(line, "") + "\n";
    line += item;
  }
  print(Stream::err,
        format("providing {}: {} packages, at most {} to download from {}\n{}{}\n", title,
               packages.size(), format_size(size), hide_secrets(channel), list, line));
}

}  // namespace

ToolchainStore::ToolchainStore(const Settings& settings, Host host, ToolchainPins pins)
    : folder_(fs::weakly_canonical(settings.cache_folder() / "toolchains")),
      source_{settings.toolchains.conda_channel, folder_ / "packages", std::move(host),
              settings.cache_folder()},
      pins_(std::move(pins)) {
  if (source_.channel.empty()) source_.channel = conda_table().at("channel").string();
  if (!settings.download_dir.empty()) source_.host.set("UV_CACHE_DIR", settings.download_dir);
}

FileLock ToolchainStore::lock() const {
  if (folder_.native().find_first_of(" \t\n$'\"\\:;,%()") != std::string::npos) {
    throw Error::usage(format("the folder {} cannot hold a toolchain", folder_),
                       "conda's GCC and nvcc write their own paths into commands unquoted",
                       "choose a --cache-dir without spaces or punctuation");
  }
  return FileLock::acquire_telling(folder_ / "lock", [] {
    print(Stream::err, "waiting for another run to install a toolchain\n");
  });
}

fs::path ToolchainStore::keep(const std::string& role, const std::string& key,
                              const std::function<void(const fs::path&, const Log&)>& fill) const {
  fs::path part = folder_ / format("{}-{}", role, short_digest({folder_, key}));
  mark_as_used(part / complete_name);
  if (is_file(part / complete_name)) return part;
  const FileLock held = lock();
  if (is_file(part / complete_name)) return part;
  remove_tree(part);
  try {
    fill(part, Log(folder_ / (role + ".log"), host()));
  } catch (const Error&) {
    remove_tree(part);
    throw;
  }
  write_file(part / complete_name, key + "\n");
  return part;
}

std::vector<CondaPackage> ToolchainStore::resolve(const ProvideRequest& request,
                                                  const std::string& glibc) const {
  const FileLock held = lock();
  const Log log(folder_ / (request.role + ".log"), host());
  return Conda(source_, log).solve(request.specs, request.cpu, glibc);
}

Provided ToolchainStore::provide(const ProvideRequest& request) const {
  const std::string glibc = request.glibc.empty() ? host_glibc(host()) : request.glibc;
  const fs::path solution =
      folder_ / "solutions" /
      short_digest({cpu_arch_name(request.cpu), glibc, join(request.specs, "\n")});
  const bool pinned = is_pinned(request.role);
  Provided part{.role = request.role,
                .packages = pinned ? pins_.at(request.role) : read_solution(solution)};
  const bool is_new = part.packages.empty();
  try {
    if (is_new) part.packages = resolve(request, glibc);
    const std::string key = format("{}\n{}", request.adaptation, join(part.packages, "\n"));
    part.prefix = keep(request.role, key, [&](const fs::path& prefix, const Log& log) {
      announce(request.title, source_.channel, part.packages);
      Conda(source_, log).install(part.packages, request.cpu, prefix);
      if (request.adapt) request.adapt(prefix, log);
    });
  } catch (const Error& error) {
    if (!error.hint().empty()) throw;
    throw Error(
        format("{} cannot be provided from {}", request.title, hide_secrets(source_.channel)),
        error.summary(), "check the network, or set conda-channel to a mirror");
  }
  // Only now, so that a choice which cannot be installed is not kept.
  if (is_new) write_file(solution, join(part.packages, "\n"));
  return part;
}

void hide_compiler_runtime(const fs::path& prefix, const Log& /*log*/) {
  for (const char* name : {"libstdc++.so", "libgcc_s.so", "libgomp.so", "libatomic.so"})
    remove_tree(prefix / "lib" / name);
}

void run_logged(const Log& log, const std::vector<std::string>& argv) {
  Variables variables;
  variables.set("PATH", "/usr/bin:/bin");
  if (const auto temp = log.host().get("TMPDIR")) variables.set("TMPDIR", *temp);
  const ProcessResult result = log.run({.argv = argv, .variables = variables});
  if (!result.ok()) throw Error(format("{} failed", argv[0]), last_words(result.out));
}

std::vector<fs::path> stored_toolchains(const fs::path& cache_dir) {
  std::vector<fs::path> parts = list_folder(cache_dir / "toolchains");
  std::erase_if(parts, [](const fs::path& part) {
    return !is_folder(part) || part.filename() == "solutions";
  });
  return parts;
}

void remove_toolchain(const fs::path& part) {
  const auto held = FileLock::try_acquire(part.parent_path() / "lock");
  if (!held) throw Error("a toolchain is being installed");
  remove_whole(part);
}

}  // namespace kw
