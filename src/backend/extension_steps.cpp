#include "backend/extension_steps.h"

#include <algorithm>

#include "backend/project_files.h"
#include "backend/sources.h"
#include "backend/translation.h"
#include "base/text.h"
#include "model/flags.h"
#include "model/provider.h"

namespace kw {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words prefixed(const std::string& prefix, Words words) {
  for (std::string& word : words) word.insert(0, prefix);
  return words;
}

// The defaults give way where the project sets the same thing, as nvcc takes no option twice.
Words with_defaults(Words defaults, const Words& own) {
  const auto topic = [](const std::string& flag) -> std::string {
    if (flag.starts_with("-O")) return "-O";
    if (flag.starts_with("-std") || flag.starts_with("--std"))
      return contains(flag, "stdlib") ? "" : "-std";
    if (flag.ends_with("gpu-rdc")) return "gpu-rdc";
    return flag.starts_with("--gpu-max-threads") ? "threads" : "";
  };
  std::erase_if(defaults, [&](const std::string& flag) {
    return !topic(flag).empty() && std::ranges::count(own, topic(flag), topic) > 0;
  });
  return defaults + own;
}

class ExtensionPlanner {
 public:
  ExtensionPlanner(StepContext& context, const Extension& extension)
      : context_(context),
        job_(context.job),
        target_(context.target),
        extension_(extension),
        own_(extension.options_for(target_.circumstances())),
        found_(find_sources(job_.project, extension, own_)),
        sources_(sources_for(found_.sources, target_.circumstances().vendor)),
        has_device_code_(std::ranges::any_of(sources_, is_device_source)),
        uses_toolkit_(target_.toolkit &&
                      (has_device_code_ || !extension.is_built_for(Vendor::cpu))),
        defaults_(
            extension.defaults_for({uses_toolkit_ ? target_.circumstances().vendor : Vendor::cpu,
                                    target_.circumstances().torch})) {}

  std::optional<ExtensionSteps> plan() {
    explain_left_out_sources();
    if (sources_.empty()) return std::nullopt;
    binding_ = context_.bindings.parts_of(extension_);
    root_ = needs_translation()
                ? translate_sources(job_, target_, context_.folder, extension_, found_.files)
                : job_.project;
    if (uses_toolkit_) recipe_ = device_recipe();
    for (const fs::path& source : sources_) add_compile(source);
    add_link();
    return ExtensionSteps{binding_.file, steps_, found_.files};
  }

 private:
  void explain_left_out_sources() const {
    const std::string vendor = target_.toolkit ? target_.toolkit->toolkit.title() : "the CPU";
    if (target_.toolkit && !has_device_code_ && extension_.vendors.empty() &&
        std::ranges::any_of(found_.sources, is_device_source)) {
      throw Error::usage(format("{} has no device source for {}", extension_.name, vendor),
                         "its .hip and .mu files are for their own vendors",
                         "choose another toolkit, or list the extension's vendors in `vendor`");
    }
    if (sources_.empty()) {
      tell_builder(format("{} is left out: it has no source for {}", extension_.name, vendor));
      return;
    }
    for (const fs::path& file : found_.sources) {
      if (is_vendor_specific(file) || std::ranges::count(sources_, file) > 0) continue;
      tell_builder(
          format("{} is left out: {}", file,
                 target_.toolkit ? "it has a version for " + vendor : "there is no toolkit"));
    }
  }

  bool needs_translation() const {
    if (!uses_toolkit_ || !extension_.translate || target_.vendor().names().translator.empty())
      return false;
    // torch's ROCm builds have no CUDA headers, so even host code needs it.
    return (extension_.uses_torch() && target_.vendor().names().source_suffix == ".hip") ||
           std::ranges::count(sources_, SourceLanguage::cuda, source_language) > 0;
  }

  Words variable(const char* name, const char* otherwise = "") const {
    return split_flags(job_.variables.get(name).value_or(otherwise));
  }

  static Words flags_of(const ExtensionOptions& options, const std::string& compiler) {
    const auto found = options.flags.find(compiler);
    return found == options.flags.end() ? Words() : found->second;
  }

