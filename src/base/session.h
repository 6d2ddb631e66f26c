// All the processes of a session. A process group would not do: ninja gives each compiler its own.
#pragma once

#include <sys/types.h>

#include <set>

namespace kw {

class Session {
 public:
  explicit Session(pid_t leader) : leader_(leader) {}

  void stop();
  void resume();
  void end();

 private:
  pid_t leader_;
  // By their ids, since one may have left the session just as it was stopped.
  std::set<pid_t> stopped_;
};

}  // namespace kw
