#include "backend/translation.h"

#include <algorithm>

#include "backend/project_files.h"
#include "backend/sources.h"
#include "base/embedded.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr std::size_t files_a_call = 500;

struct Translator {
  std::string name;
  // Changes the files that follow in place.
  std::vector<std::string> command;
  std::string identity;
};

Translator find_translator(const BackendJob& job, const BuildTarget& target,
                           const Extension& extension) {
  const Vendor vendor = target.toolkit->toolkit.vendor;
  if (extension.uses_torch() && vendor->language == "hip") {
    const fs::path torch = target.torch->site_packages / "torch";
    const std::string script(embedded_file("src/backend/torch_hipify.py"));
    Translator translator{
        "torch's hipify", {target.python.executable, "-B", "-c", script, torch}, script};
    for (const fs::path& file : list_folder(torch / "utils/hipify")) {
      if (is_file(file)) translator.identity += sha256_file(file).hex();
    }
    // Its mappings may depend on the version of ROCm.
    translator.identity += target.toolkit->full_version;
    return translator;
  }
  const std::string& name = vendor->translator[0];
  const fs::path& root = target.toolkit->root;
  const auto program = find_program(
      name, format("{}:{}:{}", root / "bin", root / "hip/bin", job.host.get("PATH").value_or("")));
  if (!program) {
    throw Error(format("{} has CUDA sources, but no translator was found", extension.name),
                format("there is no {} in {} or on PATH", name, root / "bin"),
                format("install it, write a {} file beside each .cu file, or set translate = false "
                       "if {} can compile them as they are",
                       vendor->suffixes[0], vendor->compiler));
  }
  Translator translator{name, vendor->translator, file_identity(*program)};
  translator.command[0] = *program;
  return translator;
}

// The translations of `files`, in order.
std::vector<std::string> run_translator(const Translator& translator, const BackendJob& job,
                                        const std::vector<fs::path>& files) {
  const TempDir scratch;
  const auto copy_of = [&](std::size_t i) {
    return scratch.path() / std::to_string(i) / files[i].filename();
  };
  for (std::size_t first = 0; first < files.size(); first += files_a_call) {
    std::vector<std::string> argv = translator.command;
    for (std::size_t i = first; i < std::min(files.size(), first + files_a_call); ++i) {
      write_file(copy_of(i), read_file(job.project / files[i]));
      argv.push_back(copy_of(i));
    }
    const ProcessResult result = job.host.run({.argv = argv, .cwd = scratch.path()});
    if (!result.ok()) {
      throw Error(format("{} failed", translator.name), std::string(trim(result.err)),
                  "correct the source, or write that file for this vendor by hand");
    }
  }
  std::vector<std::string> texts(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) texts[i] = read_file(copy_of(i));
  return texts;
}

// Deep enough that a file above the project stays inside the copy.
fs::path project_in_copy(const fs::path& copy, const std::set<fs::path>& files) {
  std::ptrdiff_t depth = 0;
  for (const fs::path& file : files)
    depth = std::max(depth, std::count(file.begin(), file.end(), ".."));
  fs::path project = copy;
  for (std::ptrdiff_t i = 0; i < depth; ++i) project /= "_";
  return project;
}

}  // namespace

fs::path translate_sources(const BackendJob& job, const BuildTarget& target,
                           const BuildFolder& folder, const Extension& extension,
                           const std::set<fs::path>& files) {
  const Translator translator = find_translator(job, target, extension);
  const fs::path copy = fs::path("translated") / extension.name;
  const fs::path keys_file = folder.path() / (copy.native() + ".keys");
  fs::path project = project_in_copy(copy, files);
  const std::vector<std::string> lines = split_lines(try_read_file(keys_file).value_or(""));
  const std::set<std::string> known(lines.begin(), lines.end());

  std::string keys;
  std::set<fs::path> wanted;
  std::vector<fs::path> changed;
  for (const fs::path& file : files) {
    const fs::path name = tidy_path(project / file);
    const std::string text = read_file(job.project / file);
    wanted.insert(name);
    if (is_vendor_specific(file)) {
      folder.update(name, text);
      continue;
    }
    const std::string line =
        format("{} {}", Sha256().field(translator.identity).field(text).digest().hex(), name);
    if (!known.contains(line) || !is_file(folder.path() / name)) changed.push_back(file);
    keys += line + "\n";
  }
  for (const fs::path& name : files_below(folder.path(), copy)) {
    if (!wanted.contains(name)) remove_tree(folder.path() / name);
  }
  if (!changed.empty()) {
    tell_builder(format("translating {} of {} files with {}", changed.size(), files.size(),
                        translator.name));
    const std::vector<std::string> texts = run_translator(translator, job, changed);
    remove_tree(keys_file);
    for (std::size_t i = 0; i < changed.size(); ++i)
      folder.update(tidy_path(project / changed[i]), texts[i]);
  }
  folder.update(keys_file, keys);
  make_folders(folder.path() / project);
  return project;
}

}  // namespace kw