  // "{toolkit}/lib", and "{numpy}/_core/include" for an installed package.
  fs::path outside_folder(const std::string& text) const {
    const std::size_t close = text.find('}');
    if (!text.starts_with('{') || close == std::string::npos)
      return absolute_path(job_.project / text);
    const std::string name = text.substr(1, close - 1);
    const std::string rest = text.substr(close + 1);
    if (name == "toolkit" && target_.toolkit) return target_.toolkit->root.native() + rest;
    for (const fs::path& site : target_.python.import_path) {
      if (name != "toolkit" && is_folder(site / name)) return (site / name).native() + rest;
    }
    throw Error(format("{}: there is no {{{}}}", extension_.origin, name),
                "it is neither the toolkit nor an installed package's folder",
                "add the package to build-system.requires, or move the folder into a `when` table");
  }

  Words preprocessor_flags(bool with_toolkit) const {
    Words flags = prefixed("-D", defaults_.defines + own_.defines);
    for (const fs::path& folder : found_.include_dirs) {
      // A copy has only the folders with a file that is included.
      if (is_folder(context_.folder.path() / root_ / folder))
        flags.push_back(format("-I{}", tidy_path(root_ / folder)));
    }
    for (const std::string& folder : own_.include_dirs) {
      const std::string flag = format("-I{}", outside_folder(folder));
      if (std::ranges::count(flags, flag) == 0) flags.push_back(flag);
    }
    flags = flags + binding_.compile_flags;
    if (!with_toolkit) return flags;
    const fs::path& root = target_.toolkit->root;
    std::vector<fs::path> folders = {root / "include", root / "hip/include"};
    for (const fs::path& target : list_folder(root / "targets")) {
      if (!is_file(root / "include/cuda_runtime.h")) folders.push_back(target / "include");
    }
    for (const fs::path& folder : folders) {
      // Naming the system's own folder would break #include_next.
      if (is_folder(folder) && fs::canonical(folder) != "/usr/include")
        flags = flags + Words{"-isystem", folder};
    }
    return flags;
  }

  Words standard() const {
    return {"-std=" + (own_.standard.empty() ? defaults_.standard : own_.standard)};
  }

  DeviceRecipe device_recipe() {
    const GpuVendor& vendor = target_.vendor();
    const std::string compiler = vendor.names().compiler;
    const Words own = flags_of(own_, "device") + flags_of(own_, compiler);
    Words language = standard();
    if (compiler == "nvcc") language[0] = replace_all(language[0], "gnu++", "c++");
    DeviceRequest request{.toolkit = *target_.toolkit,
                          .flags = preprocessor_flags(compiler != "nvcc") +
                                   with_defaults(language + flags_of(defaults_, compiler), own),
                          .beside_torch = extension_.uses_torch(),
                          .variables = job_.variables};
    if (vendor.names_archs(own)) {
      tell_builder(
          format("{} is compiled for the architectures in its own flags", extension_.name));
    } else if (has_device_code_) {
      if (!context_.archs) context_.archs = choose_archs(target_);
      request.archs = *context_.archs;
    }
    return vendor.recipe(request);
  }

  Words host_command(bool is_c) const {
    const char* key = is_c ? "c" : "cxx";
    return (is_c ? variable("CC", "cc") : variable("CXX", "c++")) +
           preprocessor_flags(uses_toolkit_) +
           with_defaults(
               (is_c ? Words() : standard()) + flags_of(defaults_, key),
               flags_of(own_, key) + variable("CPPFLAGS") + variable(is_c ? "CFLAGS" : "CXXFLAGS"));
  }

  void add_compile(const fs::path& source) {
    const fs::path input = tidy_path(root_ / source);
    std::string stem =
        fs::path("objects") / extension_.name / replace_all(source.native(), "../", "_up/");
    // hipcc passes its output's name through a shell.
    for (const char c : std::string_view("%$`\"\\"))
      stem = replace_all(stem, {&c, 1}, format("%{:02x}", +c));
    const std::string object = stem + ".o";
    BuildStep step{
        BuildStep::Kind::compile, format("compile {}", source), object, {input, toolchain_stamp}};
    if (is_device_source(source)) {
      step.command = recipe_.command + recipe_.arch_flags;
      device_objects_.push_back(object);
      for (const Words& pass : recipe_.unlisted_passes) {
        const std::string arch = split(pass[0], '=').back();
        const std::string stamp = format("{}.{}", stem, replace_all(arch, ":", "_"));
        steps_.push_back({BuildStep::Kind::scan,
                          format("scan {} for {}", source, arch),
                          stamp,
                          {input, toolchain_stamp},
                          recipe_.command + pass +
                              Words{"-w", "-E", "-MD", "-MF", stamp + ".d", "-MT", "scan", input,
                                    "-o", "/dev/null"}});
        step.inputs.emplace_back(stamp);
      }
    } else {
      step.command = host_command(source_language(source) == SourceLanguage::c);
    }
    step.command = step.command + Words{"-MD", "-MF", object + ".d", "-c", input, "-o", object};
    steps_.push_back(std::move(step));
    objects_.push_back(object);
  }

