// One run of a command in a container, which ends when this process does, even of SIGKILL.
//
// The container sees its session's folder as /.kernelwheel. The command and its variables are in a
// file there, so that the engine never learns them, and cannot write them into an image.
#pragma once

#include <string>
#include <vector>

#include "container/container_engine.h"
#include "model/config/container_settings.h"

namespace kw {

constexpr const char* session_inside = "/.kernelwheel";

struct ContainerRun {
  ContainerImage image;
  std::vector<std::string> argv;
  // On top of the image's own.
  Variables variables;
  std::vector<Mount> mounts;
  // More for the engine's `run`.
  std::vector<std::string> options;
  // Runs it as root, and keeps the container for commit(). Otherwise it runs as the caller.
  bool makes_layer = false;
};

class Container {
 public:
  // Makes a session's folder in `sessions`, after clearing away those of runs that were killed.
  Container(const ContainerEngine& engine, const fs::path& sessions);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container();

  // Its `bin` comes first on the container's PATH.
  const fs::path& folder() const { return folder_; }
  // Gives the container a file that is removed when it ends. Returns the path inside.
  fs::path hand_over(const std::string& name, std::string_view bytes) const;

  // Throws if the command could not be started. The result is as Log::run() gives it.
  ProcessResult run(const ContainerRun& request, const Log& log);
  void commit(const std::string& tag) const;

  // Removes the containers and folders of runs that were killed.
  static void sweep(const ContainerEngine& engine, const fs::path& sessions);

 private:
  const ContainerEngine& engine_;
  std::optional<FileLock> lock_;
  fs::path folder_;
  bool may_exist_ = false;
};

}  // namespace kw
