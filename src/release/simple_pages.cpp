#include "release/simple_pages.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "release/links.h"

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

std::string link_to(const ReleasedWheel& wheel) {
  return wheel.url.empty() ? quote_path(wheel.name.str()) : wheel.url;
}

std::string project_html(const std::string& project, const Wheels& wheels) {
  std::string links;
  for (const ReleasedWheel* wheel : wheels) {
    links += format("<a href=\"{}\"", escape_html(link_to(*wheel) + "#sha256=" + wheel->sha256));
    if (!wheel->requires_python.empty())
      links += format(" data-requires-python=\"{}\"", escape_html(wheel->requires_python));
    // PEP 714 renamed the attribute. Older installers know only the second name.
    links += format(
        " data-core-metadata=\"sha256={0}\" data-dist-info-metadata=\"sha256={0}\">{1}</a><br>\n",
        escape_html(wheel->metadata_sha256), wheel->name);
  }
  return html_page("Links for " + project, links);
}

std::string project_json(const std::string& project, const Wheels& wheels) {
  std::set<Version> versions;
  Json files = Json::array();
  for (const ReleasedWheel* wheel : wheels) {
    versions.insert(wheel->version);
    // The older name is left out here: it crashes some releases of pip (PEP 714).
    Json file = {{"filename", wheel->name.str()},
                 {"url", link_to(*wheel)},
                 {"hashes", {{"sha256", wheel->sha256}}},
                 {"size", wheel->size},
                 {"core-metadata", {{"sha256", wheel->metadata_sha256}}}};
    if (!wheel->requires_python.empty()) file["requires-python"] = wheel->requires_python;
    files.push_back(std::move(file));
  }
  Json page = json_page();
  page["name"] = project;
  for (const Version& version : versions) page["versions"].push_back(version.str());
  page["files"] = std::move(files);
  return compact_json(page) + "\n";
}

}  // namespace

void add_simple_pages(const IndexState& state, Publication& publication) {
  std::map<fs::path, std::map<std::string, Wheels>> variants;
  for (const ReleasedWheel& wheel : state.wheels)
    variants[wheel.variant][wheel.project].push_back(&wheel);
  for (const auto& [variant, projects] : variants) {
    std::string links;
    Json root = json_page();
    for (const auto& [project, wheels] : projects) {
      publication.add_page(variant / project / "index.html", project_html(project, wheels));
      publication.add_page(variant / project / "index.json", project_json(project, wheels));
      links += format("<a href=\"{0}/\">{0}</a><br>\n", project);
      root["projects"].push_back({{"name", project}});
    }
    publication.add_page(variant / "index.html", html_page(variant, links));
    publication.add_page(variant / "index.json", compact_json(root) + "\n");
  }
}

}  // namespace kw
