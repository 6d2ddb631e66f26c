#include "check/stack_claims.h"

#include <algorithm>

#include "base/text.h"
#include "check/names.h"
#include "check/torch_use.h"
#include "loader/symbols.h"

namespace kw {
namespace {

// From this release on, every Linux build of torch has the C++11 string ABI.
constexpr unsigned first_cxx11_minor = 7;

// "13.0" for the word "cu" in "cu13.0torch2.11".
std::optional<std::string> number_after(std::string_view label, std::string_view word) {
  for (auto at = label.find(word); at != label.npos; at = label.find(word, at + 1)) {
    if (at > 0 && label[at - 1] >= 'a' && label[at - 1] <= 'z') continue;
    const auto rest = label.substr(at + word.size());
    auto number = rest.substr(0, rest.find_first_not_of("0123456789."));
    while (number.ends_with('.')) number.remove_suffix(1);
    if (!number.empty() && number[0] != '.') return std::string(number);
  }
  return std::nullopt;
}

// "2.11.0" and "211" are both 2.11.
std::optional<Version> torch_series(std::string number) {
  if (number.size() < 2) return std::nullopt;
  if (!contains(number, ".")) number.insert(1, ".");
  const auto version = Version::try_parse(number);
  return version ? Version::try_parse(version->series()) : std::nullopt;
}

// Whether some patch release of that minor version is allowed.
bool allows_series(const Contents& contents, std::uint64_t major, std::uint64_t minor) {
  std::vector<std::string> candidates;
  candidates.reserve(4);
  for (int patch = 0; patch < 4; ++patch)
    candidates.push_back(format("{}.{}.{}", major, minor, patch));
  // A pin may name a nightly or a local version, which no plain release equals.
  for (const Requirement& requirement : contents.requirements) {
    if (requirement.name != "torch") continue;
    for (const std::string& word : split_any(requirement.specifiers.str(), ",=<>~! ")) {
      candidates.push_back(word);
    }
  }
  return std::ranges::any_of(candidates, [&](const std::string& text) {
    const auto version = Version::try_parse(text);
    return version && version->part(0) == major && version->part(1) == minor &&
           allows_torch(contents, *version);
  });
}

// Of torch 1.0 to 3.39, as major * 100 + minor.
std::vector<unsigned> allowed_series(const Contents& contents) {
  std::vector<unsigned> allowed;
  for (unsigned major = 1; major <= 3; ++major) {
    for (unsigned minor = 0; minor < 40; ++minor) {
      if (allows_series(contents, major, minor)) allowed.push_back(major * 100 + minor);
    }
  }
  return allowed;
}

std::string describe_torch_requirement(const Contents& contents) {
  std::vector<std::string> texts;
  for (const Requirement& requirement : contents.requirements) {
    if (requirement.name == "torch") texts.push_back(requirement.str());
  }
  return texts.empty() ? "METADATA does not require torch"
                       : "METADATA requires " + join(texts, "; ");
}

void check_torch(const Contents& contents, const Label& label, Findings& findings) {
  if (label.torch && !allows_series(contents, label.torch->part(0), label.torch->part(1))) {
    findings.push_back(make_finding("label-wrong", "",
                                    format("the label says torch {}, but {}", *label.torch,
                                           describe_torch_requirement(contents))));
  }
  // torch's own wheel links its own libraries.
  if (canonical_package_name(contents.wheel->name().distribution) == "torch") return;
  std::vector<std::string> bound;
  std::vector<unsigned> allowed;
  for (const CheckedBinary& binary : contents.binaries) {
    std::vector<std::string> symbols;
    for (const Import& symbol : binary.imports) {
      if (is_torch_symbol(symbol.name)) symbols.push_back(symbol.name);
    }
    if (symbols.empty()) continue;
    if (bound.empty()) allowed = allowed_series(contents);
    bound.push_back(binary.member);
    const bool old_abi = std::ranges::any_of(
        symbols, [](const std::string& name) { return string_abi(name) == StringAbi::old_abi; });
    if (old_abi && !allowed.empty() && allowed.front() >= 200 + first_cxx11_minor) {
      findings.push_back(make_finding(
          "cxx-abi-mismatch", binary.member,
          format("it was built with the old C++ string ABI, but torch has had the C++11 one since "
                 "2.{}, and {}",
                 first_cxx11_minor, describe_torch_requirement(contents))));
    }
  }
  if (allowed.size() <= 1) return;
  for (const std::string& member : bound) {
    findings.push_back(make_finding("torch-unpinned", member,
                                    "it works only with the torch that it was built against, but " +
                                        describe_torch_requirement(contents)));
    if (label.torch) findings.back().hint = format("require torch=={}.*", *label.torch);
  }
}

void check_stable_torch(const Contents& contents, Findings& findings) {
  const TorchUse use = torch_use_of(contents);
  if (!use.oldest || !contents.requires_package("torch")) return;
  const std::vector<unsigned> allowed = allowed_series(contents);
  if (allowed.empty() || allowed.front() >= (use.oldest->part(0) * 100) + use.oldest->part(1))
    return;
  findings.push_back(make_finding("torch-too-old", use.member,
                                  format("its {} needs torch {}, but {}", use.symbol, *use.oldest,
                                         describe_torch_requirement(contents))));
}

// The vendor's library that the binary links, with its major version where that is CUDA's own.
struct Runtime {
  std::string library;
  Vendor vendor;
  std::optional<unsigned> major;
};

std::optional<Runtime> linked_runtime(const CheckedBinary& binary) {
  for (const std::string& name : binary.elf.needed) {
    const std::string stem = name.substr(0, name.find_first_of(".-"));
    const std::vector<std::string> parts =
        split(name.substr(std::min(name.find(".so"), name.size())), '.');
    // By its stem, to take in a bundled copy with a hash in its name.
    const Vendor vendor = Vendor::with(&VendorFacts::runtime, stem);
    if (vendor.is_cuda() && parts.size() > 2) return Runtime{name, vendor, parse_number(parts[2])};
    if (vendor.is_gpu()) return Runtime{name, vendor};
    if (const auto major = cuda_major_of(name))
      return Runtime{name, Vendor::named("cuda")[0], *major};
  }
  return std::nullopt;
}

void check_toolkit(const CheckedBinary& binary, const Toolkit& toolkit, const std::string& claim,
                   Findings& findings) {
  const auto add = [&](const std::string& fact, Severity severity) {
    findings.push_back(
        make_finding("label-wrong", binary.member, format("{}, but {}", fact, claim), severity)
            .caused_by(claim));
  };
  const auto runtime = linked_runtime(binary);
  if (runtime) {
    // A fork also answers to the names of what it is forked from.
    const bool same_vendor =
        runtime->vendor == toolkit.vendor || toolkit.vendor.is_fork_of(runtime->vendor);
    if (!same_vendor || runtime->major.value_or(toolkit.major) != toolkit.major)
      return add("it links " + runtime->library, Severity::error);
  } else if (!toolkit.vendor.is_cuda() &&
             is_for_vendor(binary.code, {.family = GpuArch::Family::nvidia})) {
    // With the runtime linked in statically, only the device code tells.
    return add("it holds CUDA kernels", Severity::error);
  } else if (toolkit.vendor->language != "hip" &&
             is_for_vendor(binary.code, {.family = GpuArch::Family::amd})) {
    return add("it holds HIP kernels", Severity::error);
  }
  if (!toolkit.vendor.is_cuda()) return;
  unsigned of_cubins = 0;
  unsigned of_ptx = 0;
  for (const DeviceUnit& unit : binary.code.units) {
    for (const DeviceImage& image : unit.images) {
      of_cubins = std::max(of_cubins, image.cuda_release / 100);
      if (image.ptx_version != 0) of_ptx = std::max(of_ptx, cuda_major_for_ptx(image.ptx_version));
    }
  }
  if (const unsigned newest = std::max(of_cubins, of_ptx); newest > toolkit.major) {
    add(format("CUDA {} compiled its kernels", newest), Severity::error);
  } else if (!runtime && of_cubins != 0 && newest < toolkit.major) {
    add(format("CUDA {} compiled its kernels", newest), Severity::warning);
  }
}

}  // namespace

Label read_label(std::string_view version) {
  const auto parsed = Version::try_parse(version);
  const std::string local = parsed ? parsed->local() : "";
  Label label;
  if (local.starts_with("cpu") || contains(local, ".cpu")) label.toolkit = Toolkit();
  std::vector<std::string> words = Vendor::each(&VendorFacts::name);
  words.insert(words.begin(), "cu");
  for (const std::string& word : words) {
    const auto number = number_after(local, word);
    if (!number) continue;
    const bool cuda = word == "cu" || word == "cuda";
    // "cu12" names only a major version, and "cu128.20250101" has a date after it.
    const std::vector<std::string> parts = split(*number, '.');
    const bool has_minor = parts.size() > 1 && parts[1].size() == 1;
    label.names_only_major = cuda && parts[0].size() != 3 && !has_minor;
    const std::string minor = has_minor ? parts[1] : "0";
    label.toolkit = Toolkit::try_parse(!cuda                  ? word + *number
                                       : parts[0].size() == 3 ? "cu" + parts[0]
                                                              : format("{}.{}", parts[0], minor));
  }
  for (const char* word : {"torch", "pt"}) {
    if (const auto number = number_after(local, word)) label.torch = torch_series(*number);
  }
  return label;
}

void check_stack_claims(const Contents& contents, const CheckRequest& request, Findings& findings) {
  const std::string& version = contents.wheel->name().version;
  const Label label = read_label(version);
  check_torch(contents, label, findings);
  check_stable_torch(contents, findings);
  for (const CheckedBinary& binary : contents.binaries) {
    if (label.toolkit) {
      check_toolkit(binary, *label.toolkit, "the label is " + version.substr(version.find('+')),
                    findings);
    } else if (request.toolkit) {
      check_toolkit(binary, *request.toolkit, "it was to be built with " + request.toolkit->str(),
                    findings);
    }
  }
}

std::optional<unsigned> linked_cuda_major(const CheckedBinary& binary) {
  const auto runtime = linked_runtime(binary);
  return runtime ? runtime->major : std::nullopt;
}

bool links_gpu_runtime(const CheckedBinary& binary) {
  return linked_runtime(binary).has_value();
}

bool links_torch(const CheckedBinary& binary) {
  return std::ranges::any_of(binary.elf.needed, [](const std::string& name) {
    return name.starts_with("libtorch") || name.starts_with("libc10");
  });
}

bool allows_torch(const Contents& contents, const Version& torch) {
  // Requirements under markers are alternatives; all the others hold at once.
  bool has_alternatives = false;
  bool meets_one = false;
  for (const Requirement& requirement : contents.requirements) {
    if (requirement.name != "torch" || contains(requirement.marker, "extra")) continue;
    const bool met = requirement.specifiers.contains(torch);
    if (requirement.marker.empty() && !met) return false;
    has_alternatives |= !requirement.marker.empty();
    meets_one |= !requirement.marker.empty() && met;
  }
  return !has_alternatives || meets_one;
}

}  // namespace kw
