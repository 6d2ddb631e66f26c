#include "compile/request/request_key.h"

#include <algorithm>

#include "base/text.h"
#include "compile/request/variables_read.h"
#include "compile/words.h"

namespace kw::cc {
namespace {

// Raise it whenever the launcher would make something else of the same request.
constexpr std::string_view key_format = "request 3";
// The same, for only those requests whose text may be cut, or whose device code may be shared.
constexpr std::string_view cut_format = "cut 2";
constexpr std::string_view witness_format = "witness 2";

std::string stable_word(const Word& word, const PathView& view) {
  if (!word.has_path()) return word.text;
  // The path of a prefix map ends at its `=`.
  const std::size_t end =
      contains(word.text, "-prefix-map=") ? word.path().find('=') : std::string::npos;
  const std::string_view path = word.path().substr(0, end);
  return word.text.substr(0, word.path_at) + view.stable(path) +
         word.text.substr(word.path_at + path.size());
}

// Only this warning differs between the CFLAGS of Pythons, and without -Werror it changes no
// object.
bool is_python_warning(const Word& word, const Request& request) {
  return request.settings.cell && word.text == "-Wno-unused-result" &&
         std::ranges::none_of(request.invocation.words, [](const Word& other) {
           return other.text.starts_with("-Werror") && !contains(other.text, "format-security") &&
                  !contains(other.text, "implicit-function");
         });
}

// gcc keeps the real working folder for the link, in a compressed part of the object.
bool hides_paths(const Request& request) {
  const auto has = [&](std::string_view option) {
    return std::ranges::any_of(request.invocation.words,
                               [&](const Word& word) { return word.text.starts_with(option); });
  };
  const Dialect* dialect = request.driver().dialect();
  return dialect != nullptr && dialect->is_gcc && has("-flto") && has("-g");
}

// Relocatable device code names its unit, and the device linker takes no name twice. So a source
// that is compiled twice alike gets its names from the output's path, less what tells the Python.
std::string relocatable_name(const Request& request) {
  const bool is_relocatable =
      request.invocation.phase == "-dc" ||
      std::ranges::any_of(request.invocation.words, [](const Word& word) {
        return starts_with_one_of(word.text, "-rdc --relocatable-device-code -fgpu-rdc");
      });
  if (!is_relocatable) return "";
  const fs::path output = request.cwd / request.invocation.output;
  std::vector<std::string> parts = split(request.view.stable(output.native()), '/');
  std::erase_if(parts, [&](const std::string& part) {
    return part != output.filename() && contains_one_of(part, "cpython- cp3");
  });
  return join(parts, "/");
}

std::string this_processor() {
  std::string description;
  for (const std::string& line : split_lines(try_read_file("/proc/cpuinfo").value_or(""))) {
    if (line.empty()) break;
    if (starts_with_one_of(line, "vendor model stepping flags cache Features CPU") ||
        line.starts_with("cpu family")) {
      description += line;
    }
  }
  return description;
}

}  // namespace

RequestKey key_of(const Request& request, FileDigests& digests) {
  const PathView& view = request.view;
  const Invocation& invocation = request.invocation;
  RequestKey key;
  bool names_own_folder = false;
  const auto add = [&](std::string label, std::string_view value) {
    names_own_folder = names_own_folder || view.leaks_into(value);
    key.fields.push_back({std::move(label), sha256(value)});
  };

  add("the launcher", format("{} {}", key_format, view.renames()));
  add("the compiler's path", view.stable(request.compiler.path.native()));
  add("the compiler's place", view.stable(fs::canonical(request.compiler.path).native()));
  key.fields.push_back({"the compiler", digests.of(request.compiler.path)});
  add("the working folder", view.stable(request.cwd.native()));
  // Debug information records this spelling of the working folder.
  const std::string logical_cwd = request.variables.get("PWD").value_or("");
  if (logical_cwd != request.cwd &&
      file_status(logical_cwd).stamp.inode == file_status(request.cwd).stamp.inode) {
    add("the variable PWD", logical_cwd);
  }
  if (request.names_path_in(stable_python) && !request.settings.keep_bindings) {
    add(format("the variable {}", keep_bindings_variable), "");
    add("the launcher's way of cutting", cut_format);
  }
  if (request.driver().dialect() == nullptr) {
    if (!request.settings.torch.empty()) add("the sharing across torch versions", witness_format);
    if (request.settings.split_ptxas) add("the setting split-ptxas", "");
  }
  add("the kind of output", invocation.phase);
  add("the name of its device code", relocatable_name(request));
  add("the source's path", view.stable(request.source()));
  key.fields.push_back({"the source", digests.of(request.source())});

  bool native = false;
  for (const Word& word : invocation.words) {
    if (is_python_warning(word, request)) continue;
    const std::string text = stable_word(word, view);
    add("the argument " + text.substr(0, text.find('=')), text);
    native = native || contains(text, "=native");
  }
  if (native) add("the processor", this_processor());

  for (const auto& [name, value] : request.variables) {
    if (!steers_every_compiler(name) && !request.driver().reads(name, invocation)) continue;
    std::vector<std::string> paths = split(value, ':');
    for (std::string& path : paths) path = view.stable(path);
    add("the variable " + name, join(paths, ":"));
  }
  // Such a path reaches the compiler as it is, so another cell must not take it for its own.
  if (names_own_folder || (view.renames() && hides_paths(request)))
    key.fields.push_back({"the cell's folders", view.binding()});

  Sha256 hash;
  for (const KeyField& field : key.fields) hash.field(field.label).field(field.value.hex());
  key.digest = hash.digest();
  return key;
}

std::string unit_seed(const Request& request) {
  Sha256 hash;
  hash.field(request.stable_source_path()).field(relocatable_name(request));
  for (const Word& word : request.invocation.words) {
    if (word.selects_gpu || is_python_warning(word, request)) continue;
    hash.field(stable_word(word, request.view));
  }
  return hash.digest().hex().substr(0, 16);
}

}  // namespace kw::cc
