#include "compile/compiler.h"

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace kw::cc {
namespace {

// "g++" of "x86_64-linux-gnu-g++-12".
std::string_view driver_name(std::string_view name) {
  const std::size_t last = name.find_last_not_of("0123456789.");
  if (last != std::string_view::npos && name[last] == '-') name = name.substr(0, last);
  return name.substr(name.rfind('-') + 1);
}

std::string real_name(const fs::path& program) {
  std::error_code ignored;
  return fs::canonical(program, ignored).filename();
}

CompilerFamily family_of(const fs::path& program) {
  const std::string name = real_name(program);
  if (name == "nvcc") return CompilerFamily::nvcc;
  if (!is_host_compiler_name(name)) return CompilerFamily::unknown;
  return contains(name, "clang") ? CompilerFamily::clang : CompilerFamily::gcc;
}

}  // namespace

bool is_host_compiler_name(std::string_view name) {
  const std::string_view driver = driver_name(name);
  return driver == "cc" || driver == "c++" || driver == "gcc" || driver == "g++" ||
         driver == "clang" || driver == "clang++";
}

bool is_other_launcher(const fs::path& program) {
  const std::string name = real_name(program);
  return name == "ccache" || name == "sccache";
}

bool is_script(const fs::path& program) {
  std::array<char, 4> magic{};
  File::open_to_read(program).read(magic);
  return std::string_view(magic.data(), magic.size()) != "\177ELF";
}

fs::path shim_target_link(const fs::path& shim) {
  return shim.parent_path() / format(".{}.kernelwheel", shim.filename());
}

fs::path behind_shim(const fs::path& program) {
  std::error_code error;
  const fs::path target = fs::read_symlink(shim_target_link(program), error);
  return error ? program : target;
}

std::optional<fs::path> find_real_program(const std::string& name, const std::string& search_path) {
  if (contains(name, "/")) {
    if (!is_executable(name)) return std::nullopt;
    return behind_shim(fs::absolute(name));
  }
  // An empty entry is the current folder.
  for (const std::string& folder : split(search_path, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (is_executable(candidate) && !is_other_launcher(candidate)) {
      return behind_shim(fs::absolute(candidate));
    }
  }
  return std::nullopt;
}

Compiler find_compiler(const std::string& name, const std::string& search_path) {
  const auto path = find_real_program(name, search_path);
  if (!path) {
    throw Error(format("cannot run the compiler {}", name),
                contains(name, "/") ? "there is no such program" : "it is not on PATH",
                "name a compiler, as in `kernelwheel cc nvcc -c kernel.cu`");
  }
  return {.path = *path, .family = family_of(*path)};
}

}  // namespace kw::cc
