#include "model/config/config_schema.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "model/config/settings.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;

// A key's own parser judges its value; the schema knows the shapes that can reach it.
Json shape_of(Key::Type type) {
  switch (type) {
    case Key::Type::on_by_default:
    case Key::Type::off_by_default:
      return {{"type", "boolean"}, {"default", type == Key::Type::on_by_default}};
    case Key::Type::folder:
      return {{"type", "string"}};
    case Key::Type::text:
      return {{"type", Json::array({"string", "number", "boolean"})}};
    case Key::Type::list:
    case Key::Type::items:
      return {{"type", Json::array({"array", "string", "number", "boolean"})},
              {"items", {{"type", Json::array({"string", "number"})}}}};
    case Key::Type::folders:
      return {{"type", "object"}, {"additionalProperties", {{"type", "string"}}}};
    case Key::Type::table:
      break;
  }
  return {{"type", Json::array({"object", "array"})}, {"items", {{"type", "object"}}}};
}

Json table_of(const Json& properties) {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", properties}};
}

}  // namespace

std::string config_schema() {
  Json keys = Json::object();
  Json cell_keys = {{"select", shape_of(Key::Type::list)}};
  cell_keys["select"]["description"] =
      "The cells that this applies to: globs of names, or values of axes";
  for (const Key& key : all_keys()) {
    keys[key.name] = shape_of(key.type);
    keys[key.name]["description"] = key.help;
    if (key.scope == Key::Scope::cell) cell_keys[key.name]["$ref"] = "#/properties/" + key.name;
  }
  Json one_override = table_of(cell_keys);
  one_override["required"] = Json::array({"select"});
  keys["overrides"] = {{"type", "array"},
                       {"description", "Settings for some of the cells"},
                       {"items", one_override}};
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "kernelwheel"}};
  schema.update(table_of(keys));
  return dump_json(schema);
}

}  // namespace kw
