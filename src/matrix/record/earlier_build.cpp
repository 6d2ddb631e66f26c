#include "matrix/record/earlier_build.h"

#include "base/text.h"

namespace kw {

std::vector<std::string> EarlierBuild::constraints() const {
  std::vector<std::string> lines;
  lines.reserve(packages.size());
  for (const auto& [name, version] : packages) lines.push_back(format("{}=={}", name, version));
  return lines;
}

std::vector<std::string> EarlierBuild::differences(const BuildRecord& now) const {
  std::vector<std::string> sentences;
  for (const auto& [name, version] : tools) {
    const std::string own = now.tools.contains(name) ? now.tools.at(name) : "none";
    if (name != "uv" && own != version)
      sentences.push_back(
          format("the record has {} {}, but this build has {}", name, version, own));
  }
  for (const char* name : {"source", "settings"}) {
    if (inputs.contains(name) && inputs.at(name) != now.inputs.at(name))
      sentences.push_back(format("the record's {} and this build's differ", name));
  }
  return sentences;
}

std::optional<EarlierBuild> read_earlier_build(const Cell& cell) {
  fs::path file = cell.settings.toolchains.from_record;
  if (file.empty()) return std::nullopt;
  if (is_folder(file))
    file = is_file(file / record_name) ? file / record_name : file / cell.name() / record_name;
  try {
    const StoredRecord stored = read_record(file);
    EarlierBuild earlier{stored.build, stored.summary.times.cell};
    for (const std::string& constraint : earlier.constraints()) {
      if (constraint.starts_with('-') || constraint.find_first_of(" \r\n@;") != std::string::npos)
        throw Error(format("\"{}\" is not a package and its version", constraint));
    }
    return earlier;
  } catch (const Error& error) {
    throw Error::usage(format("the record {} cannot be used", file),
                       error.cause().empty() ? error.what() : error.cause(),
                       format("give from-record a {}, or an earlier build's --out; --only chooses "
                              "the cells that it has",
                              record_name));
  }
}

}  // namespace kw
