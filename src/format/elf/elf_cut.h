// Takes bytes out of the middle of an ELF file. No address changes.
#pragma once

#include <string_view>

#include "format/splice.h"

namespace kw {

// `contents` must be no larger than the section. Whole pages behind them leave the file if it has a
// PT_NULL header, with which their segment can be split; else they become zeros.
Splice replace_section(const Splice& file, std::string_view name, const Splice& contents);

// Without the pages that nothing describes, as where a patched file had its debug information.
Splice without_gaps(const Splice& file);

}  // namespace kw
