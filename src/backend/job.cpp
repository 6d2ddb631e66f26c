#include "backend/job.h"

#include "base/terminal.h"
#include "base/text.h"

namespace kw {

BackendJob BackendJob::load(const fs::path& project, const fs::path& python,
                            const std::vector<std::string>& settings, const Host& host) {
  BackendJob job{.project = absolute_path(project), .python = python, .host = host};
  job.toolkit = job.host.get(toolkit_variable).value_or("");
  job.build_dir = job.host.get(build_dir_variable).value_or("");
  Value archs{.key = "gpu-arch", .origin = "-C gpu-arch"};
  std::vector<Value> flags;
  for (const std::string& setting : settings) {
    const std::size_t equals = std::min(setting.find('='), setting.size());
    const std::string name = setting.substr(0, equals);
    const Value value{.text = setting.substr(std::min(equals + 1, setting.size())),
                      .key = canonical_key(name),
                      .origin = "-C " + name};
    if (value.key == "toolkit") {
      job.toolkit = value.text;
    } else if (value.key == "build-dir") {
      job.build_dir = value.text;
    } else if (value.key == "verbose") {
      job.verbose = value.text.empty() || value.boolean();
    } else if (value.key == "gpu-arch") {
      archs.text += value.text + " ";
    } else if (value.key == "jobs") {
      flags.push_back(value);
    } else {
      throw value.unknown_key({"toolkit", "gpu-arch", "build-dir", "jobs", "verbose"});
    }
  }
  if (!archs.text.empty()) flags.push_back(archs);
  if (!job.build_dir.empty()) job.build_dir = absolute_path(job.project / job.build_dir);
  job.config = Config::load({.project = job.project,
                             .file = job.host.get(backend_config_variable).value_or(""),
                             .host = host,
                             .flags = flags});
  if (job.config.settings().backend.extensions().empty()) {
    throw Error::usage("the project declares no extension", {},
                       "add a [[tool.kernelwheel.extension]] with a name, sources and a binding");
  }
  return job;
}

void tell_builder(const std::string& text) {
  print(Stream::err, format("kernelwheel: {}\n", text));
}

void warn_of_unmatched(const std::string& key, const std::vector<std::string>& globs) {
  for (const std::string& glob : globs) {
    print(Stream::err, format("{}{} \"{}\" leaves nothing out; it starts from the project\n",
                              backend_warning_mark, key, glob));
  }
}

}  // namespace kw
