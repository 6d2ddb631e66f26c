"""`kernelwheel cc` used alone: what hits, what must miss, and what a hit leaves behind."""

import os
import shutil
import time

import pytest
from cc_lab import CLANG, Project, cudart, program, run
from conftest import BINARY

FILES = {
    "a.cpp": '#include "value.h"\nint value() { return VALUE; }\n',
    "a.cu": '#include "value.h"\n__global__ void k(int* p) { *p = VALUE; }\n'
    "int value() { return VALUE; }\n",
    "late/value.h": "#define VALUE 1\n",
}
SOURCES = {"g++": "a.cpp", CLANG: "a.cpp", "nvcc": "a.cu"}
every_compiler = pytest.mark.parametrize("compiler", SOURCES)
host_compilers = pytest.mark.parametrize("compiler", ["g++", CLANG])


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


def build(project, compiler="g++", *extra, **options):
    arguments = ["-Iearly", "-Ilate", *extra, "-c", SOURCES.get(compiler, "a.cpp"), "-o", "a.o"]
    return project.cc(compiler, *arguments, **options)


@every_compiler
def test_a_header_or_source_that_changes_misses(project, compiler):
    assert build(project, compiler) == "misses"
    (project.folder / "a.o").unlink()
    assert (build(project, compiler), project.value()) == ("hits", 1)
    project.write({"late/value.h": "#define VALUE 2\n"})
    assert (build(project, compiler), project.value()) == ("misses", 2)
    assert project.reason() == "late/value.h changed"
    project.write(FILES)
    assert (build(project, compiler), project.value()) == ("hits", 1)
    project.write({SOURCES[compiler]: "int value() { return 3; }\n"})
    assert (build(project, compiler), project.value()) == ("misses", 3)
    assert project.reason() == "the source changed"


@host_compilers
def test_the_object_is_the_compilers_own(project, compiler):
    arguments = ["-Ilate", "-g", "-O2", "-c", "a.cpp"]
    run([compiler, *arguments, "-o", "plain.o"], project.folder)
    for outcome in ["misses", "hits"]:
        assert project.cc(compiler, *arguments) == outcome
        assert (project.folder / "a.o").read_bytes() == (project.folder / "plain.o").read_bytes()


@pytest.mark.parametrize(
    ("compiler", "reference"), [("g++", ["@flags"]), ("nvcc", ["--options-file", "flags"])]
)
def test_flags_and_options_files_are_inputs(project, compiler, reference):
    project.write({"late/value.h": "", "flags": '"-DVALUE=4"\n'})
    assert (build(project, compiler, *reference), project.value()) == ("misses", 4)
    assert build(project, compiler, "-DVALUE=4") == "hits"
    project.write({"flags": "-DVALUE=5"})
    assert (build(project, compiler, *reference), project.value()) == ("misses", 5)
    assert project.reason() == "the argument -DVALUE changed"


def test_variables_are_inputs(project):
    project.write({"other/value.h": "#define VALUE 6\n"})
    for folder, value in [("late", 1), ("other", 6)]:
        assert project.cc("g++", "-c", "a.cpp", env={"CPATH": folder}) == "misses"
        assert project.value() == value
    assert project.reason() == "the variable CPATH changed"
    assert project.cc("g++", "-c", "a.cpp", env={"CPATH": "other", "UNRELATED": "1"}) == "hits"


def test_nvccs_flag_variables_are_inputs(project):
    project.write({"late/value.h": ""})
    for name, value in [("NVCC_PREPEND_FLAGS", 7), ("NVCC_APPEND_FLAGS", 8)]:
        assert build(project, "nvcc", env={name: f"-DVALUE={value}"}) == "misses"
        assert project.value() == value


def test_a_compiler_that_is_replaced_misses(project, tmp_path):
    copy = tmp_path / "bin" / "g++"
    copy.parent.mkdir()
    shutil.copy(shutil.which("g++"), copy)
    own = os.path.dirname(run(["g++", "-print-prog-name=cc1plus"], tmp_path).stdout)
    assert [build(project, str(copy), "-B", own) for _ in range(2)] == ["misses", "hits"]
    with copy.open("ab") as file:
        file.write(b"patched")
    assert build(project, str(copy), "-B", own) == "misses"
    assert project.reason() == "the compiler changed"


