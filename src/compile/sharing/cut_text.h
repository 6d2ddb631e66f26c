// From the preprocessor's output to the text that is compiled in its place.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kw::cc {

struct CutRequest {
  // For cicc: the project's host code goes too, as far as it uses Python.
  bool only_device_code = false;
  bool is_c = false;
  // The compiler would not have preprocessed in a step of its own.
  bool adds_a_step = false;
  // What goes of torch's C++ front end: nothing, it too, or it and nothing of Python's.
  enum class FrontEnd : std::uint8_t { stays, goes_too, goes_alone } front_end = FrontEnd::stays;
};

struct CutText {
  std::string text;
  // Why there is none.
  std::string obstacle;
  // Python.h is the first to include these, in an order that each Python has its own of. The text
  // is the same for all of them only if these are included beforehand.
  std::vector<std::string> headers_to_lead;
};

// `preprocessed` is from -dI, with stable paths. HIP's has several passes in it.
CutText cut_text(std::string_view preprocessed, const CutRequest& request);

// Whether two outputs differ only in the order of what system headers declare.
bool differ_only_in_order(std::string_view one, std::string_view other);

}  // namespace kw::cc
