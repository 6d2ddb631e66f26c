#include "matrix/record/earlier_build.h"

#include <nlohmann/json.hpp>

#include "base/read_json.h"
#include "base/text.h"
#include "matrix/record/build_record.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;
using Texts = std::map<std::string, std::string>;

CondaPackage package_of(const Json& json) {
  const auto field = [&](const char* name) { return json.at(name).get<std::string>(); };
  return CondaPackage::parse(CondaPackage{field("name"), field("version"), field("build"),
                                          field("subdir"), field("file"), field("sha256"),
                                          whole_number(json.at("size"))}
                                 .str());
}

EarlierBuild parse_record(const std::string& text) {
  const Json json = parse_json(text);
  if (json.at("schema") != 1) throw Error("it is of a newer format than this kernelwheel knows");
  EarlierBuild earlier{.cell = json.at("cell").at("name").get<std::string>(),
                       .tools = json.at("tools").get<Texts>(),
                       .packages = json.at("packages").get<Texts>(),
                       .inputs = json.at("inputs").get<Texts>()};
  const Json toolchain = json.value("toolchain", Json::object());
  for (const auto& [role, packages] : toolchain.items()) {
    for (const Json& package : packages) earlier.toolchain[role].push_back(package_of(package));
  }
  for (const std::string& constraint : earlier.constraints()) {
    if (constraint.starts_with('-') || constraint.find_first_of(" \r\n@;") != std::string::npos)
      throw Error(format("\"{}\" is not a package and its version", constraint));
  }
  return earlier;
}

}  // namespace

std::vector<std::string> EarlierBuild::constraints() const {
  std::vector<std::string> lines;
  lines.reserve(packages.size());
  for (const auto& [name, version] : packages) lines.push_back(format("{}=={}", name, version));
  return lines;
}

std::vector<std::string> EarlierBuild::differences(const Texts& tools_now,
                                                   const Texts& inputs_now) const {
  std::vector<std::string> sentences;
  for (const auto& [name, version] : tools) {
    const auto now = tools_now.find(name);
    if (name == "uv" || (now != tools_now.end() && now->second == version)) continue;
    sentences.push_back(format("the record has {} {}, but this build has {}", name, version,
                               now == tools_now.end() ? "none" : now->second));
  }
  for (const char* name : {"source", "settings"}) {
    if (inputs.contains(name) && inputs.at(name) != inputs_now.at(name))
      sentences.push_back(format("the record's {} and this build's differ", name));
  }
  return sentences;
}

std::optional<EarlierBuild> read_earlier_build(const Cell& cell) {
  fs::path file = cell.settings.toolchains.from_record;
  if (file.empty()) return std::nullopt;
  if (is_folder(file))
    file = is_file(file / record_name) ? file / record_name : file / cell.name() / record_name;
  const auto unusable = [&](const std::string& cause) {
    return Error::usage(format("the record {} cannot be used", file), cause,
                        format("give from-record a {}, or an earlier build's --out; --only "
                               "chooses the cells that it has",
                               record_name));
  };
  try {
    return parse_record(read_file(file));
  } catch (const Json::exception& error) {
    throw unusable(format("it is damaged: {}", error.what()));
  } catch (const Error& error) {
    throw unusable(error.cause().empty() ? error.what() : error.cause());
  }
}

}  // namespace kw
