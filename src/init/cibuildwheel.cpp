#include "init/cibuildwheel.h"

#include <algorithm>

#include "base/text.h"
#include "model/config/flags.h"
#include "model/python/policy.h"
#include "model/python/requirement.h"
#include "model/toml_text.h"

namespace kw {
namespace {

using Texts = std::vector<std::string>;

const Value* descend(const Value& root, std::initializer_list<std::string_view> path) {
  const Value* value = &root;
  for (const std::string_view name : path) value = value != nullptr ? value->find(name) : nullptr;
  return value;
}

// A script may have a lone quote in a comment, which must not stop `init`.
Texts shell_words(std::string_view text) {
  try {
    return split_flags(text);
  } catch (const Error&) {
    return split_any(text, " \t\n");
  }
}

// A table, or a text of NAME=VALUE words.
std::map<std::string, Texts> assignments(const Value& value) {
  std::map<std::string, Texts> found;
  if (value.kind == Value::Kind::table) {
    for (const Value& item : value.items) found[item.key] = item.strings();
    return found;
  }
  for (const std::string& word : shell_words(join(value.strings(), " "))) {
    const std::size_t equals = std::min(word.find('='), word.size());
    found[word.substr(0, equals)].push_back(word.substr(std::min(equals + 1, word.size())));
  }
  return found;
}

// Its selectors are globs with braces: cp3{10,11}-*.
bool selects(const std::string& selector, const std::string& build) {
  const std::size_t close = selector.find('}');
  const std::size_t open = selector.rfind('{', close);
  if (close == std::string::npos || open == std::string::npos) return matches_glob(selector, build);
  return std::ranges::any_of(
      split(selector.substr(open + 1, close - open - 1), ','), [&](const std::string& choice) {
        return selects(selector.substr(0, open) + choice + selector.substr(close + 1), build);
      });
}

class Importer {
 public:
  Importer(const Value& pyproject, const Value& table) : pyproject_(pyproject) {
    for (const Value* layer : {&table, table.find("linux")}) {
      if (layer == nullptr) continue;
      for (const Value& option : layer->table()) options_[option.key] = &option;
    }
    for (const char* platform : {"linux", "macos", "windows", "pyodide", "ios", "android"})
      options_.erase(platform);
  }

  CibuildwheelImport run(const std::vector<PythonVersion>& pythons) {
    take_matrix(pythons);
    take_environment();
    take_build_steps();
    take_repair();
    take_tests();
    Texts left;
    for (const auto& [name, value] : options_) left.push_back(name);
    if (!left.empty())
      result_.draft.notes.push_back("not taken over from cibuildwheel: " + join(left, ", "));
    return result_;
  }

 private:
  const Value* take(const std::string& name) {
    const auto node = options_.extract(name);
    return node ? node.mapped() : nullptr;
  }

  Texts take_words(const std::string& name) {
    const Value* value = take(name);
    if (value == nullptr) return {};
    return value->kind == Value::Kind::list ? value->strings() : shell_words(value->string());
  }

  void set(const std::string& key, const std::string& value, std::string_view from) {
    result_.draft.settings.push_back({key, value, format("From cibuildwheel's {}.", from)});
  }

  void take_matrix(const std::vector<PythonVersion>& pythons) {
    Texts cpus;
    for (const std::string& word : take_words("archs")) {
      for (const char* cpu : {"x86_64", "aarch64"}) {
        if (word == cpu || word == "all") cpus.emplace_back(cpu);
      }
      if (word == "native" || word.starts_with("auto"))
        cpus.push_back(cpu_arch_name(own_cpu_arch()));
    }
    if (cpus.empty()) cpus = {cpu_arch_name(own_cpu_arch())};
    const Texts build = take_words("build");
    const Texts skip = take_words("skip");
    const auto is_built = [&](const PythonVersion& python, const std::string& cpu) {
      const auto names_it = [&](const std::string& selector) {
        return selects(selector, format("{}-manylinux_{}", python.tag(), cpu));
      };
      return (build.empty() || std::ranges::any_of(build, names_it)) &&
             std::ranges::none_of(skip, names_it);
    };
    std::set<std::string> used;
    for (const PythonVersion& python : pythons) {
      // Free-threaded builds are had only by asking for them.
      if (python.free_threaded && !contains(join(build, " "), "t-")) continue;
      bool is_used = false;
      for (const std::string& cpu : cpus) {
        if (!is_built(python, cpu)) continue;
        used.insert(cpu);
        is_used = true;
      }
      if (is_used && !build.empty()) result_.pythons.push_back(python);
    }
    if (!used.empty() && used != std::set{cpu_arch_name(own_cpu_arch())})
      set("cpu-arch", toml_list({used.rbegin(), used.rend()}), "archs");
  }

