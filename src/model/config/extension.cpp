#include "model/config/extension.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "model/config/flags.h"
#include "model/config/table_items.h"

namespace kw {
namespace {

using Words = std::vector<std::string>;

// In the order of Binding.
constexpr std::array<const char*, 5> binding_names = {"torch", "torch-stable", "tvm-ffi", "python",
                                                      "none"};

constexpr std::array<std::pair<const char*, Words ExtensionOptions::*>, 6> list_keys = {
    {{"sources", &ExtensionOptions::sources},
     {"exclude", &ExtensionOptions::exclude},
     {"include-dirs", &ExtensionOptions::include_dirs},
     {"defines", &ExtensionOptions::defines},
     {"libraries", &ExtensionOptions::libraries},
     {"library-dirs", &ExtensionOptions::library_dirs}}};

const Value& defaults_table() {
  static const Value table = embedded_table("data/extensions.toml");
  return table;
}

Version first_torch_with(const char* feature) {
  return Version::parse(defaults_table().at("since").at(feature).string());
}

void extend(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Gives a parser's error the place of the value.
template <typename Parse>
auto located(const Value& value, Parse parse) {
  const std::string& text = value.string();
  try {
    return parse(text);
  } catch (const Error& error) {
    throw value.error(error.what(), error.cause(), error.hint());
  }
}

std::vector<Value> items_of(const Value& value) {
  return value.kind == Value::Kind::list ? value.items : std::vector{value};
}

Binding read_binding(const Value& value) {
  const auto* found = std::ranges::find(binding_names, canonical_key(value.string()));
  if (found == binding_names.end()) {
    throw value.error(format("\"{}\" is not a binding", value.text), {},
                      format("use one of {}", join(binding_names, ", ")));
  }
  return static_cast<Binding>(found - binding_names.begin());
}

std::vector<Vendor> read_vendors(const Value& value) {
  std::vector<Vendor> vendors;
  for (const std::string& word : value.words()) {
    const std::vector<Vendor> named = Vendor::named(word);
    if (named.empty()) {
      throw value.error(format("\"{}\" is not a vendor", word), {},
                        format("use {} or cpu; hip is both rocm and dtk",
                               join(Vendor::each(&VendorFacts::name), ", ")));
    }
    vendors.insert(vendors.end(), named.begin(), named.end());
  }
  if (vendors.empty()) throw value.error("`vendor` is empty", {}, "name one, or leave it out");
  return vendors;
}

void read_flags(const Value& table, ExtensionOptions& options) {
  Words known = {"c", "cxx", "device", "link"};
  extend(known, Vendor::each(&VendorFacts::compiler));
  if (table.kind != Value::Kind::table) {
    throw table.error("`flags` must say which compiler gets them", {},
                      R"(write flags = { cxx = ["-O3"], device = ["-O3"] })");
  }
  for (const Value& list : canonical_items(table)) {
    if (std::ranges::count(known, list.key) == 0) throw list.unknown_key(known);
    for (const Value& item : items_of(list))
      extend(options.flags[list.key], located(item, split_flags));
  }
}

// Throws for a key that is neither an option nor among `others`.
void read_option(const Value& item, ExtensionOptions& options, Words others) {
  for (const auto& [key, field] : list_keys) {
    others.emplace_back(key);
    if (item.key != key) continue;
    options.*field = item.key == "libraries" ? item.words() : item.strings();
    if (std::ranges::count(options.*field, "") > 0)
      throw item.error(format("`{}` has an empty item", key), {}, "remove it");
    return;
  }
  if (item.key == "flags") return read_flags(item, options);
  extend(others, {"flags", "std"});
  if (item.key != "std") throw item.unknown_key(others);
  const std::string text = to_lower(trim(item.string()));
  options.standard = parse_number(text) ? "c++" + text : text;
  if (!matches_glob("c++[0-9]?", options.standard) &&
      !matches_glob("gnu++[0-9]?", options.standard)) {
    throw item.error(format("\"{}\" is not a C++ standard", item.text), {}, "write it like c++20");
  }
}

ExtensionRule read_rule(const Value& table) {
  ExtensionRule rule;
  for (const Value& item : canonical_items(table)) {
    if (item.key == "vendor") {
      rule.vendors = read_vendors(item);
    } else if (item.key == "binding") {
      for (const Value& word : items_of(item)) rule.bindings.push_back(read_binding(word));
    } else if (item.key == "torch") {
      const auto specifiers = Specifiers::try_parse(join(item.strings(), ","));
      if (!specifiers || specifiers->empty()) {
        throw item.error(format("\"{}\" is not a range of versions", join(item.strings(), ",")), {},
                         R"(write it like ">=2.9" or "==2.9.*")");
      }
      rule.torch = *specifiers;
    } else {
      read_option(item, rule.options, {"vendor", "torch"});
    }
  }
  return rule;
}

std::optional<PythonVersion> read_limited_api(const Value& value) {
  if (value.string().find_first_of(".3") != std::string::npos)
    return located(value, PythonVersion::parse);
  if (!value.boolean()) return std::nullopt;
  return PythonVersion::parse(defaults_table().at("limited-api").string());
}

bool is_dotted_name(const std::string& name) {
  return std::ranges::all_of(split(name, '.'), [](const std::string& part) {
    return !part.empty() && !parse_number(part.substr(0, 1)) &&
           std::ranges::all_of(part, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
  });
}

void require_consistent(const Extension& extension, const Value& table) {
  if (!is_dotted_name(extension.name)) {
    throw table.error(extension.name.empty()
                          ? "this extension has no `name`"
                          : format("\"{}\" cannot be the name of an extension", extension.name),
                      {}, "name it as Python would import it, like mypkg._C");
  }
  if (std::ranges::all_of(extension.rules,
                          [](const ExtensionRule& rule) { return rule.options.sources.empty(); })) {
    throw table.error(format("{} has no `sources`", extension.name), {},
                      "list its folders, files or globs");
  }
  if (extension.limited_api && !extension.is_module()) {
    throw table.error(format("{} cannot have `limited-api`", extension.name),
                      "its binding does not use Python at all", "remove the key");
  }
  if (extension.torch_target && extension.binding != Binding::torch_stable) {
    throw table.error(format("{} cannot have `torch-target`", extension.name), {},
                      "use binding = \"torch-stable\", or remove the key");
  }
}

Extension read_extension(const Value& table) {
  Extension extension{.origin = table.origin, .rules = {ExtensionRule()}};
  bool has_binding = false;
  for (const Value& item : canonical_items(table)) {
    if (item.key == "name") {
      extension.name = trim(item.string());
    } else if (item.key == "binding") {
      extension.binding = read_binding(item);
      has_binding = true;
    } else if (item.key == "vendor") {
      extension.vendors = read_vendors(item);
    } else if (item.key == "limited-api") {
      extension.limited_api = read_limited_api(item);
    } else if (item.key == "torch-target") {
      extension.torch_target = located(item, Version::parse);
    } else if (item.key == "translate") {
      extension.translate = item.boolean();
    } else if (item.key == "when") {
      for (const Value& rule : items_of(item)) extension.rules.push_back(read_rule(rule));
    } else {
      read_option(
          item, extension.rules[0].options,
          {"name", "binding", "vendor", "limited-api", "torch-target", "translate", "when"});
    }
  }
  if (!has_binding) {
    throw table.error("this extension has no `binding`", {},
                      format("use one of {}", join(binding_names, ", ")));
  }
  if (extension.binding == Binding::torch_stable && !extension.limited_api)
    extension.limited_api = read_limited_api({.text = "true"});
  require_consistent(extension, table);
  return extension;
}

ExtensionOptions merge(const std::vector<ExtensionRule>& rules, const Extension& extension,
                       const Circumstances& circumstances) {
  const auto admits = [](const auto& wanted, auto actual) {
    return wanted.empty() || std::ranges::count(wanted, actual) > 0;
  };
  ExtensionOptions options;
  for (const ExtensionRule& rule : rules) {
    // A nightly such as 2.9.0a0+git1234567 counts as its release.
    const bool torch_fits =
        rule.torch.empty() || (extension.uses_torch() && circumstances.torch &&
                               rule.torch.contains(circumstances.torch->base()));
    if (torch_fits && admits(rule.vendors, circumstances.vendor) &&
        admits(rule.bindings, extension.binding)) {
      options.add(rule.options);
    }
  }
  return options;
}

}  // namespace

void ExtensionOptions::add(const ExtensionOptions& more) {
  for (const auto& [key, field] : list_keys) extend(this->*field, more.*field);
  for (const auto& [compiler, words] : more.flags) extend(flags[compiler], words);
  if (!more.standard.empty()) standard = more.standard;
}

bool Extension::is_built_for(Vendor vendor) const {
  return vendors.empty() || std::ranges::count(vendors, vendor) > 0;
}

ExtensionOptions Extension::options_for(const Circumstances& circumstances) const {
  return merge(rules, *this, circumstances);
}

ExtensionOptions Extension::defaults_for(const Circumstances& circumstances) const {
  std::vector<ExtensionRule> defaults;
  for (const Value& row : defaults_table().at("when").items) defaults.push_back(read_rule(row));
  return merge(defaults, *this, circumstances);
}

std::optional<PythonVersion> Extension::limited_api_for(const PythonVersion& python,
                                                        const std::optional<Version>& torch) const {
  if (!limited_api || python.free_threaded || python.minor < limited_api->minor)
    return std::nullopt;
  if (uses_torch() && torch && torch->base() < first_torch_with("limited-api")) return std::nullopt;
  return limited_api;
}

std::optional<std::string> Extension::torch_fault(const std::optional<Version>& torch) const {
  if (!uses_torch()) return std::nullopt;
  if (!torch) return format("{} needs torch", name);
  const Version oldest = std::max(first_torch_with("stable-abi"), torch_target.value_or(Version()));
  if (binding == Binding::torch_stable && torch->base() < oldest)
    return format("{} needs the stable ABI of torch {}, but has torch {}", name, oldest, *torch);
  return std::nullopt;
}

std::vector<Extension> read_extensions(const Value& value) {
  std::vector<Extension> extensions;
  for (const Value& table : items_of(value)) {
    Extension extension = read_extension(table);
    if (std::ranges::count(extensions, extension.name, &Extension::name) > 0) {
      throw table.error(format("two extensions are named {}", extension.name), {},
                        "keep one; its `when` tables can add sources for each vendor");
    }
    extensions.push_back(std::move(extension));
  }
  return extensions;
}

WheelReach reach_of(const std::vector<Extension>& extensions, const PythonVersion& python,
                    const Circumstances& circumstances) {
  WheelReach reach{"py3", "none"};
  std::optional<PythonVersion> newest_limited;
  bool one_python = false;
  for (const Extension& extension : extensions) {
    if (!extension.is_built_for(circumstances.vendor)) continue;
    // Any binding may link torch by hand.
    for (const std::string& library : extension.options_for(circumstances).libraries) {
      reach.any_torch &= extension.binding == Binding::torch_stable ||
                         !(library.starts_with("torch") || library.starts_with("c10"));
    }
    if (!extension.is_module()) continue;
    const auto limited = extension.limited_api_for(python, circumstances.torch);
    newest_limited = std::max(newest_limited, limited);
    one_python |= !limited;
    reach.any_torch &= extension.binding != Binding::torch;
  }
  if (one_python) return {PythonVersion{python.minor}.tag(), python.tag(), reach.any_torch};
  if (newest_limited) return {newest_limited->tag(), "abi3", reach.any_torch};
  return reach;
}

}  // namespace kw
