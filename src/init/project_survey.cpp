#include "init/project_survey.h"

#include <algorithm>

#include "base/text.h"

namespace kw {
namespace {

void find_device_sources(const fs::path& folder, ProjectSurvey& survey) {
  // An environment holds other projects' sources.
  if (is_file(folder / "pyvenv.cfg") || is_folder(folder / "conda-meta")) return;
  for (const fs::path& path : list_folder(folder)) {
    if (path.filename().native().starts_with('.') || path.filename() == "build") continue;
    survey.has_cuda |= path.extension() == ".cu";
    survey.has_hip |= path.extension() == ".hip";
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(path, ignored))) find_device_sources(path, survey);
  }
}

// `-gencode arch=compute_80,code=sm_80`, and the lists that torch and CMake take.
void find_archs(const std::string& line, std::vector<GpuArch>& archs) {
  const bool is_list = contains(line, "CUDA_ARCH_LIST") || contains(line, "CUDA_ARCHITECTURES");
  const std::vector<std::string> words = split_any(line, " \t,;=:()[]\"'");
  for (std::size_t i = 1; i < words.size(); ++i) {
    const bool is_code = words[i - 1] == "code" && words[i].starts_with("sm_");
    const auto arch = GpuArch::try_parse(words[i]);
    if (arch && (is_list || is_code)) archs.push_back(*arch);
  }
}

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
    for (const std::string& whole : split_lines(try_read_file(folder / name).value_or(""))) {
      const std::string line = whole.substr(0, whole.find('#'));
      // Some link the runtime or the driver, and have no kernel.
      survey.has_cuda |= matches_any({"*CUDAExtension*", "*cudart*", "*CUDAToolkit*"}, line);
      find_archs(line, survey.gpu_archs);
      if (std::string_view(name) != "setup.py") continue;
      find_force_variables(line, survey.force_variables);
      find_read_variable(line, survey.other_variables);
    }
  }
  std::ranges::sort(survey.gpu_archs);
  survey.gpu_archs.erase(std::ranges::unique(survey.gpu_archs).begin(), survey.gpu_archs.end());
  return survey;
}

}  // namespace kw