  void take_environment() {
    const Value* value = take("environment");
    if (value == nullptr) return;
    for (const auto& [name, texts] : assignments(*value)) {
      const std::string text = texts.empty() ? "" : texts.back();
      if (text.find_first_of("$`") == std::string::npos) {
        result_.environment[name] = text;
      } else {
        result_.draft.notes.push_back(
            format("cibuildwheel's variable {} needs a shell, and is left out", name));
      }
    }
  }

  void take_build_steps() {
    if (const Value* value = take("config-settings")) {
      std::map<std::string, std::string> settings;
      for (const auto& [name, texts] : assignments(*value))
        settings[name] = texts.size() == 1 ? toml_string(texts[0]) : toml_list(texts);
      if (!settings.empty()) set("config-settings", toml_table(settings), "config-settings");
    }
    // Only a plain `pip install` of names has a counterpart.
    if (!options_.contains("before-build")) return;
    const Texts words = shell_words(join(options_.at("before-build")->strings(), " && "));
    if (words.size() < 3 || words[0] != "pip" || words[1] != "install") return;
    const Texts packages(words.begin() + 2, words.end());
    if (std::ranges::all_of(packages, [](const std::string& text) {
          const auto requirement = Requirement::try_parse(text);
          return requirement && requirement->name != "torch" && !text.starts_with('-');
        })) {
      take("before-build");
      set("build-requires", toml_list(packages), "before-build");
    }
  }

  void take_repair() {
    const std::string image = format("manylinux-{}-image", cpu_arch_name(own_cpu_arch()));
    if (options_.contains(image) && PlatformTag::try_parse(options_.at(image)->string())) {
      set("platform", toml_string(take(image)->string()), image);
      result_.draft.settings.back().comment += " It needs a system or a sysroot that old.";
      result_.draft.settings.back().is_suggestion = true;
    }
    if (!options_.contains("repair-wheel-command")) return;
    const Texts words = shell_words(join(options_.at("repair-wheel-command")->strings(), " && "));
    if (!words.empty() && (words[0] != "auditwheel" || std::ranges::count(words, "&&") != 0))
      return;
    take("repair-wheel-command");
    if (words.empty()) set("repair", "false", "repair-wheel-command");
    Texts excluded;
    for (std::size_t i = 1; i < words.size(); ++i) {
      std::string_view word = words[i];
      if (consume(word, "--exclude=") || words[i - 1] == "--exclude") excluded.emplace_back(word);
    }
    if (!excluded.empty()) set("exclude-libraries", toml_list(excluded), "repair-wheel-command");
  }

  void take_tests() {
    Texts packages = take_words("test-requires");
    for (const std::string& extra : split_list(join(take_words("test-extras"), " "))) {
      if (const Value* listed = descend(pyproject_, {"project", "optional-dependencies", extra})) {
        std::ranges::copy(listed->strings(), std::back_inserter(packages));
      } else {
        result_.draft.notes.push_back(format("add the extra `{}` to test-requires", extra));
      }
    }
    if (!packages.empty()) set("test-requires", toml_list(packages), "test-requires and extras");
    const Value* value = take("test-command");
    const std::string command = value != nullptr ? join(value->strings(), " && ") : "";
    if (command.empty()) return;
    set("test-command", toml_string(replace_all(command, "{package}", "{project}")),
        "test-command");
  }

  const Value& pyproject_;
  std::map<std::string, const Value*> options_;
  CibuildwheelImport result_;
};

}  // namespace

CibuildwheelImport import_cibuildwheel(const Value& pyproject,
                                       const std::vector<PythonVersion>& pythons) {
  const Value* table = descend(pyproject, {"tool", "cibuildwheel"});
  return table != nullptr ? Importer(pyproject, *table).run(pythons) : CibuildwheelImport();
}

}  // namespace kw
