// Decodes the raw deflate stream in a file. Prints its size, and the best processor time of five.
#include "format/deflate/inflate.h"

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "base/file.h"

int main(int /*argc*/, char** argv) {
  const std::string bytes = kw::read_file(argv[1]);
  const kw::MemorySource source(kw::bytes_of(bytes));
  std::uint64_t size = 0;
  double best = 1e9;
  for (int round = 0; round < 5; ++round) {
    const std::clock_t start = std::clock();
    size = 0;
    for (kw::Inflater inflater(source); !inflater.finished();) size += inflater.next().size();
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  std::printf("%lu %f\n", size, best);
}
