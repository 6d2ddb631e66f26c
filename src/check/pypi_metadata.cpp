#include "check/pypi_metadata.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"
#include "model/document.h"
#include "model/python/licence_expression.h"
#include "model/python/requirement.h"

namespace kw {
namespace {

using Objections = std::vector<std::string>;

constexpr std::ptrdiff_t longest_summary = 512;
constexpr std::ptrdiff_t longest_url_label = 32;
constexpr std::string_view metadata_versions[] = {"1.0", "1.1", "1.2", "2.1",
                                                  "2.2", "2.3", "2.4", "2.5"};

std::ptrdiff_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

// Each of these says what is wrong with one value, or nothing.

std::string any_text(const std::string& /*value*/) {
  return {};
}

std::string name_fault(const std::string& value) {
  return is_valid_package_name(value) ? "" : "is not a valid name";
}

std::string summary_fault(const std::string& value) {
  if (count_characters(value) <= longest_summary) return {};
  return format("is over {} characters", longest_summary);
}

std::string url_fault(const std::string& value) {
  const std::string url = to_lower(value);
  const bool is_web = url.starts_with("http:") || url.starts_with("https:");
  // PyPI escapes spaces in what follows the host.
  const std::vector<std::string> parts = split_any(url, "/?#");
  const bool has_sound_host = parts.size() < 2 || !contains(parts[1], " ");
  return is_web && has_sound_host ? "" : "is not an http or https URL";
}

std::string labelled_url_fault(const std::string& value) {
  const std::size_t comma = std::min(value.find(','), value.size());
  const std::string_view label = trim(std::string_view(value).substr(0, comma));
  if (label.empty() || comma == value.size()) return "is not a label, a comma and a URL";
  if (count_characters(label) > longest_url_label)
    return format("has a URL label of over {} characters", longest_url_label);
  return url_fault(std::string(trim(value.substr(comma + 1))));
}

// PyPI does not look into a list of several.
std::string email_fault(const std::string& value) {
  if (contains(value.substr(value.rfind('"') + 1), ",")) return {};
  std::string_view address = value;
  if (const std::size_t open = address.rfind('<'); open != address.npos)
    address = address.substr(open + 1, address.rfind('>') - open - 1);
  address = trim(address.substr(0, address.find('(')));
  const std::vector<std::string> parts = split(to_lower(address), '@');
  if (address.empty() || parts.size() > 2) return {};
  const std::vector<std::string> labels = split(parts.back(), '.');
  const bool is_sound =
      parts.size() == 2 && !parts[0].empty() && !contains(parts[1], " ") && labels.size() > 1 &&
      std::ranges::count(labels, "") == 0 &&
      !matches_any({"arpa", "invalid", "local", "localhost", "onion", "test"}, labels.back());
  return is_sound ? "" : "is not an e-mail address";
}

std::string content_type_fault(const std::string& value) {
  const std::vector<std::string> parts = split(replace_all(value, "\"", ""), ';');
  const std::string type = parts.empty() ? "" : to_lower(trim(parts.front()));
  if (type != "text/plain" && type != "text/x-rst" && type != "text/markdown")
    return "is not text/plain, text/x-rst or text/markdown";
  for (const std::string& part : parts) {
    const std::string name = to_lower(trim(part.substr(0, part.find('='))));
    const std::string setting(trim(std::string_view(part).substr(part.find('=') + 1)));
    if (name == "charset" && to_lower(setting) != "utf-8")
      return "names another charset than UTF-8";
    if (name == "variant" && type == "text/markdown" && setting != "GFM" && setting != "CommonMark")
      return "names another variant than GFM or CommonMark";
  }
  return {};
}

std::string classifier_fault(const std::string& value) {
  static const Value table = embedded_table("data/classifiers.toml");
  if (contains(table.at("classifiers").string(), "\n" + value + "\n")) return {};
  return format("is not in PyPI's list of {}", table.at("version").string());
}

std::string requirement_fault(const std::string& value) {
  if (!is_strict_requirement(value)) return "is not a requirement";
  const Requirement requirement = Requirement::try_parse(value).value();
  return requirement.url.empty() ? "" : format("requires {} by URL", requirement.name);
}

std::string pythons_fault(const std::string& value) {
  return value.empty() ||
                 (contains("<>=!~", value.substr(0, 1)) && is_strict_requirement("python" + value))
             ? ""
             : "is not a range of versions";
}

std::string licence_fault(const std::string& value) {
  const std::string fault = licence_expression_fault(value);
  return fault.empty() ? "" : "is no SPDX expression: " + fault;
}

std::string licence_file_fault(const std::string& value) {
  const bool is_plain = !contains(value, "..") && value.find_first_of("*\\") == value.npos &&
                        !value.starts_with('/') && !value.starts_with("./");
  return is_plain ? "" : "is not a plain relative path";
}

std::string import_name_fault(const std::string& value) {
  const std::vector<std::string> parts = split(value, ';');
  if (value.empty()) return {};
  if (parts.size() > 2 || (parts.size() == 2 && trim(parts[1]) != "private"))
    return "has another option than private";
  for (const std::string& word : split(trim(parts[0]), '.')) {
    const bool is_identifier = !word.empty() && (word[0] < '0' || word[0] > '9') &&
                               std::ranges::all_of(word, [](unsigned char c) {
                                 return std::isalnum(c) != 0 || c == '_' || c >= 0x80;
                               });
    if (!is_identifier) return "is not a module's name";
  }
  return {};
}

std::string dynamic_fault(const std::string& value);

struct Field {
  std::string_view name;
  // The version of the metadata that brought it.
  std::string_view since;
  bool repeats;
  std::string (*fault)(const std::string&);
};

constexpr Field fields[] = {
    {"Metadata-Version", "1.0", false, any_text},
    {"Name", "1.0", false, name_fault},
    {"Version", "1.0", false, any_text},
    {"Author", "1.0", false, any_text},
    {"Author-email", "1.0", false, email_fault},
    {"Classifier", "1.1", true, classifier_fault},
    {"Description", "1.0", false, any_text},
    {"Description-Content-Type", "2.1", false, content_type_fault},
    {"Download-URL", "1.1", false, url_fault},
    {"Dynamic", "2.2", true, dynamic_fault},
    {"Home-page", "1.0", false, url_fault},
    {"Import-Name", "2.5", true, import_name_fault},
    {"Import-Namespace", "2.5", true, import_name_fault},
    {"Keywords", "1.0", false, any_text},
    {"License", "1.0", false, any_text},
    {"License-Expression", "2.4", false, licence_fault},
    {"License-File", "2.4", true, licence_file_fault},
    {"Maintainer", "1.2", false, any_text},
    {"Maintainer-email", "1.2", false, email_fault},
    {"Obsoletes", "1.1", true, any_text},
    {"Obsoletes-Dist", "1.2", true, requirement_fault},
    {"Platform", "1.0", true, any_text},
    {"Project-URL", "1.2", true, labelled_url_fault},
    {"Provides", "1.1", true, any_text},
    {"Provides-Dist", "1.2", true, requirement_fault},
    {"Provides-Extra", "2.1", true, name_fault},
    {"Requires", "1.1", true, any_text},
    {"Requires-Dist", "1.2", true, requirement_fault},
    {"Requires-External", "1.2", true, any_text},
    {"Requires-Python", "1.2", false, pythons_fault},
    {"Summary", "1.0", false, summary_fault},
    {"Supported-Platform", "1.1", true, any_text},
};

const Field* find_field(std::string_view name) {
  const auto* found = std::ranges::find(fields, to_lower(name),
                                        [](const Field& field) { return to_lower(field.name); });
  return found == std::end(fields) ? nullptr : found;
}

std::string dynamic_fault(const std::string& value) {
  const Field* field = find_field(value);
  const bool may_be =
      field != nullptr && field->name != "Name" && !field->name.ends_with("Version");
  return may_be ? "" : "is not a field that can be dynamic";
}

void judge_field(const Field& field, const MetadataFile& metadata, const std::string& version,
                 Objections& objections) {
  // setuptools wrote it long before it was defined, so uploaders drop it from older metadata.
  if (field.name == "License-File" && version < field.since) return;
  if (version < field.since)
    objections.push_back(format("{} needs Metadata-Version {}", field.name, field.since));
  const std::vector<std::string> values = metadata.all(field.name);
  if (values.size() > 1 && !field.repeats)
    objections.push_back(format("it has {} more than once", field.name));
  for (const std::string& value : values) {
    // Old backends write that for a field without a value, and PyPI reads it so.
    if (!field.repeats && (value.empty() || value == "UNKNOWN")) continue;
    if (const std::string fault = field.fault(value); !fault.empty()) {
      objections.push_back(field.name == "Summary"
                               ? "its summary " + fault
                               : format("its {} \"{}\" {}", field.name, value, fault));
    }
  }
}

}  // namespace

Objections pypi_metadata_objections(const MetadataFile& metadata) {
  const std::string version = metadata.first("Metadata-Version").value_or("");
  if (std::ranges::count(metadata_versions, version) == 0)
    return {format("its Metadata-Version is \"{}\"", version)};
  Objections objections;
  if (!decodes_as_utf8(metadata.text())) objections.emplace_back("its METADATA is not UTF-8");
  const std::vector<std::string> names = metadata.names();
  for (const std::string& name : std::set(names.begin(), names.end())) {
    if (const Field* field = find_field(name)) {
      judge_field(*field, metadata, version, objections);
    } else {
      objections.push_back(format("twine knows no field {}", name));
    }
  }
  if (metadata.is_folded("Summary")) objections.emplace_back("its summary has several lines");
  if (metadata.first("Description") && !metadata.body().empty())
    objections.emplace_back("it has a description both as a field and below the fields");
  if (const std::string licence = metadata.first("License").value_or("");
      !licence.empty() && licence != "UNKNOWN" && metadata.first("License-Expression")) {
    objections.emplace_back("it has License beside License-Expression");
  }
  std::set<std::string> labels;
  for (const std::string& link : metadata.all("Project-URL")) {
    const std::string label(trim(link.substr(0, link.find(','))));
    if (!labels.insert(label).second)
      objections.push_back(format("it has the URL label \"{}\" twice", label));
  }
  return objections;
}

}  // namespace kw
