#include "compile/drivers/compiler.h"

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "compile/drivers/driver.h"
#include "compile/words.h"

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

// Distributions put scripts such as `exec /usr/lib/cuda/bin/nvcc "$@"` on PATH. One that does
// nothing else is as good as a link.
std::optional<fs::path> forwarded_to(const fs::path& program) {
  std::error_code error;
  if (fs::file_size(program, error) > 1024) return std::nullopt;
  const std::vector<std::string> lines = split(try_read_file(program).value_or(""), '\n');
  if (!is_one_of(replace_all(lines.at(0), " ", ""),
                 "#!/bin/sh #!/bin/bash #!/usr/bin/sh #!/usr/bin/bash #!/usr/bin/envbash")) {
    return std::nullopt;
  }
  std::vector<std::vector<std::string>> commands;
  for (const std::string& line : lines) {
    std::vector<std::string> words = split_any(line, " \t");
    if (!words.empty() && !words[0].starts_with('#')) commands.push_back(std::move(words));
  }
  if (commands.size() != 1) return std::nullopt;
  std::vector<std::string>& words = commands[0];
  if (words[0] == "exec") words.erase(words.begin());
  if (words.size() != 2 || words[1] != "\"$@\"") return std::nullopt;
  const auto path = split_shell_command(words[0]);
  if (!path || path->size() != 1 || !path->front().starts_with('/')) return std::nullopt;
  return is_executable(path->front()) ? std::optional(path->front()) : std::nullopt;
}

// Scripts may forward to each other, even in a circle.
fs::path behind_scripts(fs::path program) {
  for (int depth = 0; depth < 8; ++depth) {
    program = behind_shim(program);
    const auto target = forwarded_to(program);
    if (!target) break;
    program = *target;
  }
  return program;
}

}  // namespace

bool is_host_compiler_name(std::string_view name) {
  return is_one_of(driver_name(name), "cc c++ gcc g++ clang clang++ amdclang amdclang++");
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
    return behind_scripts(fs::absolute(name));
  }
  // An empty entry is the current folder.
  for (const std::string& folder : split(search_path, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (is_executable(candidate) && !is_other_launcher(candidate)) {
      return behind_scripts(fs::absolute(candidate));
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
  const std::string real = real_name(*path);
  return {*path, real == "nvcc" ? &nvcc_driver() : &host_driver(path->filename(), real)};
}

}  // namespace kw::cc
