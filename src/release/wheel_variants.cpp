#include "release/wheel_variants.h"

#include <algorithm>

#include "base/json.h"
#include "base/read_json.h"
#include "base/text.h"
#include "release/set_rules.h"
#include "repair/survey.h"
#include "repair/wheel_draft.h"

namespace kw {

namespace {

bool runs_on(const GpuSupport& gpu) {
  return gpu.support == Support::native || gpu.support == Support::jit;
}

// Adds the GPUs that a value also matches, though the wheel does not run on them.
std::set<std::string> sm_arch_values(const ReleasedWheel& wheel, std::set<std::string>& mistaken) {
  std::set<std::string> values;
  for (const TargetSize& part : wheel.sizes) {
    const auto arch = GpuArch::try_parse(part.target);
    if (!arch || arch->family != GpuArch::Family::nvidia) continue;
    const auto own = std::ranges::find(wheel.gpus, gpu_for(*arch).arch, &GpuSupport::arch);
    const bool is_virtual = part.target.starts_with("compute_") && arch->suffix == 0;
    if (own == wheel.gpus.end() || !runs_on(*own)) continue;
    values.insert(format("{}_{}", arch->number, is_virtual ? "virtual" : "real"));
    for (const GpuSupport& gpu : wheel.gpus) {
      if (!runs_on(gpu) && gpu.arch.number > arch->number &&
          (is_virtual || gpu.arch.major() == arch->major()))
        mistaken.insert(gpu_for(gpu.arch).title());
    }
  }
  return values;
}

Candidate variant_of(const Candidate& plain, const fs::path& folder, const Variables& variables,
                     Findings& findings) {
  Candidate variant = plain;
  ReleasedWheel& wheel = variant.wheel;
  std::set<std::string> mistaken;
  nlohmann::ordered_json properties = {
      {"cuda_version_lower_bound", {format("{}.0", wheel.stack.toolkit->major)}}};
  if (const auto values = sm_arch_values(wheel, mistaken); !values.empty())
    properties["sm_arch"] = values;
  if (!mistaken.empty()) {
    add_finding_about(
        plain.title(),
        {"variant-imprecise", Severity::warning, "",
         format("uv would also choose its variant for {}, on which it does not run",
                join(mistaken, ", ")),
         "build for those too; a variant cannot say that code is for one architecture alone"},
        findings);
  }
  wheel.variant_label = std::exchange(wheel.variant, variants_index);
  wheel.variant_properties = compact_json({{"nvidia", properties}});
  wheel.version = wheel.version.without_local();
  wheel.name.version = wheel.version.str();
  wheel.also_in.clear();
  wheel.builds.clear();

  const Wheel original(plain.path);
  const WriteOptions options = WriteOptions::for_folder(folder / wheel.variant_label, variables);
  const std::vector<MemberScan> scans = scan_small_members(original.zip(), options.threads);
  WheelDraft draft(original, scans);
  draft.set_local_version("");
  draft.add(original.dist_info() + "/variant.json", 0644).set_text(variants_json({&wheel}));
  std::vector<std::string> told_before;
  variant.path = draft.write(options, told_before);
  variant.metadata = Wheel(variant.path).metadata().text();
  wheel.metadata_sha256 = sha256(variant.metadata).hex();
  wheel.sha256 = sha256_file(variant.path).hex();
  wheel.size = fs::file_size(variant.path);
  return variant;
}

}  // namespace

void add_wheel_variants(const fs::path& folder, const Variables& variables, WheelSet& set) {
  std::vector<Candidate> variants;
  for (const Candidate& candidate : set.wheels) {
    const ReleasedWheel& wheel = candidate.wheel;
    if (!wheel.stack.toolkit || !wheel.stack.toolkit->vendor.is_cuda()) continue;
    const bool has_rival = std::ranges::any_of(set.wheels, [&](const Candidate& other) {
      return other.wheel.stack.toolkit == wheel.stack.toolkit &&
             other.wheel.stack.torch != wheel.stack.torch;
    });
    if (has_rival && !candidate.merged) {
      add_finding_about(candidate.title(),
                        {"variant-by-torch", Severity::error, "",
                         "uv cannot choose a variant by torch", "pass --merge too"},
                        set.findings);
    } else {
      variants.push_back(variant_of(candidate, folder, variables, set.findings));
    }
  }
  std::ranges::move(variants, std::back_inserter(set.wheels));
}

std::string variants_json(const std::vector<const ReleasedWheel*>& wheels) {
  nlohmann::ordered_json json = {{"$schema", "https://variants-schema.wheelnext.dev/v0.2.0.json"}};
  json["default-priorities"]["namespace"] = {"nvidia"};
  json["providers"]["nvidia"] = {
      {"requires", {"nvidia-variant-provider"}},
      {"plugin-api", "nvidia_variant_provider.plugin:NvidiaVariantPlugin"}};
  for (const ReleasedWheel* wheel : wheels)
    json["variants"][wheel->variant_label] = parse_json(wheel->variant_properties);
  return dump_json(json);
}

}  // namespace kw
