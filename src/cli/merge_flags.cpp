#include "cli/merge_flags.h"

#include "base/text.h"

namespace kw {

std::vector<Option> merge_options() {
  return {
      {"--keep-newest", "GLOB", "Members that may differ. That of the newest torch is kept", true},
      {"--module-names", "per-python|one",
       "A module's file for each Python, or one for all. Default: one if the project globs for "
       "it"}};
}

MergeOptions read_merge_options(const Arguments& arguments) {
  MergeOptions options{arguments.all("--keep-newest")};
  if (const auto word = arguments.get("--module-names")) {
    if (*word != "per-python" && *word != "one")
      throw Error::usage(format("--module-names does not take \"{}\"", *word), {},
                         "use per-python or one");
    options.module_names = *word == "one" ? ModuleNames::one : ModuleNames::per_python;
  }
  return options;
}

}  // namespace kw