@pytest.mark.parametrize(("compiler", "tool"), [("g++", "as"), ("nvcc", "gcc")])
def test_another_assembler_or_host_compiler_on_path_misses(project, tmp_path, compiler, tool):
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    assert build(project, compiler, env=env) == "misses"
    (tmp_path / "bin").mkdir()
    if tool == "as":
        project.write({"../bin/as": f'#!/bin/sh\nexec {shutil.which("as")} -W "$@"\n'})
    else:
        (tmp_path / "bin" / tool).symlink_to(shutil.which("g++"))
    assert build(project, compiler, env=env) == "misses"
    assert project.reason() == f"{tool} changed"


def test_a_hit_reads_neither_the_compiler_nor_its_headers(project):
    project.write({"late/value.h": "#include <vector>\n#define VALUE 1\n"})
    assert build(project) == "misses"
    hit = f"{BINARY} cc g++ -Iearly -Ilate -c a.cpp; grep rchar /proc/$$/io"
    bytes_read = int(run(["sh", "-c", hit], project.folder, project.env).stdout.split()[1])
    assert (project.stats()["hits"], bytes_read < 200_000) == (1, True)


def test_a_header_that_keeps_its_size_and_time_misses(project):
    header = project.folder / "late/value.h"
    time.sleep(1.1)  # Until its digest is remembered.
    assert [build(project), build(project)] == ["misses", "hits"]
    before = header.stat()
    header.write_text("#define VALUE 9\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (build(project), project.value()) == ("misses", 9)


@pytest.mark.parametrize("compiler", ["g++", "nvcc"])
@pytest.mark.parametrize("header", ["late/value.h", "early/value.h"])
def test_a_header_written_during_the_compile_leaves_no_entry(project, compiler, header):
    # The assembler runs when the headers have been read. It keeps the old time, too.
    script = f"""#!/bin/sh
case "$*" in *-o\\ /dev/null*) ;; *)
  [ -e done ] || {{ echo '#define VALUE 2' > {header}; touch -r a.cpp {header} done; }}
esac
exec {shutil.which("as")} "$@"
"""
    project.write({"tools/as": script, "early/other.h": ""})
    flags = ["-Xcompiler", "-Btools"] if compiler == "nvcc" else ["-Btools"]
    assert (build(project, compiler, *flags), project.value()) == ("uncached", 1)
    assert project.reason() == "an input changed during the compile"
    assert (build(project, compiler, *flags), project.value()) == ("misses", 2)


@every_compiler
def test_a_header_that_shadows_another_misses(project, compiler):
    assert build(project, compiler) == "misses"
    for value, header in [(2, "early/value.h"), (3, "value.h")]:
        project.write({header: f"#define VALUE {value}\n"})
        assert (build(project, compiler), project.value()) == ("misses", value)


SHADOWS = {
    "in a subfolder": ("#include <sub/x.h>", "late/sub/x.h", "early/sub/x.h"),
    "named by a macro": ("#define X <x.h>\n#include X", "late/x.h", "early/x.h"),
    "stringified": ("#define S(x) #x\n#include S(x.h)", "late/x.h", "x.h"),
    "beside a header": ('#include "sub/y.h"', "late/x.h", "late/sub/x.h"),
    "after a comment": ('# /* a */ include /* b */ "x.h"', "late/x.h", "x.h"),
    "for include_next": ("#include <next.h>", "last/next.h", "late/next.h"),
    "forced": ("", "late/forced.h", "forced.h"),
}


@host_compilers
@pytest.mark.parametrize("case", SHADOWS)
def test_every_way_to_shadow_misses(project, compiler, case):
    directive, old, new = SHADOWS[case]
    project.write(
        {
            "a.cpp": directive + "\nint value() { return VALUE; }\n",
            "early/next.h": "#include_next <next.h>\n",
            "early/sub/unrelated.h": "",
            "late/sub/y.h": '#include "x.h"\n',
            "late/forced.h": "",
            old: "#define VALUE 1\n",
        }
    )
    flags = ["-Ilast", "-include", "forced.h"]
    assert [build(project, compiler, *flags) for _ in range(2)] == ["misses", "hits"]
    project.write({new: "#define VALUE 2\n"})
    assert (build(project, compiler, *flags), project.value()) == ("misses", 2)
    assert project.reason() == f"{new} is new"


def test_a_copy_that_pragma_once_hid_is_an_input(project):
    once = "#pragma once\n#undef VALUE\n#define VALUE 1\n"
    source = '#include "x.h"\n#include "y.h"\nint value() { return VALUE; }\n'
    project.write({"a.cpp": source, "x.h": once})
    shutil.copy2(project.folder / "x.h", project.folder / "y.h")
    assert build(project) == "misses"
    project.write({"y.h": once.replace("1", "2")})
    assert (build(project), project.value()) == ("misses", 2)


@every_compiler
def test_has_include_that_changes_its_answer_misses(project, compiler):
    source = "#define MY_HAS_INCLUDE(x) __has_include(x)\n#if MY_HAS_INCLUDE(<maybe/x.h>)\n"
    source += "int value() { return 1; }\n#else\nint value() { return 0; }\n#endif\n"
    project.write({SOURCES[compiler]: source, "late/maybe/x.h": ""})
    assert (build(project, compiler), project.value()) == ("misses", 1)
    (project.folder / "late/maybe/x.h").unlink()
    assert (build(project, compiler), project.value()) == ("misses", 0)
    project.write({"late/maybe/x.h": ""})
    assert (build(project, compiler), project.value()) == ("hits", 1)


def test_a_header_that_only_one_architecture_reads_is_an_input(project):
    source = '#if __CUDA_ARCH__ == 800\n#include "value.h"\n#else\n#define VALUE 0\n#endif\n'
    project.write({"a.cu": source + "__global__ void k(int* p) { *p = VALUE; }\n"})
    flags = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
    assert build(project, "nvcc", *flags) == "misses"
    before = (project.folder / "a.o").read_bytes()
    project.write({"late/value.h": "#define VALUE 2\n"})
    assert build(project, "nvcc", *flags) == "misses"
    assert (project.folder / "a.o").read_bytes() != before


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("const char* s = __DATE__;", "__DATE__"),
        ("const char* s = __TIME__;", "__TIME__"),
        ("const char* s = __TIMESTAMP__;", "__TIMESTAMP__"),
        ('asm(".incbin \\"a.cu\\"");', ".incbin"),
        ("#define X <x.h>\n#if __has_include(X)\n#endif", "__has_include"),
        ("#define ASK(x) __has_include(x)", "__has_include"),
    ],
)
def test_what_depends_on_more_than_its_files_is_not_stored(project, text, reason):
    project.write({"late/value.h": f"#define VALUE 1\n{text}\n"})
    assert [build(project), build(project)] == ["uncached", "uncached"]
    assert reason in project.reason()
    assert project.value() == 1


