#include "container/dockerfile.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"
#include "container/container_variables.h"
#include "model/plan/image_table.h"

namespace kw {
namespace {

fs::path locate(const fs::path& named) {
  for (const fs::path& path : {named, named / "Containerfile", named / "Dockerfile"}) {
    if (is_file(path)) return path;
  }
  throw Error::usage(format("there is no Dockerfile at {}", named), {},
                     "in a config file, container-file starts from that file's folder");
}

// The names of its ARG lines, and whether each has a default.
std::map<std::string, bool> declared_arguments(const std::string& text) {
  std::map<std::string, bool> names;
  for (const std::string& line :
       split_lines(replace_all(replace_all(text, "\\\r\n", " "), "\\\n", " "))) {
    const std::vector<std::string> words = split_any(line, " \t");
    if (words.empty() || !replace_all(to_lower(words[0]), "\xef\xbb\xbf", "").starts_with("arg"))
      continue;
    for (std::size_t i = 1; i < words.size(); ++i)
      names[split(words[i], '=')[0]] |= contains(words[i], "=");
  }
  return names;
}

}  // namespace

Variables image_variables(const Cell& cell) {
  Variables variables;
  variables.set("TORCH_VERSION", cell.torch ? cell.torch->str() : "");
  variables.set("TOOLKIT", cell.toolkit.label());
  variables.set("TOOLKIT_VERSION", !cell.toolkit.vendor.is_gpu() ? "" : cell.toolkit.version());
  variables.set("CPU_ARCH", cpu_arch_name(cell.cpu));
  return variables;
}

Dockerfile::Dockerfile(const Cell& cell)
    : path_(locate(cell.settings.container.dockerfile)), cpu_(cell.cpu), own_(*cell.settings.host) {
  const std::string text = read_file(path_);
  const std::map<std::string, bool> declared = declared_arguments(text);
  Variables facts = image_variables(cell);
  facts.set("PYTHON_VERSION", cell.python.str());
  const auto base = declared.find("BASE_IMAGE");
  if (base != declared.end() && (!base->second || !cell.settings.container.image.empty()))
    facts.set("BASE_IMAGE", base_image_of(cell).value_or(""));

  for (const Variables& kind : {facts, mirror_variables(cell), named_variables(cell.settings)}) {
    for (const auto& [name, value] : kind) {
      if (contains(text, "id=" + name)) secrets_.set(name, value);
      if (!declared.contains(name)) continue;
      if (!secrets_in(name, value).empty()) {
        throw Error::usage(
            format("{} has `ARG {}`, whose value holds a secret", path_, name),
            "an image's history records its arguments",
            format("use `RUN --mount=type=secret,id={0}`, and read /run/secrets/{0}", name));
      }
      arguments_.set(name, value);
    }
  }
}

std::string Dockerfile::describe() const {
  // Not its path, so that another checkout finds the same layers.
  return format("{}\n{}\n{}", cpu_arch_name(cpu_), read_file(path_),
                describe_without_secrets(arguments_));
}

Process Dockerfile::build_command(const ContainerEngine& engine, const std::string& tag,
                                  const std::vector<std::string>& options) const {
  std::vector<std::string> words = engine.host_options();
  words.insert(words.begin(), {"build", "--file", path_, "--tag", tag, "--force-rm"});
  words.insert(words.end(), options.begin(), options.end());
  if (cpu_ != own_cpu_arch()) words.push_back(platform_option(cpu_));

  // Secrets go by name, as other users can read a command line.
  Variables variables = own_;
  for (const auto& [name, value] : arguments_)
    words.push_back(format("--build-arg={}={}", name, value));
  for (const auto& [name, value] : secrets_) {
    variables.set(name, value);
    words.push_back(format("--secret=id={0},env={0}", name));
  }
  for (const auto& [name, value] : network_variables(own_)) {
    if (!to_lower(name).ends_with("_proxy")) continue;
    // podman passes these by itself, and docker keeps them out of the history.
    variables.set(name, value);
    if (!engine.is_podman()) words.push_back("--build-arg=" + name);
  }
  if (engine.is_podman()) {
    // An image in docker's format keeps its identity when it is saved, and so stays a cache.
    words.insert(words.end(), {"--layers", "--format=docker"});
  } else {
    variables.set("DOCKER_BUILDKIT", "1");
    words.insert(words.end(), {"--progress=plain", "--build-arg=BUILDKIT_INLINE_CACHE=1"});
  }
  words.push_back(path_.parent_path());
  Process process = engine.command(words);
  process.variables = variables;
  return process;
}

std::vector<std::string> Dockerfile::build(const ContainerEngine& engine, const std::string& tag,
                                           const std::vector<std::string>& options,
                                           const Log& log) const {
  Process process = build_command(engine, tag, options);
  const TempDir scratch;
  const fs::path pipe = scratch.path() / "lifeline";
  mkfifo(pipe.c_str(), 0600);
  const File lifeline = File::open(pipe, O_RDWR);
  // docker's daemon gives up when its client is gone. podman's guard must outlive this process.
  if (engine.is_podman()) {
    process.argv.insert(process.argv.begin(),
                        {"/bin/sh", "-c", R"(setsid /bin/sh -c "$0" sh "$@" & wait $!)",
                         std::string(embedded_file("src/container/dockerfile_guard.sh")), pipe});
  }
  const std::uintmax_t start = fs::file_size(log.path());
  const ProcessResult result = log.run(process);
  if (!result.ok()) throw Error(format("{} does not build", path_), last_words(result.out));

  // `podman history` leaves out those without a layer, and those of earlier stages.
  std::vector<std::string> ids;
  for (const std::string& line : split_lines(read_file(log.path()).substr(start))) {
    std::string_view id = line;
    if (engine.is_podman() && consume(id, "--> ") && id.size() >= 11 &&
        id.find_first_not_of("0123456789abcdef") == std::string_view::npos)
      ids.emplace_back(id);
  }
  return ids;
}

}  // namespace kw
