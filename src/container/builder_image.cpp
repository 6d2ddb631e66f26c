#include "container/builder_image.h"

#include "base/embedded.h"
#include "base/error.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/url.h"
#include "container/container_variables.h"
#include "container/dockerfile.h"
#include "container/layer_store.h"
#include "model/plan/image_table.h"
#include "model/plan/placeholders.h"

namespace kw {
namespace {

constexpr const char* repository = "localhost/kernelwheel-builder";
// A shorter one would be found in most programs by chance.
constexpr std::size_t shortest_sought_secret = 6;

struct LayerStep {
  // For people: "installing git", and the start of its tag.
  std::string doing;
  std::string label;
  std::vector<std::string> argv;
  Variables variables;
};

std::string script(const std::string& name) {
  return std::string(embedded_file(format("src/container/container_{}.sh", name)));
}

std::vector<LayerStep> steps_of(const Cell& cell) {
  const ContainerSettings& settings = cell.settings.container;
  const Placeholders values = placeholders_of(cell);
  std::vector<LayerStep> steps;
  if (!settings.packages.empty()) {
    std::vector<std::string> names = settings.packages;
    for (std::string& name : names) name = fill_in(name, values);
    steps.push_back({"installing " + join(names, ", "), "packages", names});
    steps[0].argv.insert(steps[0].argv.begin(), {"/bin/sh", "-c", script("packages"), "sh"});
  }
  const std::string label =
      format("{}{}-{}", cell.toolkit.label(), cell.torch ? format("-torch{}", *cell.torch) : "",
             cpu_arch_name(cell.cpu));
  for (const std::string& typed : settings.setup) {
    const std::string command = fill_in_command(typed, values);
    steps.push_back({format("running `{}`", hide_secrets(split(command, '\n')[0])),
                     label,
                     {"/bin/sh", "-ec", command},
                     image_variables(cell)});
  }
  return steps;
}

std::string describe_step(const LayerStep& step, const Cell& cell) {
  Variables mirrors = mirror_variables(cell);
  std::string text = script("layer") + format_command(step.argv);
  if (step.label == "packages")
    return text + hide_credentials(mirrors.get("YUM_MIRROR").value_or(""));
  for (const Variables& kind : {step.variables, mirrors, named_variables(cell.settings)})
    text += describe_without_secrets(kind);
  return text;
}

std::string tag_of(const std::string& label, const std::string& inputs) {
  return format("{}:{}-{}", repository, label, sha256(inputs).hex().substr(0, 24));
}

std::string secrets_file(const Variables& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    for (const std::string& secret : secrets_in(name, value)) {
      // Every file of keys has the same first and last line.
      if (secret.size() >= shortest_sought_secret && !secret.starts_with("-----"))
        text += secret + "\n";
    }
  }
  return text;
}

class Builder {
 public:
  explicit Builder(const BuilderRequest& request)
      : request_(request), engine_(request.engine), store_(request.engine, request.folder) {}

  ContainerImage prepare() {
    const Cell& cell = request_.cell;
    ContainerImage image = cell.settings.container.dockerfile.empty() ? base() : from_dockerfile();
    require_usable(image);

    const std::vector<LayerStep> steps = steps_of(cell);
    std::vector<std::string> tags;
    for (const LayerStep& step : steps) {
      const std::string below = tags.empty() ? image.digest : tags.back();
      tags.push_back(tag_of(step.label, below + describe_step(step, cell)));
    }
    std::size_t done = steps.size();
    for (; done > 0; --done) {
      const auto found = store_.find(tags[done - 1], request_.log);
      if (!found) continue;
      image = *found;
      break;
    }
    for (; done < steps.size(); ++done) image = add_layer(image, steps[done], tags[done]);
    if (!steps.empty()) store_.keep(image, tags, request_.log);
    return image;
  }

 private:
  ContainerImage base() const {
    const std::string name = base_image_of(request_.cell).value();
    if (auto image = engine_.inspect(name)) return *image;
    request_.say("pulling " + name);
    return engine_.pull(name, request_.cell.cpu, request_.log);
  }

