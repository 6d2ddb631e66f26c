#include "base/overlay_mount.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace kw {

OverlayMount::OverlayMount(const fs::path& original, const fs::path& changes, fs::path place,
                           bool is_exact)
    : place_(std::move(place)) {
  const std::string failure = format("cannot mount {}", place_);
  if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0)
    throw Error::system(failure, errno);
  for (const fs::path& folder : {changes / "upper", changes / "work", place_}) make_folders(folder);
  // By descriptors, as the options have no room for a comma in a name.
  const File lower = File::open(original, O_PATH);
  const File rest = File::open(changes, O_PATH);
  const auto mount_with = [&](const char* more) {
    // Without `volatile`, unmounting would write out the whole disk's cache.
    const std::string options =
        format("lowerdir={0}{1},upperdir={0}{2}/upper,workdir={0}{2}/work,volatile,{3}",
               "/proc/self/fd/", lower.descriptor(), rest.descriptor(), more);
    return mount("overlay", place_.c_str(), "overlay", 0, options.c_str()) == 0;
  };
  if (!mount_with("redirect_dir=on") && (is_exact || !mount_with("userxattr")))
    throw Error::system(failure, errno);
}

OverlayMount::~OverlayMount() {
  umount2(place_.c_str(), MNT_DETACH);
}

void enter_user_namespace() {
  const std::string user = format("{0} {0} 1", geteuid());
  const std::string group = format("{0} {0} 1", getegid());
  // A thread that has been joined still counts for a moment.
  for (int attempt = 0; unshare(CLONE_NEWUSER) != 0; ++attempt) {
    if (errno != EINVAL || attempt == 100)
      throw Error::system("cannot make a user namespace", errno);
    usleep(1000);
  }
  File::open("/proc/self/setgroups", O_WRONLY).write("deny");
  File::open("/proc/self/uid_map", O_WRONLY).write(user);
  File::open("/proc/self/gid_map", O_WRONLY).write(group);
}

}  // namespace kw
