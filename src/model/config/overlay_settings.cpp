#include "model/config/key_tables.h"

namespace kw {

std::vector<Key> overlay_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using O = OverlaySettings;
  constexpr auto own = &Settings::overlay;
  return {
      {"overlay", run, folder, "A folder to lay over the staged project, or to give build-command",
       set_text<own, &O::folder>},
      {"build-command", run, text,
       "A shell command that builds the wheel in the backend's place. Takes {source}, {overlay}, "
       "{out} and the cell's values",
       set_text<own, &O::build_command>},
      {"require-source", run, items, "Globs that must each match a file of the project",
       set_strings<own, &O::require_source>},
      {"require-overlay", run, items, "Globs that must each match a file of the overlay",
       set_strings<own, &O::require_overlay>},
  };
}

}  // namespace kw
