#include "backend/extension_steps.h"

#include <algorithm>
#include <map>

#include "backend/project_files.h"
#include "backend/sources.h"
#include "backend/translation.h"
#include "base/text.h"
#include "model/config/flags.h"
#include "model/gpu/provider.h"

namespace kw {
namespace {

using Words = std::vector<std::string>;
using Folders = std::vector<fs::path>;

// A compiler looks for every header in every folder. With more than these, each source gets only
// the folders that it needs.
constexpr std::size_t most_common_folders = 32;
// ninja gives a command to the shell as one word, which Linux limits to 128 KiB.
constexpr std::size_t longest_object_list = 32768;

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
        sources_(sources_for(found_.sources, vendor())),
        has_device_code_(std::ranges::any_of(sources_, is_device_source)),
        uses_toolkit_(target_.toolkit && (has_device_code_ || !extension.is_built_for(Vendor()))),
        defaults_(extension.defaults_for(
            {uses_toolkit_ ? vendor() : Vendor(), target_.circumstances().torch})) {}

  std::optional<ExtensionSteps> plan() {
    explain_left_out_sources();
    warn_of_unmatched(extension_.name + "'s exclude", found_.unmatched_excludes);
    if (sources_.empty()) return std::nullopt;
    binding_ = context_.bindings.parts_of(extension_);
    root_ = needs_translation()
                ? translate_sources(job_, target_, context_.folder, extension_, found_.files)
                : job_.project;
    if (uses_toolkit_) {
      choose_device_archs();
      recipe_ = device_recipe(has_many_folders() ? Folders() : found_.include_dirs);
    }
    for (const fs::path& source : sources_) add_compile(source);
    add_link();
    return ExtensionSteps{binding_.file, steps_, found_.files};
  }

 private:
  Vendor vendor() const { return target_.circumstances().vendor; }

  void explain_left_out_sources() const {
    const std::string vendor = target_.toolkit ? target_.toolkit->toolkit.title() : "the CPU";
    if (target_.toolkit && !has_device_code_ && extension_.vendors.empty() &&
        std::ranges::any_of(found_.sources, is_device_source)) {
      throw Error::usage(format("{} has no device source for {}", extension_.name, vendor),
                         "its device sources are in other vendors' languages",
                         "choose another toolkit, or list the extension's vendors in `vendor`");
    }
    if (sources_.empty()) {
      tell_builder(format("{} is left out: it has no source for {}", extension_.name, vendor));
      return;
    }
    const std::set<fs::path> compiled(sources_.begin(), sources_.end());
    for (const fs::path& file : found_.sources) {
      if (is_vendor_specific(file) || compiled.contains(file)) continue;
      tell_builder(
          format("{} is left out: {}", file,
                 target_.toolkit ? "it has a version for " + vendor : "there is no toolkit"));
    }
  }

  bool needs_translation() const {
    if (!uses_toolkit_ || !extension_.translate || vendor()->translator.empty()) return false;
    // torch's ROCm builds have no CUDA headers, so even host code needs it.
    return (extension_.uses_torch() && vendor()->language == "hip") ||
           std::ranges::count(sources_, SourceLanguage::cuda, source_language) > 0;
  }

