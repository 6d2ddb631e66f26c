#include "toolchain/python/interpreter.h"

#include <algorithm>
#include <cstring>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

std::optional<Interpreter> try_probe(const fs::path& python, const Host& host) {
  if (!is_executable(python)) return std::nullopt;
  try {
    return probe_interpreter(python, isolated_from_user_packages(host));
  } catch (const Error&) {
    // Such as a pyenv shim for a version that is not selected.
    return std::nullopt;
  }
}

std::vector<fs::path> on_path(const std::string& name, const Host& host) {
  std::vector<fs::path> paths;
  for (const std::string& folder : split_any(host.get("PATH").value_or(""), ":")) {
    paths.push_back(fs::absolute(folder) / name);
  }
  return paths;
}

std::vector<fs::path> candidates(const PythonVersion& version, const Host& host) {
  const std::string name = "python" + version.str();
  std::vector<fs::path> paths = on_path(name, host);
  const fs::path home = host.get("HOME").value_or("/");
  const fs::path data = host.get("XDG_DATA_HOME").value_or(home / ".local/share");
  for (const fs::path& store : std::initializer_list<fs::path>{
           fs::path(host.get("PYENV_ROOT").value_or(home / ".pyenv")) / "versions",
           host.get("UV_PYTHON_INSTALL_DIR").value_or(data / "uv/python"), "/opt/python"}) {
    std::vector<fs::path> installations = list_folder(store);
    std::ranges::sort(installations, [](const fs::path& a, const fs::path& b) {
      return strverscmp(a.c_str(), b.c_str()) > 0;
    });
    for (const fs::path& installation : installations) paths.push_back(installation / "bin" / name);
  }
  std::ranges::copy(on_path("python3", host), std::back_inserter(paths));
  return paths;
}

}  // namespace

Interpreter probe_interpreter(const fs::path& python, const Host& host) {
  const fs::path program = is_folder(python) && !host.find(python) ? python / "bin/python" : python;
  const ProcessResult result = host.run(
      {.argv = {program, "-B", "-c", std::string(embedded_file("src/toolchain/python/probe.py"))},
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

std::optional<Interpreter> find_python(const PythonVersion& version, const Host& host) {
  std::optional<Interpreter> without_headers;
  for (const fs::path& candidate : candidates(version, host)) {
    auto found = try_probe(candidate, host);
    if (!found || found->version != version) continue;
    if (found->has_headers()) return found;
    if (!without_headers) without_headers = std::move(found);
  }
  return without_headers;
}

std::optional<Interpreter> find_default_python(const Host& host) {
  for (const fs::path& candidate : on_path("python3", host)) {
    if (auto found = try_probe(candidate, host)) return found;
  }
  return std::nullopt;
}

Host isolated_from_user_packages(Host host) {
  host.unset("PYTHONPATH");
  host.unset("PYTHONHOME");
  host.set("PYTHONNOUSERSITE", "1");
  return host;
}

}  // namespace kw