  ContainerImage from_dockerfile() const {
    const Dockerfile file(request_.cell);
    const std::string tag = tag_of("file", file.describe());
    const auto before = store_.find(tag, request_.log);
    std::vector<std::string> options;
    if (request_.afresh) options.emplace_back("--no-cache");
    // BuildKit does not look in a loaded image by itself.
    if (before && !engine_.is_podman()) options.push_back("--cache-from=" + tag);
    if (!before) request_.say(format("building {}", file.path()));
    std::vector<std::string> images = file.build(engine_, tag, options, request_.log);
    const auto image = engine_.inspect(tag);
    if (!image) throw Error(format("{} left no image", file.path()));
    if (before && before->digest != image->digest)
      request_.say(format("built {} again, as its base or its files changed", file.path()));
    std::erase_if(images, [&](const std::string& id) { return image->id.starts_with(id); });
    images.push_back(tag);
    store_.keep(*image, images, request_.log);
    return *image;
  }

  void require_usable(const ContainerImage& image) const {
    const Cell& cell = request_.cell;
    if (image.cpu == cell.cpu) return;
    if (image.cpu == own_cpu_arch()) {
      request_.say(format("cross-compiling, as the image is {}", cpu_arch_name(image.cpu)));
      return;
    }
    throw Error(format("the image is {}, but the cell is {}", cpu_arch_name(image.cpu),
                       cpu_arch_name(cell.cpu)),
                {}, "name an image for each CPU, with {cpu-arch} or in an override");
  }

  ContainerImage add_layer(const ContainerImage& below, const LayerStep& step,
                           const std::string& tag) const {
    request_.say("new layer, " + step.doing);
    request_.log.note("== " + step.doing);
    Container container(engine_, request_.sessions);
    ContainerRun run{.image = below, .argv = step.argv, .variables = step.variables};
    run.makes_layer = true;
    run.argv.insert(run.argv.begin(), {"/bin/sh", container.hand_over("layer", script("layer"))});
    pass_variables(request_.cell, container, run);
    container.hand_over("secrets", secrets_file(run.variables));

    const ProcessResult result = container.run(run, request_.log);
    if (!result.ok()) {
      throw Error(format("{} ended with {}", step.doing, result.exit_code), last_words(result.out));
    }
    const auto leaks = split_lines(try_read_file(container.folder() / "leaks").value_or(""));
    if (!leaks.empty()) {
      throw Error(format("{} would leave a secret in the image", step.doing),
                  format("a password or token that it was given is in {}", join(leaks, ", ")),
                  "remove the file at the end of the same command");
    }
    container.commit(tag);
    return engine_.inspect(tag).value();
  }

  const BuilderRequest& request_;
  const ContainerEngine& engine_;
  const LayerStore store_;
};

}  // namespace

void require_base_image(const Cell& cell) {
  if (!cell.settings.container.dockerfile.empty()) {
    const Dockerfile checked(cell);
  } else if (!base_image_of(cell)) {
    throw Error::usage(format("there is no default image for {} on {}", cell.toolkit.title(),
                              cpu_arch_name(cell.cpu)),
                       {}, "name one in container-image, or a Dockerfile in container-file");
  }
}

std::string describe_builder(const Cell& cell) {
  std::string text = cpu_arch_name(cell.cpu) + (cell.settings.container.dockerfile.empty()
                                                    ? base_image_of(cell).value()
                                                    : Dockerfile(cell).describe());
  for (const LayerStep& step : steps_of(cell)) text += describe_step(step, cell);
  return text;
}

ContainerImage prepare_builder(const BuilderRequest& request) {
  const FileLock lock = FileLock::acquire(request.folder / "prepare.lock");
  return Builder(request).prepare();
}

void remove_builders(const ContainerEngine& engine) {
  const std::string failure = "the dependency images cannot be removed";
  std::vector<std::string> tags =
      split_list(engine.ask({"images", "--format={{.Repository}}:{{.Tag}}"}, failure));
  std::erase_if(tags, [](auto& tag) { return !tag.starts_with(format("{}:", repository)); });
  if (tags.empty()) return;
  // Not by force, which would end the containers of another cache folder's runs.
  tags.insert(tags.begin(), "rmi");
  engine.ask(tags, failure);
}

}  // namespace kw
