// The library that takes the place of one which differs among a merged wheel's cells.
//
// Its constructor reads the version.py of the torch that the loader finds, opens the copy for that
// torch and this Python, and rewrites its own symbols to be that copy's. It runs no Python code, as
// that could deadlock under the loader's lock. A constructor cannot make dlopen fail, so if no copy
// fits it leaves an exception for the caller: ImportError from PyInit, or else OSError.
#pragma once

#include <set>

#include "format/splice.h"
#include "model/merged_wheel.h"

namespace kw {

struct Dispatcher {
  // What is not set matches any.
  struct Choice {
    std::optional<PythonVersion> python;
    std::optional<Version> torch;
    // In the dispatcher's folder.
    std::string file;
  };

  std::uint16_t machine = 0;
  // Leads to torch's libraries.
  std::vector<std::string> run_path;
  std::set<std::string> symbols;
  std::vector<Choice> choices;
  // A variable of torch/version.py, and a glob for its value: "cuda" and "13.*". Both may be empty.
  std::string toolkit_variable;
  std::string toolkit_glob;
  // For the error: "demo 1.0", and "Python 3.12 with torch 2.11, for CUDA 13".
  std::string title;
  std::string serves;

  Splice write() const;
};

}  // namespace kw
