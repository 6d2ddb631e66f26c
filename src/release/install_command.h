// The commands that install a released wheel, and the torch that it needs. `select` and the page
// both print these.
#pragma once

#include <string>
#include <vector>

#include "release/released_wheel.h"

namespace kw {

enum class Installer { pip, uv };

using Words = std::vector<std::string>;

// What follows `pip install` or `uv pip install`. `index_url` is that of the index's root.
Words wheel_arguments(const ReleasedWheel& wheel, Installer installer,
                      const std::string& index_url);

struct TorchInstall {
  // Empty if the wheel needs no particular torch, or none that data/torch.toml knows the source of.
  Words arguments;
  // Those that this torch is built for; empty if that is not known.
  std::vector<PythonVersion> pythons;
};

TorchInstall torch_for(const ReleasedWheel& wheel, CpuArch cpu);

}  // namespace kw
