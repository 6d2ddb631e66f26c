#include "container/container_engine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr double patience = 120;

std::string limit_option(const char* name, decltype(RLIMIT_NOFILE) resource, const char* bound) {
  rlimit limit{};
  getrlimit(resource, &limit);
  const rlim_t most = parse_number(trim(try_read_file(bound).value_or(""))).value_or(32768);
  return format("--ulimit={}={}:{}", name, std::min(limit.rlim_cur, most),
                std::min(limit.rlim_max, most));
}

}  // namespace

std::string platform_option(CpuArch cpu) {
  return cpu == CpuArch::x86_64 ? "--platform=linux/amd64" : "--platform=linux/arm64";
}

ContainerEngine::ContainerEngine(const std::string& name) {
  const auto program = find_program(name);
  if (!program) throw Error(format("{} is not on PATH", name));
  program_ = *program;
  const std::string failure = format("{} does not answer", name);
  is_podman_ = name == "podman" || contains(to_lower(ask({"--version"}, failure)), "podman");
  if (is_podman_) {
    is_rootless_ = geteuid() != 0;
    return;
  }
  // `info` can succeed without a daemon; `version` cannot.
  ask({"version", "--format={{.Server.Version}}"}, failure);
  const std::string security = ask({"info", "--format={{.SecurityOptions}}"}, failure);
  is_rootless_ = contains(security, "name=rootless");
  remaps_users_ = contains(security, "name=userns");
}

ContainerEngine ContainerEngine::find(const std::string& wanted) {
  std::vector<std::string> faults;
  for (const char* name : {"podman", "docker"}) {
    if (wanted != "auto" && wanted != name) continue;
    try {
      return ContainerEngine(name);
    } catch (const Error& error) {
      faults.push_back(error.summary());
    }
  }
  throw Error("there is no container engine to build in", join(faults, "; "),
              format("install or start {}, or build on this machine with --container none",
                     wanted == "auto" ? "podman or docker" : wanted));
}

Process ContainerEngine::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), program_);
  return {.argv = std::move(arguments)};
}

std::string ContainerEngine::ask(const std::vector<std::string>& arguments,
                                 const std::string& failure) const {
  Process process = command(arguments);
  // Only questions are sure to be quick.
  if (arguments[0] == "version" || arguments[0] == "info") process.timeout = patience;
  const ProcessResult result = run_process(process);
  if (!result.ok()) throw Error(failure, last_words(result.err));
  return result.out;
}

std::optional<ContainerImage> ContainerEngine::inspect(const std::string& image) const {
  const ProcessResult result = run_process(
      command({"image", "inspect",
               "--format={{.Id}}\n{{.Architecture}}\n{{range .RootFS.Layers}}{{.}} {{end}}\n"
               "{{range .Config.Env}}{{.}}\n{{end}}",
               image}));
  if (!result.ok()) {
    const std::string said = to_lower(result.err);
    if (contains(said, "no such") || contains(said, "not known")) return std::nullopt;
    throw Error(format("{} cannot look up the image {}", name(), image), last_words(result.err));
  }
  const std::vector<std::string> lines = split_any(result.out, "\n");
  const auto cpu = lines.size() < 3 ? std::nullopt : try_parse_cpu_arch(lines[1]);
  if (!cpu) {
    throw Error(format("the image {} cannot be built in", image),
                "it is empty, or not for x86_64 or aarch64", "name another in container-image");
  }
  ContainerImage found{.id = lines[0], .cpu = *cpu};
  found.digest = sha256(join(std::span(lines).subspan(1), "\n")).hex();
  for (std::size_t i = 3; i < lines.size(); ++i) found.variables.push_back(split(lines[i], '=')[0]);
  return found;
}

ContainerImage ContainerEngine::pull(const std::string& image, CpuArch cpu, const Log& log) const {
  ProcessResult result = log.run(command({"pull", platform_option(cpu), image}));
  // It may be an image to cross-compile in.
  if (!result.ok() && cpu != own_cpu_arch()) result = log.run(command({"pull", image}));
  if (auto pulled = result.ok() ? inspect(image) : std::nullopt) return *pulled;
  throw Error(format("{} has no image {}, and cannot pull it", name(), image),
              last_words(result.out),
              format("check the name and `{} login`, or name another in container-image", name()));
}

std::vector<std::string> ContainerEngine::host_options() const {
  // Proxies, mirrors and the team's cache may listen on this machine's loopback.
  std::vector<std::string> options = {"--network=host"};
  // podman's own defaults are above what a process may ask for on some machines.
  if (is_podman_) {
    options.insert(options.end(),
                   {limit_option("nofile", RLIMIT_NOFILE, "/proc/sys/fs/nr_open"),
                    limit_option("nproc", RLIMIT_NPROC, "/proc/sys/kernel/pid_max")});
  }
  return options;
}

}  // namespace kw
