"""What the tests of provided toolchains share: one store, and judges of a wheel."""

import json
import re
import subprocess
import zipfile
from pathlib import Path

from conftest import DEV_CACHE

# It needs a libstdc++ or a libgcc_s that is newer than manylinux_2_28 allows.
MODERN_CXX = r"""
#include <charconv>
#include <condition_variable>
#include <filesystem>
#include <future>
#include <iostream>
#include <sstream>
extern "C" int answer() {
  std::ostringstream text;
  char digits[9] = "";
  std::to_chars(digits, digits + 8, 1.5);
  text << digits << std::filesystem::path("/a/b.c").extension();
  std::mutex mutex;
  std::condition_variable done;
  std::unique_lock lock(mutex);
  bool ready = false;
  auto task = std::async(std::launch::async, [&] {
    std::scoped_lock turn(mutex);
    ready = true;
    done.notify_one();
    return std::filesystem::file_size("/no/such/file");
  });
  done.wait(lock, [&] { return ready; });
  volatile _Float16 half = 42;
  try {
    task.get();
  } catch (const std::system_error& error) {
    std::cout << text.str() << " " << (error.code() == std::errc::no_such_file_or_directory)
              << std::endl;
    return static_cast<float>(half);
  }
  return 0;
}
"""
MODERN_CXX_PRINTS = '1.5".c" 1'


def share_store(tmp_path):
    """Toolchains are too large to install for each test."""
    (DEV_CACHE / "toolchains").mkdir(exist_ok=True)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/toolchains").symlink_to(DEV_CACHE / "toolchains")


def record_of(cell):
    return json.loads(Path(cell["log"]).with_name("build-record.json").read_text())


def log_of(cell):
    return Path(cell["log"]).read_text()


def outcomes(cells, source):
    units = [unit for cell in cells for unit in record_of(cell)["compiles"]]
    return sorted(unit["outcome"] for unit in units if unit["source"].endswith(source))


def traced_steps(cells, source):
    """The programs that ran for a source, in a build with --profile."""
    trace = json.loads(Path(cells[0]["log"]).parents[1].joinpath("trace.json").read_text())
    names = [event["name"].partition(": ") for event in trace["traceEvents"]]
    return [step for file, _, step in names if step and file.endswith(source)]


def auditwheel_tag(cell):
    text = subprocess.check_output(["auditwheel", "show", cell["wheel"]], text=True)
    return re.search(r'"((?:many)?linux\w+)"', text)[1]


def meets_manylinux_2_28(cell):
    glibc = re.match(r"manylinux_2_(\d+)_", auditwheel_tag(cell))
    return "-manylinux_2_28_" in cell["wheel"] and glibc and int(glibc[1]) <= 28


def unpack(cell, folder):
    """The extension module."""
    with zipfile.ZipFile(cell["wheel"]) as archive:
        archive.extractall(folder)
    (module,) = folder.glob("*/_C*.so")
    return module


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)
