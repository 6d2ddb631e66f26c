// The settings for what is done to a wheel once the backend has made it.
#pragma once

#include <string>
#include <vector>

namespace kw {

// The keys' own help, in wheel_settings.cpp, says what each means.
struct WheelSettings {
  // What a build leaves to `kernelwheel test`.
  enum class Deferred { none, command, all };

  std::vector<std::string> add_requires;
  bool pin_torch = false;
  bool strip = false;
  bool compress_kernels = false;
  bool share = true;
  Deferred deferred_tests = Deferred::none;
};

}  // namespace kw