def test_the_time_in_a_flag_is_not_stored(project):
    assert build(project, "g++", "-DSTAMP=__TIME__") == "uncached"


def test_a_precompiled_header_is_not_passed_over(project):
    assert build(project) == "misses"
    project.write({"other.h": "#define VALUE 2\n"})
    run(["g++", "-x", "c++-header", "other.h", "-o", "value.h.gch"], project.folder)
    assert (build(project), project.value()) == ("uncached", 2)


def test_file_is_spelled_as_without_the_cache(project):
    project.write({"a.cpp": "int value() { return sizeof __FILE__; }\n"})
    for path in ["a.cpp", "./a.cpp", str(project.folder / "a.cpp")]:
        assert project.cc("g++", "-c", path) == "misses"
        assert project.value() == len(path) + 1


def prerequisites(path):
    rule = path.read_text().replace("\\\n", " ").splitlines()[0]
    target, files = rule.split(":", 1)
    return target.strip(), {os.path.realpath(path.parent / file) for file in files.split()}


@every_compiler
@pytest.mark.parametrize("option", ["-MD", "-MMD"])
def test_a_hit_writes_the_dependency_file_and_replays_warnings(project, compiler, option):
    source = SOURCES[compiler]
    project.write({source: '#include <stdio.h>\n#warning "mind this"\n' + FILES[source]})
    arguments = ["-Ilate", "-c", source]
    run([program(compiler), *arguments, option, "-MF", "plain.d", "-o", "b.o"], project.folder)
    assert project.cc(compiler, *arguments, "-o", "a.o") == "misses"
    warnings = project.last.stderr
    assert "mind this" in warnings
    assert project.cc(compiler, *arguments, option, "-o", "b.o") == "hits"
    assert project.last.stderr == warnings
    assert prerequisites(project.folder / "b.d") == prerequisites(project.folder / "plain.d")


