// The tests that a merged wheel has passed or failed. It has no build record, so they lie beside
// it, in WHEEL.tests.json:
//
//   schema        number  1
//   wheel_sha256  text    The file counts only for a wheel of these bytes
//   tests         list    As in a build record
#pragma once

#include "base/file.h"
#include "model/test_run.h"

namespace kw {

// None if there is no such file, or if it is about other bytes. Throws if it is damaged or newer.
std::vector<TestRun> read_merged_tests(const fs::path& wheel, const std::string& sha256);
void add_merged_tests(const fs::path& wheel, const std::string& sha256,
                      const std::vector<TestRun>& runs);

}  // namespace kw
