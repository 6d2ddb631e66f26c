#include <algorithm>

#include "model/config/key_tables.h"
#include "model/plan/placeholders.h"

namespace kw {
namespace {

void set_engine(Settings& settings, const Value& value) {
  std::string name = to_lower(trim(value.string()));
  if (name == "true") name = "auto";
  if (name == "false") name = "none";
  if (name != "podman" && name != "docker" && name != "auto" && name != "none") {
    throw Error(format("\"{}\" is not a container engine", value.text), {},
                "use podman, docker, auto or none; an image goes in container-image");
  }
  settings.container.engine = name;
}

void set_image(Settings& settings, const Value& value) {
  const std::string image(trim(value.string()));
  require_known_placeholders(image);
  if (image.starts_with('-') || image.find_first_of(" \t\n") != std::string::npos) {
    throw Error(format("\"{}\" is not the name of an image", image), {},
                "write it like docker.io/pytorch/manylinux2_28-builder:cuda{toolkit-version}");
  }
  settings.container.image = image;
}

void set_packages(Settings& settings, const Value& value) {
  settings.container.packages = value.words();
  for (const std::string& name : settings.container.packages) {
    require_known_placeholders(name);
    if (!name.starts_with('-')) continue;
    throw Error(format("\"{}\" is not the name of a package", name), {},
                "to give the package manager options, run it in container-setup");
  }
}

// The message leaves out what follows a `=`, as that may be a secret.
void set_variables(Settings& settings, const Value& value) {
  settings.container.variables = value.words();
  for (const std::string& name : settings.container.variables) {
    if (!contains(name, "=") && !contains(name, "$")) continue;
    throw Error(format("`container-variables` takes bare names, as in {}",
                       replace_all(split(name, '=')[0], "$", "")),
                {}, "it passes a variable of yours in; `environment` gives one a value");
  }
}

Mount parse_mount(const std::string& text) {
  std::vector<std::string> parts = split(text, ':');
  const bool writable = parts.size() > 1 && parts.back() == "rw";
  if (writable || (parts.size() > 1 && parts.back() == "ro")) parts.pop_back();
  if (parts.size() > 2 || parts[0].empty() || (parts.size() == 2 && !parts[1].starts_with('/'))) {
    throw Error(format("\"{}\" is not a mount", text), {},
                "write PATH, or PATH:/INSIDE, and add :rw to let the build write there");
  }
  return {parts[0], parts.size() == 2 ? parts[1] : "", writable};
}

void set_mounts(Settings& settings, const Value& value) {
  settings.container.mounts.clear();
  std::ranges::transform(value.strings(), std::back_inserter(settings.container.mounts),
                         parse_mount);
}

void set_options(Settings& settings, const Value& value) {
  settings.container.options.clear();
  for (std::string option : value.strings()) {
    if (!option.starts_with('-') || contains(option, " -")) {
      throw Error(format("\"{}\" is not one option of the engine", option), {},
                  R"(write one an item, like ["--gpus=all", "--shm-size=2g"])");
    }
    // "--gpus all", as it is typed in a shell.
    const std::size_t end = option.find_first_of(" =");
    if (end != std::string::npos) option = option.substr(0, end) + "=" + option.substr(end + 1);
    settings.container.options.push_back(option);
  }
}

}  // namespace

std::vector<Key> container_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using C = ContainerSettings;
  constexpr auto own = &Settings::container;
  return {
      {"container", cell, text,
       "Build in a container: podman, docker, auto or none. Default: auto if an image is named",
       set_engine},
      {"container-image", cell, text,
       "The image to start from. Default: PyTorch's builder for the cell's CPU and toolkit",
       set_image},
      {"container-packages", cell, list, "System packages to add to the image", set_packages},
      {"container-setup", cell, items, "Shell commands that add to the image, as root",
       set_strings<own, &C::setup>},
      {"container-variables", cell, list, "Names or globs of variables to pass into the container",
       set_variables},
      {"container-mounts", cell, items, "More for the container to see: PATH[:INSIDE][:rw]",
       set_mounts},
      {"container-options", cell, items,
       "Further options of the engine's run command, such as --gpus=all", set_options},

      {"container-file", run, folder, "A Dockerfile, or its folder, that makes the image",
       set_text<own, &C::dockerfile>},
      {"reset-builder", run, off_by_default,
       "First remove the dependency images, their cached layers and their environments",
       set_switch<own, &C::reset>},
  };
}

}  // namespace kw