@every_compiler
def test_an_error_is_the_compilers_and_is_not_stored(project, compiler):
    project.write({"late/value.h": "#define VALUE undeclared_name\n"})
    plain = run([program(compiler), "-Ilate", "-c", SOURCES[compiler]], project.folder, status=None)
    assert build(project, compiler, status=plain.returncode) == "failures"
    assert project.last.stderr == plain.stderr
    assert not (project.folder / "a.o").exists()


@pytest.mark.parametrize(
    ("flags", "outcome", "side_file"),
    [
        (["-gencode", "arch=compute_80,code=compute_80"], "hits", None),
        (["-rdc=true"], "hits", None),
        (["--threads", "2", "-arch=compute_80", "-code=sm_80,sm_86", "-Xptxas=-v"], "hits", None),
        (["-ccbin", "g++", "-G", "-g"], "hits", None),
        (["-arch=native"], "uncached", None),
        (["--keep"], "uncached", "a.ptx"),
        (["-Xcompiler", "-fstack-usage"], "uncached", "a.su"),
    ],
)
def test_nvccs_modes_give_the_right_output(project, flags, outcome, side_file):
    if outcome == "hits":
        assert build(project, "nvcc", *flags) == "misses"
    assert build(project, "nvcc", *flags) == outcome
    objects = ["a.o"]
    if "-rdc=true" in flags:
        folder = f"-L{cudart()[0].parent}"
        assert project.cc("nvcc", *flags, folder, "-dlink", "a.o", "-o", "link.o") == ""
        objects.append("link.o")
    assert project.value(*objects) == 1
    assert side_file is None or (project.folder / side_file).exists()


@pytest.mark.parametrize("phase", ["-ptx", "-cubin", "-fatbin"])
def test_device_code_is_what_nvcc_itself_makes(project, phase):
    arguments = ["-Ilate", "-arch=sm_80", "-O3", "--use_fast_math", phase, "a.cu"]
    run([program("nvcc"), *arguments, "-o", "plain"], project.folder)
    assert [project.cc("nvcc", *arguments) for _ in range(2)] == ["misses", "hits"]
    ours = project.folder / f"a.{phase[1:]}"
    assert ours.read_bytes() == (project.folder / "plain").read_bytes()


def test_nvcc_also_compiles_plain_cpp(project):
    assert [project.cc("nvcc", "-Ilate", "-c", "a.cpp") for _ in range(2)] == ["misses", "hits"]
    assert project.value() == 1


def test_only_the_steps_whose_input_changed_run_again(project, tmp_path):
    first = ["-gencode=arch=compute_80,code=sm_80"]
    both = [*first, "-gencode=arch=compute_90,code=sm_90"]
    assert build(project, "nvcc", *first) == "misses"
    assert build(project, "nvcc", *both) == "misses"
    assert project.stats()["step_hits"] == 2  # cicc and ptxas for 8.0
    cold = Project(tmp_path / "cold", {})
    assembled = (project.folder / "a.o").read_bytes()
    build(project, "nvcc", *both, env=cold.env)
    assert (project.folder / "a.o").read_bytes() == assembled

    project.write({"a.cu": FILES["a.cu"].replace("return VALUE", "return 5")})
    assert (build(project, "nvcc", *both), project.value()) == ("misses", 5)
    assert project.stats()["step_hits"] == 4  # ptxas for both