  Words run_path_flags() const {
    std::vector<fs::path> folders = binding_.run_folders;
    for (const std::string& flag : recipe_.link_flags) {
      std::string_view soname = flag;
      if (!consume(soname, "-l:")) continue;
      for (const Provider* provider : providers_of(std::string(soname)))
        folders.insert(folders.end(), provider->folders.begin(), provider->folders.end());
    }
    for (const std::string& folder : own_.library_dirs) {
      if (folder.starts_with('{') && !folder.starts_with("{toolkit}"))
        folders.emplace_back(replace_all(folder.substr(1), "}", ""));
    }
    Words entries;
    for (const fs::path& folder : folders)
      entries.push_back(
          format("$ORIGIN/{}", folder.lexically_relative(binding_.file.parent_path())));
    // Only an editable install is sure to stay on this machine.
    if (context_.editable) {
      for (const fs::path& folder : library_folders()) entries.push_back(folder);
    }
    return entries.empty() ? Words() : Words{"-Wl,-rpath," + join(entries, ":")};
  }

  std::vector<fs::path> library_folders() const {
    std::vector<fs::path> folders;
    folders.reserve(own_.library_dirs.size());
    for (const std::string& folder : own_.library_dirs) folders.push_back(outside_folder(folder));
    if (uses_toolkit_ && target_.toolkit->root != "/usr")
      std::ranges::copy(target_.toolkit->library_dirs(), std::back_inserter(folders));
    return folders;
  }

  void add_link() {
    if (!recipe_.device_link.empty() && !device_objects_.empty()) {
      const std::string object = fs::path("objects") / (extension_.name + ".dlink.o");
      steps_.push_back({BuildStep::Kind::link,
                        "link the device code of " + extension_.name,
                        object,
                        {device_objects_.begin(), device_objects_.end()},
                        recipe_.device_link + device_objects_ + Words{"-o", object}});
      objects_.push_back(object);
    }
    const fs::path output = "lib" / binding_.file;
    BuildStep step{BuildStep::Kind::link,
                   format("link {}", binding_.file),
                   output,
                   {objects_.begin(), objects_.end()},
                   (recipe_.linker.empty() ? variable("CXX", "c++") : recipe_.linker) +
                       Words{"-shared", "-fPIC"} + objects_};
    for (const fs::path& folder : library_folders()) {
      step.command.push_back(format("-L{}", folder));
      for (const std::string& name : own_.libraries) {
        const fs::path archive = folder / format("lib{}.a", name);
        if (is_file(archive)) step.inputs.push_back(archive);
      }
    }
    step.command = step.command + prefixed("-l", own_.libraries) + binding_.link_flags +
                   prefixed("-l", defaults_.libraries) + recipe_.link_flags + run_path_flags() +
                   flags_of(own_, "link") + variable("LDFLAGS") + Words{"-o", output};
    steps_.push_back(std::move(step));
  }

  StepContext& context_;
  const BackendJob& job_;
  const BuildTarget& target_;
  const Extension& extension_;
  const ExtensionOptions own_;
  const FoundSources found_;
  const std::vector<fs::path> sources_;
  const bool has_device_code_;
  const bool uses_toolkit_;
  const ExtensionOptions defaults_;

  BindingParts binding_;
  // The project, or its translated copy.
  fs::path root_;
  DeviceRecipe recipe_;
  Words objects_;
  Words device_objects_;
  std::vector<BuildStep> steps_;
};

}  // namespace

std::optional<ExtensionSteps> plan_extension(StepContext& context, const Extension& extension) {
  if (!extension.is_built_for(context.target.circumstances().vendor)) return std::nullopt;
  return ExtensionPlanner(context, extension).plan();
}

}  // namespace kw
