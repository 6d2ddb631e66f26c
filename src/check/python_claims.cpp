#include "check/python_claims.h"

#include <algorithm>
#include <climits>

#include "base/text.h"
#include "format/wheel/install_path.h"
#include "loader/symbols.h"
#include "model/python/stable_abi.h"

namespace kw {
namespace {

// "cp312" for "_C.cpython-312-x86_64-linux-gnu.so"; "abi3"; empty for a bare ".so".
std::string suffix_abi(const CheckedBinary& binary) {
  const std::vector<std::string> parts = split(file_name_of(binary.member), '.');
  if (parts.size() != 3 || parts[2] != "so") return {};
  std::string_view suffix = parts[1];
  if (consume(suffix, "cpython-")) return format("cp{}", suffix.substr(0, suffix.find('-')));
  return suffix == "abi3" ? "abi3" : "";
}

bool has_tag(const std::vector<std::string>& tags, std::string_view tag) {
  return std::ranges::count(tags, tag) != 0;
}

// Whether a file beside `binary` is the same module, for an ABI that `wanted` accepts.
bool has_sibling(const Contents& contents, const CheckedBinary& binary, const auto& wanted) {
  return std::ranges::any_of(contents.binaries, [&](const CheckedBinary& other) {
    return &other != &binary && folder_of(other.path) == folder_of(binary.path) &&
           other.stem() == binary.stem() && wanted(suffix_abi(other));
  });
}

void check_suffix(const Contents& contents, const CheckedBinary& binary, Findings& findings) {
  const WheelName& name = contents.wheel->name();
  const std::string abi = suffix_abi(binary);
  const std::string tags = format("{}-{}", join(name.python_tags, "."), join(name.abi_tags, "."));
  const bool free_threaded =
      name.abi_tags.front().starts_with("cp") && name.abi_tags.front().ends_with('t');
  if (abi.empty() || has_tag(name.abi_tags, abi) || (abi == "abi3" && !free_threaded)) return;
  if (name.abi_tags == std::vector<std::string>{"none"} && name.python_tags == std::vector{abi})
    return;

  // Some wheels hold a module for each Python, or a stale one beside the right one.
  const bool for_one_python = name.abi_tags.front().starts_with("cp");
  const bool covered = has_sibling(contents, binary, [&](const std::string& other) {
    return !for_one_python || other.empty() || other == "abi3" || has_tag(name.abi_tags, other);
  });
  findings.push_back(
      make_finding("python-tag-wrong", binary.member,
                   format("it is named for {}, but the wheel is tagged {}", abi, tags),
                   binary.is_module() && !covered ? Severity::error : Severity::warning));
}

unsigned oldest_minor(const WheelName& name) {
  std::optional<unsigned> oldest;
  for (const std::string& tag : name.python_tags) {
    if (const auto python = PythonVersion::try_parse(tag)) {
      oldest = std::min(oldest.value_or(python->minor), python->minor);
    }
  }
  return oldest.value_or(UINT_MAX);
}

// A wheel whose ABI tag names no one Python must keep to what they all share.
void check_stable_abi(const WheelName& name, const CheckedBinary& binary, Findings& findings) {
  const bool abi3 = has_tag(name.abi_tags, "abi3");
  const bool any_python =
      has_tag(name.abi_tags, "none") && name.python_tags.back().starts_with("py");
  if ((!abi3 && !any_python) || suffix_abi(binary).starts_with("cp")) return;
  std::vector<std::string> unstable;
  std::vector<std::string> later;
  for (const Import& symbol : binary.imports) {
    if (!is_python_symbol(symbol.name)) continue;
    const auto since = stable_since(symbol.name);
    if (!since) unstable.push_back(symbol.name);
    if (since > oldest_minor(name)) later.push_back(format("{} (3.{})", symbol.name, *since));
  }
  if (!unstable.empty()) {
    const std::string message = "it uses symbols outside the stable ABI: " + name_some(unstable);
    Finding finding = abi3 ? make_finding("abi3-violated", binary.member, message)
                           : make_finding("python-tag-wrong", binary.member,
                                          "the wheel is tagged for any Python, but " + message);
    findings.push_back(std::move(finding).caused_by("no limited API"));
  } else if (abi3 && !later.empty()) {
    findings.push_back(make_finding("abi3-violated", binary.member,
                                    format("it uses symbols that became stable after 3.{}: {}",
                                           oldest_minor(name), name_some(later)),
                                    Severity::warning)
                           .caused_by("a later limited API"));
  }
}

}  // namespace

void check_python_claims(const Contents& contents, Findings& findings) {
  for (const CheckedBinary& binary : contents.binaries) {
    if (binary.is_program()) continue;
    check_suffix(contents, binary, findings);
    check_stable_abi(contents.wheel->name(), binary, findings);
    if (!suffix_abi(binary).empty() && !binary.modules.empty() && !binary.is_module()) {
      findings.push_back(
          make_finding("module-init-missing", binary.member,
                       format("it defines PyInit_{}, but not PyInit_{}", binary.modules.front(),
                              binary.stem()),
                       contents.loads_libraries() ? Severity::warning : Severity::error)
              .caused_by(binary.modules.front()));
    }
  }
}

bool tags_admit(const WheelName& name, const PythonVersion& python) {
  const bool generic = has_tag(name.abi_tags, "none");
  const bool stable = has_tag(name.abi_tags, python.free_threaded ? "abi3t" : "abi3");
  return std::ranges::any_of(name.python_tags, [&](const std::string& tag) {
    if (tag == "py3") return generic;
    const auto tagged = PythonVersion::try_parse(tag);
    if (!tagged || tagged->minor > python.minor) return false;
    if (tag.starts_with("py")) return generic;
    return stable ||
           (tagged->minor == python.minor && (generic || has_tag(name.abi_tags, python.tag())));
  });
}

}  // namespace kw
