#include "model/config/key_tables.h"

namespace kw {
namespace {

void set_deferred_tests(Settings& settings, const Value& value) {
  const std::string word = to_lower(trim(value.string()));
  const std::string known = word == "true" ? "all" : word == "false" ? "none" : word;
  settings.wheel.deferred_tests = static_cast<WheelSettings::Deferred>(
      choice_of({.text = known, .key = value.key}, {"none", "command", "all"}));
}

}  // namespace

std::vector<Key> wheel_keys() {
  using enum Key::Scope;
  using enum Key::Type;
  using W = WheelSettings;
  constexpr auto own = &Settings::wheel;
  return {
      {"add-requires", cell, items, "Requirements to add to the wheel's metadata",
       set_requirements<own, &W::add_requires>},
      {"pin-torch", cell, off_by_default,
       "Make the wheel require the torch that its libraries need", set_switch<own, &W::pin_torch>},
      {"strip", cell, off_by_default,
       "Move symbol tables and debug information into files beside the wheel",
       set_switch<own, &W::strip>},
      {"compress-kernels", cell, off_by_default, "Ask nvcc for its smallest fatbins",
       set_switch<own, &W::compress_kernels>},
      {"share-wheels", cell, on_by_default,
       "Give a cell the wheel of another, if its tags and symbols serve both",
       set_switch<own, &W::share>},
      {"defer-tests", cell, text,
       "What to leave to `kernelwheel test`: none, command or all. Default: none",
       set_deferred_tests},
  };
}

}  // namespace kw
