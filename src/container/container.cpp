#include "container/container.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

void remove_container(const ContainerEngine& engine, const fs::path& session) {
  std::vector<std::string> arguments = {"rm", "--force", "--volumes", session.filename()};
  run_process(engine.command(arguments));
}

// umask(2) can only read it by setting it, which other threads would see.
std::string own_umask() {
  for (const std::string& line : split_lines(try_read_file("/proc/self/status").value_or(""))) {
    if (std::string_view mask = line; consume(mask, "Umask:")) return std::string(trim(mask));
  }
  return "022";
}

std::string command_file(const ContainerRun& request) {
  std::string text = format("umask {}\n", request.makes_layer ? "022" : own_umask());
  for (const auto& [name, value] : request.variables)
    text += format("export {}={}\n", name, shell_quote(value));
  return text + format("export PATH={}/bin:\"$PATH\"\nset -- {}\n", session_inside,
                       format_command(request.argv));
}

// Two mounts would also keep uv from making hard links between them.
std::vector<Mount> without_repeats(std::vector<Mount> mounts) {
  std::ranges::stable_sort(mounts, [](const Mount& a, const Mount& b) {
    return std::tie(a.target, b.writable) < std::tie(b.target, a.writable);
  });
  std::vector<Mount> kept;
  for (const Mount& mount : mounts) {
    const auto outer = std::find_if(kept.rbegin(), kept.rend(), [&](const Mount& other) {
      return is_within(mount.target, other.target);
    });
    if (outer != kept.rend()) {
      if (outer->target == mount.target) continue;
      const fs::path seen = outer->source / mount.target.lexically_relative(outer->target);
      std::error_code missing;
      const bool is_link = fs::is_symlink(seen, missing);
      if (outer->writable == mount.writable &&
          (is_link || fs::equivalent(seen, mount.source, missing)))
        continue;
    }
    kept.push_back(mount);
  }
  return kept;
}

std::string mount_option(const Mount& mount) {
  const std::string paths = mount.source.native() + mount.target.native();
  if (paths.find_first_of(",\"\n") == std::string::npos) {
    return format("--mount=type=bind,source={},target={}{}", mount.source, mount.target,
                  mount.writable ? "" : ",readonly");
  }
  if (contains(paths, ":")) {
    throw Error(format("{} cannot be mounted in a container", mount.source),
                "the engines take no path that holds both a colon and a comma", "rename it");
  }
  return format("--volume={}:{}:{}", mount.source, mount.target, mount.writable ? "rw" : "ro");
}

std::vector<std::string> user_options(const ContainerEngine& engine, bool as_root) {
  std::vector<std::string> options;
  if (engine.remaps_users()) options.emplace_back("--userns=host");
  if (as_root || engine.is_rootless()) {
    options.emplace_back("--user=0:0");
    return options;
  }
  options.push_back(format("--user={}:{}", geteuid(), getegid()));
  std::vector<gid_t> groups(static_cast<std::size_t>(std::max(getgroups(0, nullptr), 0)));
  if (getgroups(static_cast<int>(groups.size()), groups.data()) < 0) groups.clear();
  for (const gid_t group : groups) options.push_back(format("--group-add={}", group));
  return options;
}

// Each engine would add the proxies that it knows of, and commit their passwords.
std::vector<std::string> no_proxy_options(const ContainerEngine& engine,
                                          const ContainerRun& request) {
  if (engine.is_podman()) return {"--http-proxy=false"};
  std::vector<std::string> options;
  if (!request.makes_layer) return options;
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "ALL_PROXY"})
    options.insert(options.end(), {format("--env={}=", name), format("--env={}=", to_lower(name))});
  return options;
}

}  // namespace

void Container::sweep(const ContainerEngine& engine, const fs::path& sessions) {
  for (const fs::path& lock : list_folder(sessions / engine.name())) {
    if (lock.extension() != ".lock") continue;
    const auto held = FileLock::try_acquire(lock);
    const fs::path folder = fs::path(lock).replace_extension();
    // Without a folder, its run has only just made the lock.
    if (!held || !is_folder(folder)) continue;
    remove_container(engine, folder);
    remove_tree(folder);
    remove_tree(lock);
  }
}

Container::Container(const ContainerEngine& engine, const fs::path& sessions) : engine_(engine) {
  sweep(engine, sessions);
  std::random_device random;
  folder_ = sessions / engine.name() / format("kernelwheel-{:08x}{:08x}", random(), random());
  lock_ = FileLock::acquire(folder_.native() + ".lock");
  if (mkdir(folder_.c_str(), 0700) != 0 || mkfifo((folder_ / "lifeline").c_str(), 0600) != 0)
    throw Error::system(format("cannot make {}", folder_), errno);
}

Container::~Container() {
  try {
    if (may_exist_) remove_container(engine_, folder_);
    remove_tree(folder_);
    remove_tree(lock_->file().path());
  } catch (const std::exception&) {
    lock_.reset();  // The next run's sweep tries again.
  }
}

fs::path Container::hand_over(const std::string& name, std::string_view bytes) const {
  write_file(folder_ / "private" / name, bytes, 0600);
  return fs::path(session_inside) / "private" / name;
}

ProcessResult Container::run(const ContainerRun& request, const Log& log) {
  hand_over("command", command_file(request));
  write_file(folder_ / "entry", embedded_file("src/container/container_entry.sh"));

  // The machine's name says whose compile slots to share. SELinux would hide the mounts.
  std::vector<std::string> arguments = {"run",
                                        format("--name={}", folder_.filename()),
                                        "--pull=never",
                                        "--log-driver=none",
                                        "--uts=host",
                                        "--security-opt=label=disable",
                                        "--entrypoint=/bin/sh"};
  const auto add = [&](const std::vector<std::string>& more) {
    arguments.insert(arguments.end(), more.begin(), more.end());
  };
  if (!request.makes_layer) add({"--rm"});
  add(engine_.host_options());
  // A network that the user names replaces this machine's; the engines take only one.
  if (std::ranges::any_of(request.options, [](auto& word) { return word.starts_with("--net"); }))
    std::erase(arguments, "--network=host");
  add(user_options(engine_, request.makes_layer));
  add(no_proxy_options(engine_, request));
  std::vector<Mount> mounts = request.mounts;
  mounts.push_back({folder_, session_inside, true});
  for (const Mount& mount : without_repeats(mounts)) add({mount_option(mount)});
  add(request.options);
  add({request.image.id, format("{}/entry", session_inside)});

  const File lifeline = File::open(folder_ / "lifeline", O_RDWR);
  may_exist_ = true;
  Process process = engine_.command(arguments);
  process.on_pause = [&](bool is_paused) {
    Process order = engine_.command({is_paused ? "pause" : "unpause", folder_.filename()});
    order.timeout = 60;
    run_process(order);
  };
  ProcessResult result = log.run(process);
  may_exist_ = request.makes_layer || !result.ok();
  if (is_file(folder_ / "started")) return result;
  const bool is_foreign = request.image.cpu != own_cpu_arch();
  throw Error(format("{} could not start the container", engine_.name()), last_words(result.out),
              is_foreign ? format("an {} image needs qemu-user-static and binfmt_misc here; or "
                                  "cross-compile, with --container none",
                                  cpu_arch_name(request.image.cpu))
                         : "the engine must run on this machine, and the image needs /bin/sh");
}

void Container::commit(const std::string& tag) const {
  engine_.ask({"commit", folder_.filename(), tag}, "the layer cannot be committed");
}

}  // namespace kw