  Words variable(const char* name, const char* otherwise = "") const {
    return split_flags(job_.host.get(name).value_or(otherwise));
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

  bool has_many_folders() const { return found_.include_dirs.size() > most_common_folders; }

  Folders include_dirs_for(const fs::path& source) {
    if (!has_many_folders()) return found_.include_dirs;
    // Such as `-include config.h`, or a macro that names a header.
    Words given = own_.defines + variable("CPPFLAGS") + variable("CFLAGS") + variable("CXXFLAGS");
    for (const auto& [compiler, flags] : own_.flags) given = given + flags;
    const Folders needed =
        found_.search->folders_for(source, split_any(join(given, " "), " =,\"<>"));
    Folders folders = found_.named_dirs;
    std::ranges::copy_if(needed, std::back_inserter(folders), [&](const fs::path& folder) {
      return std::ranges::count(found_.named_dirs, folder) == 0;
    });
    return folders;
  }

  Words preprocessor_flags(const Folders& include_dirs, bool with_toolkit) const {
    Words flags = prefixed("-D", defaults_.defines + own_.defines);
    for (const fs::path& folder : include_dirs) {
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

  Words own_device_flags() const {
    return flags_of(own_, "device") + flags_of(own_, vendor()->compiler);
  }

  void choose_device_archs() {
    if (target_.vendor().names_archs(own_device_flags())) {
      tell_builder(
          format("{} is compiled for the architectures in its own flags", extension_.name));
    } else if (has_device_code_) {
      if (!context_.archs) context_.archs = choose_archs(target_);
      archs_ = *context_.archs;
    }
  }

  const DeviceRecipe& device_recipe(const Folders& include_dirs) {
    if (recipes_.contains(include_dirs)) return recipes_.at(include_dirs);
    const std::string compiler = vendor()->compiler;
    Words language = standard();
    if (compiler == "nvcc") language[0] = replace_all(language[0], "gnu++", "c++");
    DeviceRequest request{
        .toolkit = *target_.toolkit,
        .flags = preprocessor_flags(include_dirs, compiler != "nvcc") +
                 with_defaults(language + flags_of(defaults_, compiler), own_device_flags()),
        .beside_torch = extension_.uses_torch(),
        .variables = job_.host};
    request.archs = archs_;
    return recipes_[include_dirs] = target_.vendor().recipe(request);
  }

  Words host_command(const Folders& include_dirs, bool is_c) const {
    const char* key = is_c ? "c" : "cxx";
    return (is_c ? variable("CC", "cc") : variable("CXX", "c++")) +
           preprocessor_flags(include_dirs, uses_toolkit_) +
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
    const Folders include_dirs = include_dirs_for(source);
    if (is_device_source(source)) {
      const DeviceRecipe& recipe = device_recipe(include_dirs);
      step.command = recipe.command + recipe.arch_flags;
      device_objects_.push_back(object);
      for (const Words& pass : recipe.unlisted_passes) {
        const std::string arch = split(pass[0], '=').back();
        const std::string stamp = format("{}.{}", stem, replace_all(arch, ":", "_"));
        steps_.push_back({BuildStep::Kind::scan,
                          format("scan {} for {}", source, arch),
                          stamp,
                          {input, toolchain_stamp},
                          recipe.command + pass +
                              Words{"-w", "-E", "-MD", "-MF", stamp + ".d", "-MT", "scan", input,
                                    "-o", "/dev/null"}});
        step.inputs.emplace_back(stamp);
      }
    } else {
      step.command = host_command(include_dirs, source_language(source) == SourceLanguage::c);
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
    std::vector<fs::path> folders = collect(
        own_.library_dirs, [&](const std::string& folder) { return outside_folder(folder); });
    if (uses_toolkit_ && target_.toolkit->root != "/usr")
      std::ranges::copy(target_.toolkit->library_dirs(), std::back_inserter(folders));
    return folders;
  }

  // The objects themselves, or `option` and a file that lists them.
  void add_objects(BuildStep& step, const Words& objects, const std::string& option) const {
    step.inputs.assign(objects.begin(), objects.end());
    if (join(objects, " ").size() <= longest_object_list) {
      step.command = step.command + objects;
      return;
    }
    std::string list;
    for (const std::string& object : objects) list += format("\"{}\"\n", object);
    const std::string file = format("{}.{}.rsp", extension_.name, steps_.size());
    context_.folder.update(file, list);
    step.inputs.emplace_back(file);
    step.command.push_back(option + file);
  }

  void add_link() {
    if (!recipe_.device_link.empty() && !device_objects_.empty()) {
      const std::string object = fs::path("objects") / (extension_.name + ".dlink.o");
      BuildStep step{.kind = BuildStep::Kind::link,
                     .description = "link the device code of " + extension_.name,
                     .output = object,
                     .command = recipe_.device_link};
      add_objects(step, device_objects_, "--options-file=");
      step.command = step.command + Words{"-o", object};
      steps_.push_back(std::move(step));
      objects_.push_back(object);
    }
    const fs::path output = "lib" / binding_.file;
    BuildStep step{.kind = BuildStep::Kind::link,
                   .description = format("link {}", binding_.file),
                   .output = output,
                   .command = (recipe_.linker.empty() ? variable("CXX", "c++") : recipe_.linker) +
                              Words{"-shared", "-fPIC"}};
    add_objects(step, objects_, "@");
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
  FoundSources found_;
  const std::vector<fs::path> sources_;
  const bool has_device_code_;
  const bool uses_toolkit_;
  const ExtensionOptions defaults_;

  BindingParts binding_;
  // The project, or its translated copy.
  fs::path root_;
  std::vector<GpuArch> archs_;
  std::map<Folders, DeviceRecipe> recipes_;
  // For the links.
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
