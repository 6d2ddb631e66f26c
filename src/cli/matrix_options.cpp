#include "cli/matrix_options.h"

#include <algorithm>

#include "base/text.h"
#include "model/plan/cell_groups.h"

namespace kw {
namespace {

Option option_for(const Key& key) {
  switch (key.type) {
    case Key::Type::on_by_default:
      return {"--no-" + key.name, "",
              format("Do not {}{}", to_lower(key.help.substr(0, 1)), key.help.substr(1))};
    case Key::Type::off_by_default:
      return {"--" + key.name, "", key.help};
    case Key::Type::text:
      return {"--" + key.name, "TEXT", key.help};
    case Key::Type::folder:
      return {"--" + key.name, "DIR", key.help};
    case Key::Type::list:
      return {"--" + key.name, "LIST", key.help, true};
    case Key::Type::items:
      return {"--" + key.name, "ITEM", key.help + ". Repeatable", true};
    case Key::Type::folders:
      return {"--" + key.name, "NAME=DIR", key.help + ". Repeatable", true};
    case Key::Type::table:
      return {"--" + key.name, "NAME=VALUE", key.help + ". Repeatable", true};
  }
  return {};
}

// What the config file would hold for the same setting.
Value value_of(const Key& key, const std::string& flag, const std::vector<std::string>& texts) {
  Value value{.key = key.name, .origin = flag};
  if (key.type == Key::Type::on_by_default || key.type == Key::Type::off_by_default) {
    value.text = key.type == Key::Type::off_by_default ? "true" : "false";
  } else if (key.type == Key::Type::text || key.type == Key::Type::folder) {
    value.text = texts.empty() ? "" : texts.back();
  } else if (key.type == Key::Type::table || key.type == Key::Type::folders) {
    value.kind = Value::Kind::table;
    for (const std::string& text : texts) {
      const std::size_t equals = text.find('=');
      if (equals == std::string::npos)
        throw value.error(format("\"{}\" has no value", text), {}, "write NAME=VALUE");
      const std::string name = text.substr(0, equals);
      // A backend's setting may be given several times; of any other, the last value counts.
      if (key.name != "config-settings") {
        value.items.push_back({.text = text.substr(equals + 1), .key = name, .origin = flag});
        continue;
      }
      auto item = std::ranges::find(value.items, name, &Value::key);
      if (item == value.items.end())
        item = value.items.insert(item, {.kind = Value::Kind::list, .key = name, .origin = flag});
      item->items.push_back({.text = text.substr(equals + 1)});
    }
  } else {
    value.kind = Value::Kind::list;
    for (const std::string& text : texts) value.items.push_back({.text = text});
  }
  return value;
}

}  // namespace

std::vector<Option> matrix_options() {
  std::vector<Option> options = {
      {"project", "PROJECT", "A folder or an sdist. Default: the current folder"},
      {"--config", "FILE", "Read the settings from this file, not from the project"},
      {"--only", "CELL", "Only these cells: names or globs", true},
      {"--env", "PYTHON",
       "Use this interpreter's environment as it is, with no uv and no network. Repeatable", true},
      {"--json", "", "Print the result as JSON"},
      {"--cuda", "LIST", "CUDA versions: --cuda 13.0 is --toolkit cuda-13.0", true}};
  for (const Key& key : all_keys()) {
    if (key.has_flag) options.push_back(option_for(key));
  }
  return options;
}

PlanRequest plan_request(const Arguments& arguments) {
  PlanRequest request{.project = arguments.get("project").value_or("."),
                      .config_file = arguments.get("--config").value_or(""),
                      .environments = arguments.all("--env"),
                      .only = split_list(join(arguments.all("--only"), " ")),
                      .host = Host::own()};
  for (const Key& key : all_keys()) {
    std::string flag = option_for(key).names;
    std::vector<std::string> texts = arguments.all(flag);
    if (key.name == "toolkit" && arguments.has("--cuda")) {
      // A bare version already means CUDA.
      if (!arguments.has(flag)) flag = "--cuda";
      std::ranges::copy(arguments.all("--cuda"), std::back_inserter(texts));
    }
    if (arguments.has(flag)) request.flags.push_back(value_of(key, flag, texts));
  }
  return request;
}

Option shard_option() {
  return {"--shard", "I/N", "Only part I of N. Cells that share device code stay together"};
}

Plan plan_of_shard(Plan plan, const Arguments& arguments) {
  if (!arguments.has("--shard")) return plan;
  const Shard shard = Shard::parse(arguments.get("--shard").value_or(""));
  const std::vector<CellGroup> groups = group_cells(plan.cells);
  plan.cells.clear();
  for (const CellGroup& group : groups_of_shard(groups, shard))
    std::ranges::copy(group.cells, std::back_inserter(plan.cells));
  if (plan.cells.empty()) {
    plan.notes.push_back(
        format("shard {} is empty: the cells fill only {} of them", shard, groups.size()));
  }
  return plan;
}

}  // namespace kw
