#include "cli/repair_flags.h"

#include <algorithm>

#include "base/error.h"
#include "base/terminal.h"
#include "base/text.h"

namespace kw {
namespace {

constexpr std::uint64_t most_repair_jobs = 1024;

}  // namespace

void add_analysis_options(Command& command) {
  command.options.insert(
      command.options.end(),
      {{"--exclude", "GLOB", "Leave out libraries with this name or path", true},
       {"--include", "GLOB", "Bundle these although a driver or a package provides them", true},
       {"--ldpaths", "DIRS", "Colon-separated folders to search instead of the system's"},
       {"--sysroot", "DIR", "Search the system folders below DIR, for another CPU or C library"},
       {"--site-packages", "DIR", "Leave out libraries that the packages in DIR provide"},
       {"--disable-isa-ext-check", "", "Accept binaries that need more than baseline x86-64"},
       {"--allow-pure-python-wheel", "", "Accept a wheel without binaries"}});
}

RepairOptions read_analysis_options(const Arguments& arguments) {
  RepairOptions options{.check_isa = !arguments.has("--disable-isa-ext-check"),
                        .exclude = arguments.all("--exclude"),
                        .include = arguments.all("--include"),
                        .search = {.sysroot = arguments.get("--sysroot")},
                        .site_packages = arguments.get("--site-packages")};
  if (options.site_packages && !is_folder(*options.site_packages)) {
    throw Error::usage(format("--site-packages {} is not a folder", *options.site_packages));
  }
  if (arguments.has("--ldpaths")) {
    const std::vector<std::string> folders =
        split_any(arguments.get("--ldpaths").value_or(""), ":");
    options.search.system_dirs.emplace(folders.begin(), folders.end());
  }
  options.add_library_dirs(Variables::inherited(),
                           !options.search.system_dirs && !options.search.sysroot);
  return options;
}

void add_wheel_options(Command& command) {
  command.options.insert(command.options.end(),
                         {{"-j,--jobs", "N", "Threads to use (default: the cores, up to 16)"},
                          {"--json", "", "Print the result as JSON"},
                          {"wheel", "WHEEL", "The wheels to read", true, true}});
}

void add_output_options(Command& command) {
  command.options.push_back({"-w,--wheel-dir", "DIR", "Where to write (default: wheelhouse)"});
}

WriteOptions read_output_options(const Arguments& arguments) {
  WriteOptions options = WriteOptions::for_folder(
      arguments.get("--wheel-dir").value_or("wheelhouse"), Variables::inherited());
  for (const std::string& wheel : arguments.all("wheel")) options.inputs.emplace_back(wheel);
  if (const auto text = arguments.get("--jobs")) {
    const std::uint64_t jobs = parse_number(*text).value_or(0);
    if (jobs == 0 || jobs > most_repair_jobs) {
      throw Error::usage(
          format("--jobs takes a number from 1 to {}, not {}", most_repair_jobs, *text));
    }
    options.threads = static_cast<unsigned>(jobs);
  }
  return options;
}

int for_each_wheel(const Arguments& arguments,
                   const std::function<std::vector<std::string>(const fs::path&)>& process) {
  int exit_code = 0;
  for (const std::string& wheel : arguments.all("wheel")) {
    try {
      for (const std::string& warning : process(wheel)) print_warning(warning);
    } catch (const Error& error) {
      print(Stream::err, error.render(uses_colour(Stream::err)));
      exit_code = std::max(exit_code, error.exit_code());
    }
  }
  return exit_code;
}

}  // namespace kw
