#include "matrix/cell/cell_environment.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"
#include "matrix/cell/cell_variables.h"
#include "toolchain/python/downloads.h"
#include "toolchain/python/torch_installation.h"

namespace kw {

CellEnvironment::CellEnvironment(const EquippedCell& equipped, const fs::path& folder,
                                 std::vector<std::string> requirements, const Log& log)
    : equipped_(equipped),
      cell_(equipped.cell),
      overrides_(fill_in_requirements(cell_.settings.torch_overrides, cell_)),
      interpreter_(equipped.python) {
  if (cell_.environment.empty()) {
    uv_.emplace(equipped.uv, configured_host(cell_), cell_.settings.download_dir,
                cell_.settings.cache_folder(), log);
    EnvironmentRequest request{folder, equipped.python, cell_.torch, cell_.torch_index,
                               std::move(requirements)};
    if (equipped.earlier) request.constraints = equipped.earlier->constraints();
    if (cell_.torch) request.overrides = collect(overrides_, &Requirement::str);
    request.is_emulated = equipped.is_cross();
    environment_.emplace(request, *uv_);
    if (environment_->was_reused()) log.note("the environment is reused");
    interpreter_ = environment_->interpreter();
  }
  examine_packages();
}

CellPlaces CellEnvironment::places(const fs::path& toolkit) const {
  return {toolkit, equipped_.provided_prefix("native"), interpreter_.executable, site_packages_};
}

void CellEnvironment::add_backend_requirements(const std::vector<std::string>& requirements) {
  environment_.value().add_backend_requirements(requirements);
  examine_packages();
}

void CellEnvironment::examine_packages() {
  packages_ = list_packages(interpreter_.import_path);
  mark_downloads_as_used(cell_.settings.cache_folder(),
                         collect(packages_, [](const auto& named) { return named.first; }));
  site_packages_ = interpreter_.site_packages;
  if (!cell_.torch) return;
  const TorchInstallation torch = find_torch(packages_).value();
  require_torch_for(cell_.toolkit, torch);
  const std::vector<Error> faults =
      find_torch_faults(torch, packages_, interpreter_.markers, overrides_);
  if (!faults.empty() &&
      std::ranges::count(cell_.settings.check.ignore, "torch-install-broken") == 0)
    throw Error(faults.front());
  if (!overrides_.empty()) broken_pins_ = unmet_torch_pins(packages_, interpreter_.markers);
  site_packages_ = torch.site_packages;
  if (torch.toolkit.vendor.is_cuda()) torch_cuda_ = torch.toolkit.version();
}

void CellEnvironment::describe(BuildRecord& record) const {
  if (uv_ && !record.tools.contains("uv")) {
    record.tools["uv"] = uv_->version();
    record.index_url =
        hide_secrets(cell_.torch_index.empty() ? uv_->default_index() : cell_.torch_index);
  }
  record.tools["python"] = interpreter_.full_version();
  record.torch_cuda = torch_cuda_;
  if (cell_.torch)
    record.torch_overrides = collect(overrides_, [](auto& one) { return hide_secrets(one.str()); });
  record.packages.clear();
  for (const auto& [name, package] : packages_) record.packages[name] = package.version.str();
}

}  // namespace kw
