#include "toolchain/python/interpreter.h"

#include <algorithm>
#include <cstring>

#include "base/embedded.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

namespace kw {
namespace {

std::optional<Interpreter> try_probe(const fs::path& python, const Variables& variables) {
  if (!is_executable(python)) return std::nullopt;
  try {
    return probe_interpreter(python, isolated_from_user_packages(variables));
  } catch (const Error&) {
    // Such as a pyenv shim for a version that is not selected.
    return std::nullopt;
  }
}

std::vector<fs::path> on_path(const std::string& name, const Variables& variables) {
  std::vector<fs::path> paths;
  for (const std::string& folder : split_any(variables.get("PATH").value_or(""), ":")) {
    paths.push_back(fs::absolute(folder) / name);
  }
  return paths;
}

std::vector<fs::path> candidates(const PythonVersion& version, const Variables& variables) {
  const std::string name = "python" + version.str();
  std::vector<fs::path> paths = on_path(name, variables);
  const fs::path home = variables.get("HOME").value_or("/");
  const fs::path data = variables.get("XDG_DATA_HOME").value_or(home / ".local/share");
  for (const fs::path& store : std::initializer_list<fs::path>{
           fs::path(variables.get("PYENV_ROOT").value_or(home / ".pyenv")) / "versions",
           variables.get("UV_PYTHON_INSTALL_DIR").value_or(data / "uv/python"), "/opt/python"}) {
    std::vector<fs::path> installations = list_folder(store);
    std::ranges::sort(installations, [](const fs::path& a, const fs::path& b) {
      return strverscmp(a.c_str(), b.c_str()) > 0;
    });
    for (const fs::path& installation : installations) paths.push_back(installation / "bin" / name);
  }
  std::ranges::copy(on_path("python3", variables), std::back_inserter(paths));
  return paths;
}

}  // namespace

Interpreter probe_interpreter(const fs::path& python, const Variables& variables) {
  const fs::path program = is_folder(python) && !find_program(python, variables.get("PATH"))
                               ? python / "bin/python"
                               : python;
  const ProcessResult result = run_process(
      {.argv = {program, "-B", "-c", std::string(embedded_file("src/toolchain/python/probe.py"))},
       .variables = variables,
       .timeout = 60});
  Interpreter found;
  for (const std::string& line : split_lines(result.out)) {
    const std::size_t equals = line.find('=');
    if (line.starts_with("path=")) {
      found.import_path.emplace_back(line.substr(equals + 1));
    } else if (equals != std::string::npos) {
      found.markers[line.substr(0, equals)] = line.substr(equals + 1);
    }
  }
  if (result.timed_out) {
    throw Error(format("{} did not answer within a minute", program), {},
                "the machine may be overloaded, or the interpreter on a mount that hangs");
  }
  if (!result.ok() || found.markers["implementation_name"] != "cpython") {
    const std::vector<std::string> errors = split_lines(trim(result.err));
    throw Error(format("{} is not a working CPython 3", program),
                errors.empty() ? "" : errors.front(),
                "name the python of an environment, such as .venv/bin/python");
  }
  const auto take = [&](const char* name) { return found.markers.extract(name).mapped(); };
  found.version = PythonVersion::parse(found.markers["python_version"] + take("free_threaded"));
  found.executable = absolute_path(take("executable"));
  found.base_executable = fs::weakly_canonical(take("base_executable"));
  found.prefix = absolute_path(take("prefix"));
  found.site_packages = absolute_path(take("site_packages"));
  found.include = absolute_path(take("include"));
  return found;
}

std::optional<Interpreter> find_python(const PythonVersion& version, const Variables& variables) {
  std::optional<Interpreter> without_headers;
  for (const fs::path& candidate : candidates(version, variables)) {
    auto found = try_probe(candidate, variables);
    if (!found || found->version != version) continue;
    if (found->has_headers()) return found;
    if (!without_headers) without_headers = std::move(found);
  }
  return without_headers;
}

std::optional<Interpreter> find_default_python(const Variables& variables) {
  for (const fs::path& candidate : on_path("python3", variables)) {
    if (auto found = try_probe(candidate, variables)) return found;
  }
  return std::nullopt;
}

Variables isolated_from_user_packages(Variables variables) {
  variables.unset("PYTHONPATH");
  variables.unset("PYTHONHOME");
  variables.set("PYTHONNOUSERSITE", "1");
  return variables;
}

}  // namespace kw
