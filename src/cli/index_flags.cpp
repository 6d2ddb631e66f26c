#include "cli/index_flags.h"

#include "base/network.h"
#include "base/text.h"

namespace kw {

Option nightlies_option() {
  return {"--keep-nightlies", "N",
          "Remove all but each project's last N .dev versions from the index"};
}

IndexUpkeep read_upkeep(const Arguments& arguments) {
  IndexUpkeep upkeep{collect(arguments.all("--yank"), IndexUpkeep::Release::parse),
                     arguments.get("--reason").value_or(""),
                     collect(arguments.all("--unyank"), IndexUpkeep::Release::parse)};
  if (arguments.has("--reason") && upkeep.yank.empty()) throw Error::usage("--reason needs --yank");
  if (const auto text = arguments.get("--keep-nightlies")) {
    upkeep.kept_nightlies = parse_number(trim(*text));
    if (!upkeep.kept_nightlies)
      throw Error::usage(format("--keep-nightlies takes a whole number, not \"{}\"", *text));
  }
  if (arguments.has("--ask-hosts"))
    upkeep.asks_hosts = trusted_certificates(Variables::inherited());
  return upkeep;
}

}  // namespace kw
