// The tables of data/, with the rows of the file that KERNELWHEEL_TABLES names.
#pragma once

#include <string>
#include <vector>

#include "model/document.h"

namespace kw {

// The user's rows come first, so that they take the place of ours.
std::vector<Value> table_rows(const Value& table, const std::string& key);
// The user's value, or else ours.
const Value& table_value(const Value& table, const std::string& key);
// Whether the user wants the tool to be asked about "cuda-13.5" or "torch-2.16.0".
bool is_forgotten(const std::string& name);
// Throws, with its place, at the first fault in the user's file.
void require_sound_user_tables();

}  // namespace kw
