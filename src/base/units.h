// Sizes and durations as people read and write them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kw {

// "10G", "10 GB" and "1.5GB" are powers of 1000; "10GiB" and "10Gi" of 1024; "500" is bytes.
std::optional<std::uint64_t> parse_size(std::string_view text);
// "812 B", "1.4 MB".
std::string format_size(std::uint64_t bytes);
// Seconds, of "90s", "1.5h", "1h30m", "30 days" or "2w". A bare number has no meaning, but for 0.
std::optional<double> parse_duration(std::string_view text);
// "0.4s", "12s", "3m 05s", "1h 02m".
std::string format_duration(double seconds);

class Stopwatch {
 public:
  double seconds() const { return now() - start_; }
  // In seconds, on a clock that all the processes of a machine share.
  double start() const { return start_; }

 private:
  static double now() {
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(time).count();
  }

  double start_ = now();
};

}  // namespace kw
