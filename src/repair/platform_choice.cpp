#include "repair/platform_choice.h"

#include "base/error.h"
#include "base/text.h"

namespace kw {
namespace {

Error unknown_platform(const std::string& text, Libc libc, CpuArch cpu) {
  std::vector<std::string> known;
  for (const Policy& policy : policies_for(libc, cpu)) {
    known.push_back(PlatformTag{libc, policy.tag.libc_version}.str());
  }
  return Error::usage(format("there is no platform policy for {}", text), {},
                      format("use one of {}", join(known, ", ")));
}

}  // namespace

std::optional<PlatformTag> parse_platform(const std::optional<std::string>& text) {
  if (!text || *text == "auto") return std::nullopt;
  auto tag = PlatformTag::try_parse(*text);
  if (!tag) {
    throw unknown_platform(*text, text->starts_with("musl") ? Libc::musl : Libc::glibc,
                           own_cpu_arch());
  }
  system_policy(tag, tag->libc, tag->cpu.value_or(CpuArch::x86_64));
  return tag;
}

const Policy& system_policy(const std::optional<PlatformTag>& wanted, Libc libc, CpuArch cpu) {
  if (!wanted) return policies_for(libc, cpu).back();
  const PlatformTag tag{libc, wanted->libc_version, cpu};
  const Policy* policy = policy_within(tag);
  if (policy == nullptr || policy->tag.libc_version != tag.libc_version) {
    throw unknown_platform(tag.str(), libc, cpu);
  }
  return *policy;
}

std::vector<std::string> objections_to(const Policy& policy, const Resolution& resolution) {
  std::vector<std::string> lines;
  for (const Binary& binary : resolution.binaries) {
    const std::vector<std::string> objections = policy.objections(binary.needs);
    if (objections.empty()) continue;
    lines.push_back(format("{} needs {}", binary.entry ? binary.member : binary.file.native(),
                           join(objections, ", ")));
  }
  return lines;
}

PlatformChoice choose_platform(const Resolution& resolution, const Policy& system) {
  PlatformChoice choice;
  for (const Policy& policy : policies_for(system.tag.libc, *system.tag.cpu)) {
    // musl does not version its symbols, so nothing shows that a binary runs on an older one.
    if (system.tag.libc == Libc::musl && &policy != &system) continue;
    std::vector<std::string> objections = objections_to(policy, resolution);
    if (objections.empty()) {
      choice.oldest = &policy;
      break;
    }
    choice.limits = std::move(objections);
  }
  return choice;
}

std::vector<std::string> platform_tags(const std::vector<std::string>& old_tags,
                                       const Resolution& resolution, const Policy& oldest,
                                       const Policy& asked, bool only_asked) {
  std::set<std::string> tags;
  for (const Policy* policy : {&asked, only_asked ? &asked : &oldest}) {
    tags.insert(policy->tag.str());
    if (!policy->alias.empty()) tags.insert(policy->alias);
  }
  for (const std::string& text : old_tags) {
    const auto tag = PlatformTag::try_parse(text);
    if (!tag) continue;
    // musl does not version its symbols, so an old tag stays unless a binary speaks against it.
    const Policy* own = policy_within(*tag);
    if (tag->libc == Libc::musl ? own == nullptr || objections_to(*own, resolution).empty()
                                : tag->libc_version >= oldest.tag.libc_version) {
      tags.insert(text);
    }
  }
  return {tags.begin(), tags.end()};
}

}  // namespace kw
