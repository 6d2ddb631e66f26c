#include "init/project_survey.h"

#include <algorithm>

#include "base/text.h"
#include "model/cpu_arch.h"

namespace kw {
namespace {

void find_device_sources(const fs::path& folder, ProjectSurvey& survey) {
  // An environment holds other projects' sources.
  if (is_file(folder / "pyvenv.cfg") || is_folder(folder / "conda-meta")) return;
  for (const fs::path& path : list_folder(folder)) {
    if (path.filename().native().starts_with('.') || path.filename() == "build") continue;
    const Vendor vendor = Vendor::of_source(path.extension().native());
    if (vendor.is_gpu()) survey.vendors.insert(vendor);
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(path, ignored))) find_device_sources(path, survey);
  }
}

// `-gencode arch=compute_80,code=sm_80`, and the lists that torch and CMake take.
void find_archs(const std::string& line, std::vector<GpuArch>& archs) {
  const bool is_list = contains(line, "CUDA_ARCH_LIST") || contains(line, "CUDA_ARCHITECTURES");
  const std::vector<std::string> words = split_any(line, " \t,;=:()[]\"'");
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool is_code = words[i - 1] == "code" && matches_any({"sm_*", "compute_*"}, words[i]);
    const auto arch = GpuArch::try_parse(words[i]);
    if (arch && (is_list || is_code)) archs.push_back(*arch);
  }
}

// Follows the branches of a Python or CMake script, as far as they ask for the CPU.
class CpuBranches {
 public:
  explicit CpuBranches(bool is_python) : is_python_(is_python) {}

  // Reads the next line, and tells whether this machine's CPU can reach it.
  bool reaches(const std::string& line) {
    const std::vector<std::string> words = split_any(to_lower(line), " \t():\"'");
    if (words.empty()) return true;
    const std::size_t indent = line.find_first_not_of(" \t");
    const bool goes_on = words[0] == "else" || words[0] == "elif" || words[0] == "elseif";
    while (is_python_ && !open_.empty() && open_.back().indent + (goes_on ? 0 : 1) > indent)
      open_.pop_back();
    if (!is_python_ && words[0] == "endif" && !open_.empty()) open_.pop_back();
    if (words[0] == "if") open_.push_back({indent});
    if (!open_.empty() &&
        (words[0] == "if" || (goes_on && (!is_python_ || open_.back().indent == indent)))) {
      const std::optional<bool> holds = verdict_on(words);
      open_.back().is_dead = open_.back().was_taken || holds == false;
      open_.back().was_taken |= holds == true;
    }
    return std::ranges::none_of(open_, &Branch::is_dead);
  }

 private:
  struct Branch {
    std::size_t indent = 0;
    bool is_dead = false;
    // An earlier branch of its `if` is sure to be.
    bool was_taken = false;
  };

  // Nothing unless the condition is on one CPU, and on nothing else.
  static std::optional<bool> verdict_on(const std::vector<std::string>& words) {
    const std::string text = " " + join(words, " ") + " ";
    const bool names_arm = matches_any({"*aarch64*", "*arm64*"}, text);
    if (names_arm == matches_any({"*x86_64*", "*amd64*"}, text) || contains(text, " or "))
      return std::nullopt;
    const bool is_negated = matches_any({"* not *", "*!=*"}, text);
    const bool holds = (names_arm == (own_cpu_arch() == CpuArch::aarch64)) != is_negated;
    return contains(text, " and ") && (holds || is_negated) ? std::nullopt : std::optional(holds);
  }

  bool is_python_;
  std::vector<Branch> open_;
};

// As in `os.getenv("PKG_FORCE_BUILD", "FALSE") == "TRUE"`.
void find_force_variables(const std::string& line, std::map<std::string, std::string>& variables) {
  const std::vector<std::string> pieces = split(replace_all(line, "'", "\""), '"');
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    const std::string& name = pieces[i];
    const bool forces = name.ends_with("FORCE_BUILD") || name.ends_with("FORCE_CUDA");
    if (!forces || matches_glob("*[!A-Z0-9_]*", name)) continue;
    std::string value = "1";
    for (std::size_t k = i + 1; k + 1 < pieces.size(); k += 2) {
      if (!trim(pieces[k]).ends_with("==")) continue;
      value = pieces[k + 1];
      break;
    }
    const std::string lower = to_lower(value);
    variables.emplace(name, lower == "true" || lower == "on" || lower == "yes" ? value : "1");
  }
}

// As in `os.environ.get("NAME")`. Those that a build sets for each cell are left out.
void find_read_variable(const std::string& line, std::set<std::string>& names) {
  const std::vector<std::string> pieces = split_any(line, "\"'");
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    if (matches_any({"*getenv(", "*environ.get(", "*environ[[]"}, pieces[i - 1]) &&
        !matches_any({"*[!A-Z0-9_]*", "*FORCE_BUILD", "*FORCE_CUDA", "CC", "CXX", "CUDA_HOME",
                      "CUDA_PATH", "ROCM_HOME", "ROCM_PATH", "MAX_JOBS", "NVCC_THREADS",
                      "TORCH_CUDA_ARCH_LIST", "PYTORCH_ROCM_ARCH"},
                     pieces[i])) {
      names.insert(pieces[i]);
    }
  }
}

}  // namespace

ProjectSurvey survey_project(const fs::path& folder) {
  ProjectSurvey survey;
  find_device_sources(folder, survey);
  for (const char* name : {"setup.py", "CMakeLists.txt", "meson.build", "pyproject.toml"}) {
    CpuBranches branches(std::string_view(name) == "setup.py");
    for (const std::string& whole : split_lines(try_read_file(folder / name).value_or(""))) {
      const std::string line = whole.substr(0, whole.find('#'));
      // Some link the runtime or the driver, and have no kernel.
      if (matches_any({"*CUDAExtension*", "*cudart*", "*CUDAToolkit*"}, line))
        survey.vendors.insert(Vendor::named("cuda").at(0));
      if (branches.reaches(line)) find_archs(line, survey.gpu_archs);
      if (std::string_view(name) != "setup.py") continue;
      find_force_variables(line, survey.force_variables);
      find_read_variable(line, survey.other_variables);
    }
  }
  std::ranges::sort(survey.gpu_archs);
  // The one with PTX comes last, and stands for both.
  std::vector<GpuArch> distinct;
  for (const GpuArch& arch : survey.gpu_archs) {
    if (!distinct.empty() && distinct.back().name() == arch.name()) distinct.pop_back();
    distinct.push_back(arch);
  }
  survey.gpu_archs = distinct;
  return survey;
}

}  // namespace kw