@pytest.mark.parametrize("compiler", ["g++", "nvcc"])
def test_several_sources_run_unchanged(project, compiler):
    project.write({"b.cpp": "int other() { return 0; }\n"})
    assert project.cc(compiler, "-Ilate", "-c", "a.cpp", "b.cpp") == "uncached"
    assert project.value("a.o", "b.o") == 1
    assert project.stats()["uncached_reasons"] == {"it has several sources": 1}


def test_queries_and_links_are_not_counted(project):
    assert project.cc("g++", "--version") == ""
    assert project.last.stdout == run(["g++", "--version"], project.folder).stdout
    assert project.cc("g++", "-Ilate", "-E", "a.cpp") == ""
    assert "return 1" in project.last.stdout


def test_an_output_that_is_a_link_or_a_device_stays_one(project):
    (project.folder / "a.o").symlink_to("/dev/null")
    assert build(project) == "uncached"


def test_a_script_is_run_every_time(project):
    project.write({"g++": '#!/bin/sh\nexec g++ -DVALUE=$N "$@"\n', "late/value.h": ""})
    for value in [1, 2]:
        assert (build(project, "./g++", env={"N": value}), project.value()) == ("uncached", value)


@pytest.mark.parametrize("compiler", ["g++", "nvcc"])
def test_a_script_that_only_forwards_counts_as_its_compiler(project, compiler):
    real = shutil.which(program(compiler))
    project.write({f"bin/{compiler}": f'#!/bin/sh\n\nexec {real} "$@"\n'})
    call = [f"bin/{compiler}", "-Ilate", "-c", SOURCES[compiler]]
    assert [project.cc(*call), project.cc(*call)] == ["misses", "hits"]
    project.write(
        {"late/value.h": "", f"bin/{compiler}": f'#!/bin/sh\nexec {real} -DVALUE=5 "$@"\n'}
    )
    assert (project.cc(*call), project.value()) == ("uncached", 5)


def test_the_switch_turns_it_off(project):
    assert build(project, env={"KERNELWHEEL_NO_CACHE": 1}) == ""
    assert project.value() == 1
    assert not project.cache.exists()


def test_the_least_recently_used_entries_go_when_it_is_full(project):
    def compile_with(number):
        return build(project, "g++", f"-DN={number}", env={"KERNELWHEEL_CACHE_SIZE": "20kB"})

    project.write({"late/value.h": "#define VALUE N\n"})
    for number in range(40):
        assert compile_with(number) == "misses"
        assert compile_with(0) == "hits"
        assert project.stats()["size"] <= 20_000
    assert compile_with(1) == "misses"


def test_stats_and_clear(project):
    assert project.stats() | {"folder": "", "disk": {}} == {
        "schema": 1,
        "disk": {},
        "folder": "",
        "limit": 10_000_000_000,
        "uncached_reasons": {},
        **dict.fromkeys(["size", "entries", "hits", "misses", "step_hits"], 0),
        **dict.fromkeys(["failures", "uncached", "faults"], 0),
    }
    build(project)
    assert project.stats()["size"] == sum(entry.stat().st_size for entry in project.entries())
    assert "misses     1\n" in project.kernelwheel("cache", "stats").stdout
    assert project.kernelwheel("cache", "explain", "a.cpp").stdout.endswith("compiled before\n")
    project.write({"../cache/environments/kept": ""})
    project.kernelwheel("cache", "clear")
    assert (project.stats()["misses"], project.entries()) == (0, [])
    assert (project.cache / "environments/kept").exists()
    assert build(project) == "misses"


def test_wrong_usage_is_explained(project):
    assert "required" in project.kernelwheel("cc", status=2).stderr
    assert "not on PATH" in project.kernelwheel("cc", "no-such-cc", "-c", "a.c", status=1).stderr
    size = {"KERNELWHEEL_CACHE_SIZE": "lots"}
    assert "10G" in project.kernelwheel("cc", "g++", "-c", "a.cpp", env=size, status=2).stderr
