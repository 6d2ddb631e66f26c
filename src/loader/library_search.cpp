#include "loader/library_search.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

// As in the kernel; it also ends a cycle of links.
constexpr int max_links = 40;

// It stands in for a library at link time, like the toolkit's stubs/libcuda.so.
bool is_stub(const fs::path& file) {
  return file.parent_path().filename() == "stubs";
}

fs::path below(const fs::path& root, const fs::path& absolute) {
  return root / absolute.relative_path();
}

// Files may include each other, so each is read once.
void read_loader_config(const fs::path& root, const fs::path& file, std::set<fs::path>& read,
                        std::vector<fs::path>& folders) {
  std::error_code missing;
  if (!read.insert(fs::canonical(file, missing)).second) return;
  for (const std::string& line : split_lines(try_read_file(file).value_or(""))) {
    std::string_view entry = trim(std::string_view(line).substr(0, line.find('#')));
    if (entry.starts_with('/')) {
      folders.push_back(below(root, entry));
    } else if (consume(entry, "include")) {
      const fs::path named = trim(entry);
      const fs::path glob =
          (named.is_absolute() ? root : file.parent_path()) / named.relative_path();
      for (const fs::path& included : list_folder(glob.parent_path())) {
        if (matches_glob(glob, included)) read_loader_config(root, included, read, folders);
      }
    }
  }
}

std::vector<fs::path> system_folders(const fs::path& root, Libc libc, const std::string& cpu) {
  std::vector<fs::path> folders;
  // Debian's loaders have the last two built in, and its sysroots need not have an ld.so.conf.
  std::string more =
      format("/lib64:/usr/lib64:/lib:/usr/lib:/lib/{0}-linux-gnu:/usr/lib/{0}-linux-gnu", cpu);
  if (libc == Libc::glibc) {
    std::set<fs::path> read;
    read_loader_config(root, root / "etc/ld.so.conf", read, folders);
  } else {
    more = try_read_file(root / format("etc/ld-musl-{}.path", cpu))
               .value_or("/lib:/usr/local/lib:/usr/lib");
  }
  for (const std::string& folder : split_any(more, ":\n")) folders.push_back(below(root, folder));
  return folders;
}

std::string substitute(const std::string& entry, const std::string& token,
                       const std::string& value) {
  return replace_all(replace_all(entry, "${" + token + "}", value), "$" + token, value);
}

}  // namespace

SearchPath SearchPath::of(const ElfFile& elf, const Folders& own, const Folders& inherited,
                          Libc libc) {
  // glibc neither hands on a DT_RUNPATH, nor looks at any DT_RPATH beside one.
  if (elf.runpath && libc == Libc::glibc) return {.runpath = own, .handed_on = inherited};
  Folders chain = own;
  for (const fs::path& folder : inherited) {
    if (std::ranges::count(chain, folder.native(), &fs::path::native) == 0) chain.push_back(folder);
  }
  return {.rpath = chain, .handed_on = chain};
}

LibrarySearch::LibrarySearch(const SearchOptions& options, Libc libc, CpuArch cpu)
    : libc_(libc), cpu_(cpu), library_dirs_(options.library_dirs) {
  if (options.sysroot) {
    if (!is_folder(*options.sysroot)) {
      throw Error::usage(format("the sysroot {} is not a folder", *options.sysroot));
    }
    sysroot_ = fs::canonical(*options.sysroot);
  }
  default_dirs_ = system_folders(sysroot_.value_or("/"), libc, cpu_arch_name(cpu));
  system_dirs_ = options.system_dirs.value_or(default_dirs_);
}

bool LibrarySearch::is_system_folder(const fs::path& folder) const {
  return std::ranges::any_of(default_dirs_, [&](const fs::path& own) {
    std::error_code missing;
    return fs::equivalent(own, folder, missing);
  });
}

std::vector<fs::path> LibrarySearch::expand(const std::string& entry,
                                            const fs::path& origin) const {
  const std::string cpu = cpu_arch_name(cpu_);
  const std::string located = substitute(entry, "ORIGIN", origin);
  if (located != entry && origin.empty()) return {};
  std::vector<fs::path> folders;
  // What $LIB means depends on the distribution.
  for (const std::string& lib : {std::string("lib64"), "lib/" + cpu + "-linux-gnu"}) {
    const fs::path folder = substitute(substitute(located, "PLATFORM", cpu), "LIB", lib);
    if (sysroot_ && entry.starts_with('/')) folders.push_back(below(*sysroot_, folder));
    folders.push_back(folder.empty() ? "." : folder);
    if (!contains(entry, "LIB")) break;
  }
  return folders;
}

// Inside a sysroot, a link to an absolute path means that path in the sysroot.
fs::path LibrarySearch::real_path(const fs::path& path) const {
  std::error_code missing;
  if (!sysroot_ || !is_within(path, *sysroot_)) return fs::canonical(path, missing);
  const fs::path inside = path.lexically_relative(*sysroot_);
  std::deque<fs::path> steps(inside.begin(), inside.end());
  fs::path real = *sysroot_;
  for (int links = 0; !steps.empty() && links <= max_links;) {
    const fs::path step = steps.front();
    steps.pop_front();
    if (step == "..") {
      if (real != *sysroot_) real = real.parent_path();
    } else if (step.is_absolute()) {
      real = *sysroot_;
    } else if (const fs::path target = fs::read_symlink(real / step, missing); !missing) {
      steps.insert(steps.begin(), target.begin(), target.end());
      ++links;
    } else if (!step.empty() && step != ".") {
      real /= step;
    }
  }
  return steps.empty() ? real : fs::path();
}

std::optional<FoundLibrary> LibrarySearch::find_in(std::span<const fs::path> folders,
                                                   const std::string& name) const {
  for (const fs::path& folder : folders) {
    FoundLibrary found{folder / name, real_path(folder / name)};
    if (!is_file(found.file) || is_stub(found.file)) continue;
    try {
      const FileSource source(found.file);
      const auto identity = identify_elf(source);
      if (!identity || identity->type != ET_DYN || cpu_of_elf(*identity) != cpu_) continue;
      if (libc_of_elf(read_elf(source)).value_or(libc_) == libc_) return found;
    } catch (const Error& error) {
      throw error.within(format("cannot read the library {}", found.file));
    }
  }
  return std::nullopt;
}

std::array<std::span<const fs::path>, 4> LibrarySearch::order(const SearchPath& path) const {
  if (libc_ == Libc::musl) return {library_dirs_, path.runpath, path.rpath, system_dirs_};
  return {path.rpath, library_dirs_, path.runpath, system_dirs_};
}

std::optional<FoundLibrary> LibrarySearch::find(const std::string& name,
                                                const SearchPath& path) const {
  // A name with a slash is a path, and is not searched for.
  if (contains(name, "/"))
    return find_in(expand(fs::path(name).parent_path(), {}), fs::path(name).filename());
  for (const auto folders : order(path)) {
    if (auto found = find_in(folders, name)) return found;
  }
  return std::nullopt;
}

std::vector<fs::path> library_dirs_in(const Variables& variables, const char* name) {
  const std::vector<std::string> folders = split_any(variables.get(name).value_or(""), ":;");
  return {folders.begin(), folders.end()};
}

}  // namespace kw
