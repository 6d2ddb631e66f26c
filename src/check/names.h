// C++ symbols and translation units as people read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/device/device_code.h"

namespace kw {

// Anything that is not a mangled name is returned as it is.
std::string demangle(const std::string& symbol);
// "at::empty" for "at::empty(long, bool)": without parameters, template arguments or result.
std::string function_name(const std::string& symbol);

// Which std::string a symbol's signature names.
enum class StringAbi { neither, old_abi, cxx11 };
StringAbi string_abi(const std::string& symbol);
// The same text for a function in either string ABI.
std::string abi_neutral_name(const std::string& symbol);

// Its source file if that is known, else one of its kernels.
std::string unit_name(const DeviceUnit& unit);
// The targets that hold kernels, each once, in their natural order.
std::vector<std::string> kernel_targets(const DeviceCode& code);
// Orders sm_90 before sm_100, and cubins before PTX.
bool target_precedes(const std::string& left, const std::string& right);

}  // namespace kw
