"""Holds the cache's key against the files and variables that the real compilers ask for.

A file is covered if a hit has to read it once the memory of file hashes is gone. A variable is
covered if setting it ends the hits.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from cc_lab import CLANG, Project, program, run
from conftest import BINARY
from dev_cache import conda_prefix

# It calls no stdio, because allocators ask for variables too.
SPY = r"""
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
extern char** environ;
char* getenv(const char* name) {
  size_t size = strlen(name);
  struct iovec line[] = {{(char*)name, size}, {"\n", 1}};
  int log = open(LOG, O_WRONLY | O_APPEND | O_CREAT, 0600);
  writev(log, line, 2);
  close(log);
  for (char** entry = environ; entry && *entry; ++entry)
    if (!strncmp(*entry, name, size) && (*entry)[size] == '=') return *entry + size + 1;
  return 0;
}
char* secure_getenv(const char* name) { return getenv(name); }
"""
HOST = '#include <stdio.h>\n#include "a.h"\nint value() { return VALUE; }\n'
KERNEL = '#include "a.h"\n__global__ void k(float* x) { *x = sinf(*x) + VALUE; }\n'
FILES = {
    "include/a.h": "#define VALUE 1\n",
    "a.c": HOST,
    "a.cpp": HOST,
    "a.cu": KERNEL,
    "a.hip": "#include <hip/hip_runtime.h>\n" + KERNEL,
}
COMMANDS = {
    "gcc": ["gcc", "a.c"],
    "g++": ["g++", "a.cpp"],
    "clang": [CLANG, "a.cpp"],
    "nvcc 12": ["nvcc", "-arch=sm_80", "a.cu"],
    "nvcc 13": ["nvcc", "-arch=sm_80", "a.cu"],
    "hipcc": ["hipcc", "--offload-arch=gfx906", "a.hip"],
}

# Why each cannot change an object.
HARMLESS_FILES = {
    r"/(proc|sys|dev)/.*": "the machine's state; with =native, the processor is in the key",
    r"/etc/ld\.so\.cache": "it only leads to libraries, which are covered",
    r"/usr/bin/(ba|da)?sh": "nvcc starts its steps with it, and the launcher without",
    r".*/lib(dl|pthread|rt|gcc_s)\.so\.\d": "nvcc's tools get threads and unwinding from them",
    r"/usr/(lib|share)/locale/.*|/etc/locale\.alias|.*/gconv/.*": "the language of messages",
    r"/etc/localtime|/usr/share/zoneinfo/.*": "units that tell the time are not stored",
    r"/usr/lib/os-release|/etc/\w+[-_](release|version)": "clang picks the linker's options by it",
}
HARMLESS_VARIABLES = {
    r"PATH": "the programs that are found on it are covered",
    r"PWD": "it is covered where it is another name of the working folder, and else ignored",
    r"TMPDIR|TMP|TEMP|TEMPDIR": "the launcher gives each compile its own",
    r"SOURCE_DATE_EPOCH|TZ": "units that tell the time are not stored",
    r"TERM|COLUMNS|NO_COLOR|LC_\w+": "the look of messages",
    r"MAKEFLAGS|MALLOC_\w+": "jobs and memory",
    r"OBJC\w*_INCLUDE_PATH|AS_SECURE_LOG_FILE": "for Objective-C and Darwin",
    r"CC_(PRINT|LOG)_\w+|LLD_REPRODUCE": "they ask for a log beside the object",
    r"FORCE_CLANG_DIAGNOSTICS_CRASH|LLD_IN_TEST": "for LLVM's own tests of how it ends",
    r"PERL\w*|DPKG_RUNNING_VERSION": "hipcc's script asks, and it is run for each call",
    r"bar": "LLVM asks for it to keep code from being optimised away, and ignores the answer",
}


def cuda_12():
    parts = ["nvcc-tools", "nvcc-dev_linux-64", "nvvm-impl", "cudart-dev_linux-64"]
    specs = ["cuda-version=12.9", *(f"cuda-{part}" for part in parts)]
    return conda_prefix("nvcc-12.9", specs) / "bin/nvcc"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


@pytest.fixture(params=COMMANDS)
def command(request):
    compiler, *words = COMMANDS[request.param]
    compiler = cuda_12() if request.param == "nvcc 12" else program(compiler)
    return [str(compiler), *words, "-Iinclude", "-O2", "-c", "-o", "a.o"]


def files_read(project, *command):
    """Those that are still there: the compiler's temporary files are not."""
    logs = project.folder.parent / "trace"
    logs.mkdir()
    trace = ["strace", "-ff", "-qq", "-z", "-y", "-e", "trace=open,openat,execve", "-o", logs / "p"]
    run([*trace, *command], project.folder, project.env)
    text = "".join(log.read_text() for log in logs.iterdir())
    shutil.rmtree(logs)
    paths = re.findall(r"O_RDONLY.*= \d+<(/.*)>$", text, re.M)
    programs = re.findall(r'^execve\("(.*?)"', text, re.M)
    return [
        {os.path.realpath(project.folder / name) for name in names if os.path.isfile(name)}
        for names in (paths, programs)
    ]


def variables_asked(project, command):
    log, spy = project.folder / "asked", project.folder / "spy.so"
    project.write({"spy.c": SPY})
    run(["gcc", "-w", "-shared", "-fPIC", f'-DLOG="{log}"', "spy.c", "-o", spy], project.folder)
    run(command, project.folder, {"LD_PRELOAD": spy})
    return set(log.read_text().split())


def unexplained(names, reasons):
    return sorted(name for name in names if not any(re.fullmatch(r, name) for r in reasons))


def uncovered_files(project, command, plain_command):
    read, started = files_read(project, *plain_command)
    assert str(project.folder / "include/a.h") in read
    assert project.cc(*command) == "misses"
    (project.cache / "compile/digests-1").unlink()
    covered, run_again = files_read(project, BINARY, "cc", *command)
    assert project.stats()["hits"] == 1
    return unexplained((read | started) - covered - run_again, HARMLESS_FILES)


def test_every_file_that_is_read_is_covered(project, command):
    assert uncovered_files(project, command, command) == []


def test_the_audit_sees_a_file_that_is_not_covered(project):
    project.write({"more.h": ""})
    command = ["gcc", "a.c", "-Iinclude", "-c"]
    found = uncovered_files(project, command, [*command, "-include", "more.h"])
    assert [Path(path).name for path in found] == ["more.h"]


def test_every_variable_that_is_asked_for_is_covered(project, command):
    asked = variables_asked(project, command)
    assert "CPATH" in asked
    assert project.cc(*command) == "misses"

    def is_hit(name):
        # With nowhere for temporary files, a miss ends at once.
        return project.cc(*command, env={name: "-DOTHER", "TMPDIR": "/proc"}, status=None) == "hits"

    assert is_hit("NO_COMPILER_READS_THIS")
    assert list(filter(is_hit, unexplained(asked, HARMLESS_VARIABLES))) == []
