// The parts of the table of keys, each defined beside its settings, and the setters they share.
#pragma once

#include <vector>

#include "base/text.h"
#include "model/config/settings.h"

namespace kw {

std::vector<Key> wheel_keys();
std::vector<Key> toolchain_keys();
std::vector<Key> container_keys();
std::vector<Key> overlay_keys();
std::vector<Key> cluster_keys();
std::vector<Key> backend_keys();

// The place of the value's word among `choices`. Throws if it is none of them.
std::size_t choice_of(const Value& value, const std::vector<std::string>& choices);
// Throws unless each is a requirement, once a cell's placeholders are filled in.
std::vector<std::string> requirements_of(const Value& value);

// The field that a path of member pointers leads to: <&Settings::cluster, &ClusterSettings::nodes>.
template <auto... Members>
auto& field_of(Settings& settings) {
  return (settings.*....*Members);
}

template <auto... Members>
void set_switch(Settings& settings, const Value& value) {
  field_of<Members...>(settings) = value.boolean();
}

template <auto... Members>
void set_text(Settings& settings, const Value& value) {
  field_of<Members...>(settings) = std::string(trim(value.string()));
}

template <auto... Members>
void set_strings(Settings& settings, const Value& value) {
  field_of<Members...>(settings) = value.strings();
}

template <auto... Members>
void set_requirements(Settings& settings, const Value& value) {
  field_of<Members...>(settings) = requirements_of(value);
}

template <auto... Members>
void set_words(Settings& settings, const Value& value) {
  field_of<Members...>(settings) = value.words();
}

}  // namespace kw
