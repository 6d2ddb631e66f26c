#include "release/simple_pages.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "base/sha256.h"
#include "base/text.h"
#include "release/links.h"
#include "release/wheel_variants.h"

namespace kw {
namespace {

using Json = nlohmann::ordered_json;
using Wheels = std::vector<const ReleasedWheel*>;

constexpr const char* api_version = "1.1";

std::string html_page(const std::string& title, const std::string& links) {
  return format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"pypi:repository-version\" content=\"{0}\">\n<title>{1}</title>\n</head>\n"
      "<body>\n<h1>{1}</h1>\n{2}</body>\n</html>\n",
      api_version, escape_html(title), links);
}

Json json_page() {
  return {{"meta", {{"api-version", api_version}}}};
}

// A file of a project's page that is no wheel.
using OtherFiles = std::map<std::string, std::string>;

std::string link_to(const ReleasedWheel& wheel, const fs::path& folder) {
  if (!wheel.url.empty()) return wheel.url;
  return quote_path((folder == wheel.folder() ? "" : format("../../{}/", wheel.folder())) +
                    wheel.file_name());
}

OtherFiles variant_lists(const Wheels& wheels) {
  std::map<std::string, Wheels> by_name;
  for (const ReleasedWheel* wheel : wheels) {
    if (!wheel->variant_label.empty())
      by_name[format("{}-{}-variants.json", replace_all(wheel->project, "-", "_"), wheel->version)]
          .push_back(wheel);
  }
  OtherFiles files;
  for (const auto& [name, variants] : by_name) files[name] = variants_json(variants);
  return files;
}

std::string project_html(const fs::path& folder, const Wheels& wheels, const OtherFiles& others) {
  std::string links;
  for (const auto& [name, text] : others)
    links += format("<a href=\"{}\">{}</a><br>\n", quote_path(name), escape_html(name));
  for (const ReleasedWheel* wheel : wheels) {
    links +=
        format("<a href=\"{}\"", escape_html(link_to(*wheel, folder) + "#sha256=" + wheel->sha256));
    if (wheel->yanked) links += format(" data-yanked=\"{}\"", escape_html(*wheel->yanked));
    if (!wheel->requires_python.empty())
      links += format(" data-requires-python=\"{}\"", escape_html(wheel->requires_python));
    // PEP 714 renamed the attribute. Older installers know only the second name.
    links += format(
        " data-core-metadata=\"sha256={0}\" data-dist-info-metadata=\"sha256={0}\">{1}</a><br>\n",
        escape_html(wheel->metadata_sha256), wheel->file_name());
  }
  return html_page("Links for " + folder.filename().native(), links);
}

std::string project_json(const fs::path& folder, const Wheels& wheels, const OtherFiles& others) {
  std::set<Version> versions;
  Json files = Json::array();
  for (const auto& [name, text] : others)
    files.push_back({{"filename", name},
                     {"url", quote_path(name)},
                     {"hashes", {{"sha256", sha256(text).hex()}}},
                     {"size", text.size()}});
  for (const ReleasedWheel* wheel : wheels) {
    versions.insert(wheel->version);
    // The older name is left out here: it crashes some releases of pip (PEP 714).
    Json file = {{"filename", wheel->file_name()},
                 {"url", link_to(*wheel, folder)},
                 {"hashes", {{"sha256", wheel->sha256}}},
                 {"size", wheel->size},
                 {"core-metadata", {{"sha256", wheel->metadata_sha256}}}};
    if (!wheel->requires_python.empty()) file["requires-python"] = wheel->requires_python;
    if (wheel->yanked) file["yanked"] = wheel->yanked->empty() ? Json(true) : Json(*wheel->yanked);
    files.push_back(std::move(file));
  }
  Json page = json_page();
  page["name"] = folder.filename().native();
  for (const Version& version : versions) page["versions"].push_back(version.str());
  page["files"] = std::move(files);
  return compact_json(page) + "\n";
}

}  // namespace

SimplePages simple_pages(const IndexState& state) {
  std::map<fs::path, std::map<std::string, Wheels>> variants;
  for (const ReleasedWheel& wheel : state.wheels) {
    variants[wheel.variant][wheel.project].push_back(&wheel);
    if (!wheel.also_in.empty()) variants[wheel.also_in][wheel.project].push_back(&wheel);
  }
  SimplePages pages;
  for (const auto& [variant, projects] : variants) {
    std::string links;
    Json root = json_page();
    for (const auto& [project, wheels] : projects) {
      const fs::path folder = variant / project;
      const OtherFiles others = variant_lists(wheels);
      for (const auto& [name, text] : others) pages.emplace_back(folder / name, text);
      pages.emplace_back(folder / "index.html", project_html(folder, wheels, others));
      pages.emplace_back(folder / "index.json", project_json(folder, wheels, others));
      links += format("<a href=\"{0}/\">{0}</a><br>\n", project);
      root["projects"].push_back({{"name", project}});
    }
    pages.emplace_back(variant / "index.html", html_page(variant, links));
    pages.emplace_back(variant / "index.json", compact_json(root) + "\n");
  }
  return pages;
}

}  // namespace kw
