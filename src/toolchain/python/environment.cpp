#include "toolchain/python/environment.h"

#include <algorithm>
#include <exception>

#include "base/error.h"
#include "base/secrets.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/url.h"
#include "model/cpu_arch.h"

namespace kw {
namespace {

constexpr const char* constraints_name = "kernelwheel-constraints.txt";
constexpr const char* overrides_name = "kernelwheel-overrides.txt";

std::string digest_of(const std::vector<std::string>& lines) {
  return sha256(join(lines, "\n")).hex();
}

Interpreter probe_environment(const fs::path& folder, const Uv& uv) {
  return probe_interpreter(folder / "bin/python", isolated_from_user_packages(uv.host()));
}

}  // namespace

Environment::Environment(EnvironmentRequest request, const Uv& uv)
    : request_(std::move(request)), uv_(uv), state_file_(request_.folder / "kernelwheel-state") {
  std::ranges::copy(request_.overrides, std::back_inserter(request_.requirements));
  request_digest_ = digest_of(
      {"format 1", request_.folder, file_identity(request_.base.base_executable),
       request_.torch ? request_.torch->str() : "", hide_credentials(request_.torch_index),
       uv.describe_indexes(), join(request_.requirements, "\n")});
  if (!request_.constraints.empty())
    request_digest_ = digest_of({request_digest_, join(request_.constraints, "\n")});
  if (!request_.overrides.empty())
    request_digest_ = digest_of({request_digest_, "overrides", join(request_.overrides, "\n")});
  const std::vector<std::string> state = split_lines(try_read_file(state_file_).value_or(""));
  if (state.size() == 3 && state[0] == request_digest_ &&
      is_executable(request_.folder / "bin/python")) {
    interpreter_ = probe_environment(request_.folder, uv_);
    additions_digest_ = state[1];
    was_reused_ = state[2] == digest_of({describe_packages(packages())});
  }
  if (!was_reused_) make();
}

void Environment::make() {
  remove_tree(state_file_);
  remove_tree(request_.folder);
  uv_.make_environment(request_.base.base_executable, request_.folder);
  interpreter_ = probe_environment(request_.folder, uv_);
  write_file(request_.folder / constraints_name, join(request_.constraints, "\n"));
  write_file(request_.folder / overrides_name, join(request_.overrides, "\n"));
  if (request_.torch) {
    // torch goes in alone, so that PyTorch's index cannot supply the project's requirements.
    const std::string pin = format("torch=={}", *request_.torch);
    try {
      if (!request_.torch_index.empty())
        uv_.install_from(request_.folder, pin, request_.torch_index);
      // That index may lack what overrides torch's pins, which then follows from the usual ones.
      const bool is_plain = !request_.torch_index.empty() && !request_.overrides.empty();
      uv_.install(request_.folder, is_plain ? std::vector{pin} : constrained({pin}),
                  request_.torch_index);
    } catch (const Error& error) {
      const std::string index =
          request_.torch_index.empty() ? uv_.default_index() : request_.torch_index;
      throw Error(format("{} cannot be installed from {}", pin, hide_secrets(index)), error.cause(),
                  "check the network, or set torch-index to a mirror");
    }
    const Version installed = packages().at("torch").version;
    if (installed.without_local() != *request_.torch) {
      throw Error(format("uv installed torch {} for {}", installed, pin), {},
                  "take the override of torch out of uv.toml or UV_OVERRIDE");
    }
  }
  install_around_torch(request_.requirements);
  take_programs_for_this_cpu();
  additions_digest_ = digest_of({});
  was_reused_ = false;
  save_state();
}

void Environment::install_around_torch(std::vector<std::string> arguments) const {
  if (arguments.empty()) return;
  const std::string wanted = hide_secrets(join(arguments, ", "));
  const InstalledPackages before = packages();
  const std::string pin = request_.torch ? format("torch=={}", before.at("torch").version) : "";
  if (!pin.empty()) arguments.push_back(pin);
  try {
    uv_.install(request_.folder, constrained(arguments));
  } catch (const Error& error) {
    throw Error(
        format("{} cannot be installed{}", wanted, pin.empty() ? "" : " beside " + pin),
        error.cause(),
        pin.empty()
            ? error.hint()
            : "the cell's torch stays: change the requirement that conflicts with it, or the cell");
  }
  // A requirement on a URL, or an override in uv's settings, can get past the pin.
  if (request_.torch && describe_packages({*packages().find("torch")}) !=
                            describe_packages({*before.find("torch")})) {
    throw Error(format("{} replaced the cell's torch", wanted), {},
                "drop the requirement that names another torch");
  }
}

std::vector<std::string> Environment::constrained(std::vector<std::string> arguments) const {
  if (!request_.constraints.empty())
    arguments.insert(arguments.end(), {"--constraints", request_.folder / constraints_name});
  if (!request_.overrides.empty())
    arguments.insert(arguments.end(), {"--overrides", request_.folder / overrides_name});
  return arguments;
}

// Only Python is emulated. These packages are programs that the build starts, and need no Python.
void Environment::take_programs_for_this_cpu() const {
  if (!request_.is_emulated) return;
  const std::string cpu = cpu_arch_name(own_cpu_arch());
  std::vector<std::string> arguments;
  for (const auto& [name, package] : packages()) {
    if ((name == "cmake" || name == "ninja" || name == "patchelf") &&
        !contains(read_file(package.dist_info / "WHEEL"), cpu)) {
      arguments.push_back(format("{}=={}", name, package.version));
    }
  }
  if (arguments.empty()) return;
  arguments.insert(arguments.end(),
                   {"--reinstall", "--no-deps", "--python-platform", cpu + "-manylinux_2_28"});
  uv_.install(request_.folder, arguments);
}

void Environment::add_backend_requirements(const std::vector<std::string>& requirements) {
  if (digest_of(requirements) == additions_digest_) return;
  if (additions_digest_ != digest_of({})) make();
  remove_tree(state_file_);
  std::vector<std::string> all = request_.requirements;
  all.insert(all.end(), requirements.begin(), requirements.end());
  install_around_torch(all);
  take_programs_for_this_cpu();
  additions_digest_ = digest_of(requirements);
  save_state();
}

void Environment::with_wheel_installed(const fs::path& wheel, const std::vector<std::string>& also,
                                       const fs::path& scratch, const std::function<void()>& use) {
  const InstalledPackages before = packages();
  remove_tree(state_file_);
  std::exception_ptr failure;
  try {
    uv_.install_uncached(request_.folder, wheel, scratch);
    // uv finds the wheel installed, and takes only its dependencies.
    std::vector<std::string> arguments = also;
    arguments.insert(arguments.begin(), wheel);
    install_around_torch(arguments);
    use();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  std::vector<std::string> added;
  for (const auto& [name, package] : packages()) {
    if (!before.contains(name)) added.push_back(name);
  }
  uv_.uninstall(request_.folder, added);
  if (describe_packages(packages()) == describe_packages(before)) save_state();
  if (failure) std::rethrow_exception(failure);
}

InstalledPackages Environment::packages() const {
  return list_packages({interpreter_.site_packages});
}

void Environment::save_state() const {
  write_file(state_file_, format("{}\n{}\n{}\n", request_digest_, additions_digest_,
                                 digest_of({describe_packages(packages())})));
}

}  // namespace kw
