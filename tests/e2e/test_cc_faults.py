"""The compile cache under damage, interruption, full disks and concurrent use."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from cc_lab import Cell, Project, is_alive, program, toolkit, value_of, variables, wait_until, write
from conftest import BINARY

SOURCE = "int value() { return 1; }\n"
FILES = {"a.cpp": SOURCE, "a.cu": SOURCE}


def assembler(folder, script):
    """A tool of the compiler's that runs `script` first, except in the launcher's probe."""
    real = shutil.which("as")
    text = f'#!/bin/sh\ncase "$*" in *-o\\ /dev/null*) ;; *)\n{script}\nesac\nexec {real} "$@"\n'
    write(folder, {"tools/as": text})
    return f"-B{folder}/tools"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: b"KWC1\x28\xb5\x2f\xfd\xe4" + b"\xff" * 40,
    ],
)
def test_a_corrupt_entry_is_compiled_again_with_one_warning(tmp_path, damage):
    project = Project(tmp_path, FILES)
    project.cc("g++", "-c", "a.cpp")
    for entry in project.entries():
        entry.write_bytes(damage(entry.read_bytes()))
    assert (project.cc("g++", "-c", "a.cpp"), project.value()) == ("misses", 1)
    assert project.last.stderr.count("warning:") == 1
    assert (project.cc("g++", "-c", "a.cpp"), project.last.stderr) == ("hits", "")


def test_an_entry_under_another_key_is_not_used(tmp_path):
    project = Project(tmp_path, {"a.cpp": "int value() { return N; }\n"})
    project.cc("g++", "-DN=1", "-c", "a.cpp")
    first = project.entries()
    project.cc("g++", "-DN=2", "-c", "a.cpp")
    second = [entry for entry in project.entries() if entry not in first]
    for wrong in first:
        for entry in second:
            shutil.copy(wrong, entry)
        assert (project.cc("g++", "-DN=2", "-c", "a.cpp"), project.value()) == ("misses", 2)


def test_damage_to_the_other_files_changes_no_result(tmp_path):
    project = Project(tmp_path, FILES)
    project.cc("g++", "-c", "a.cpp")
    for path in (project.cache / "compile").iterdir():
        if path.is_file():
            path.write_bytes(b"\xff" * max(path.stat().st_size, 100))
    assert project.cc("g++", "-c", "a.cpp") == "hits"
    assert (project.cc("g++", "-O1", "-c", "a.cpp"), project.value()) == ("misses", 1)


def test_a_cache_that_cannot_be_written_warns_once_in_a_build(tmp_path):
    # A file in its place stops root too, which permissions would not.
    (tmp_path / "cache").write_text("")
    cell = Cell(tmp_path, "cell", FILES, cuda=toolkit())
    assert cell.run("sh", "-c", "g++ -c a.cpp && nvcc -c a.cu") == ["compiled", "compiled"]
    assert cell.last.stderr.count("warning:") == 1
    assert value_of(cell.source, "a.o") == 1


def test_a_read_only_cache_still_gives_its_hits(tmp_path):
    project = Project(tmp_path, FILES)
    project.cc("g++", "-c", "a.cpp")
    subprocess.run(["chmod", "-R", "a-w", project.cache], check=True)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    ran = assembler(tmp_path, "touch assembled")
    env = variables(project.env)
    for flags, assembled in [([], False), ([ran], True)]:
        (project.folder / "a.o").unlink()
        command = [*as_user, BINARY, "cc", "g++", *flags, "-c", "a.cpp"]
        result = subprocess.run(command, cwd=project.folder, env=env, capture_output=True)
        assert (result.returncode, result.stderr.count(b"warning:"), project.value()) == (0, 1, 1)
        assert (project.folder / "assembled").exists() == assembled
    subprocess.run(["chmod", "-R", "u+w", project.cache], check=True)


def test_a_full_disk_leaves_no_part_of_an_entry(tmp_path):
    # Writes stop at this size. The object fits; the list of its many headers does not.
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    headers = {f"{n}.h": f"// {n}\n" for n in range(400)}
    source = "".join(f'#include "{name}"\n' for name in headers) + SOURCE
    project = Project(tmp_path, {**headers, "a.cpp": source})
    command = [BINARY, "cc", "g++", "-c", "a.cpp"]
    env = variables(project.env)
    result = subprocess.run(
        command, cwd=project.folder, env=env, preexec_fn=fill_disk, capture_output=True
    )
    assert (result.returncode, result.stderr.count(b"warning:"), project.value()) == (0, 1, 1)
    assert (project.cc("g++", "-c", "a.cpp"), project.last.stderr) == ("misses", "")


@pytest.mark.parametrize("compiler", ["g++", "nvcc"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_compile_leaves_nothing_behind(tmp_path, compiler, ending):
    project = Project(tmp_path, FILES)
    flag = assembler(tmp_path, "[ -e pid ] || { echo $$ > new; mv new pid; sleep 100; }")
    arguments = [flag, "-c", "a.cpp"] if compiler == "g++" else ["-Xcompiler", flag, "-c", "a.cu"]
    temp = tmp_path / "temp"
    temp.mkdir()
    launcher = subprocess.Popen(
        [BINARY, "cc", program(compiler), *arguments],
        cwd=project.folder,
        env=variables({**project.env, "TMPDIR": temp}),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((project.folder / "pid").exists)
    launcher.send_signal(ending)
    assert launcher.wait() == -ending
    wait_until(lambda: not is_alive(int((project.folder / "pid").read_text())))
    wait_until(lambda: not any(temp.iterdir()))
    assert not (project.folder / "a.o").exists()
    assert (project.cc(compiler, *arguments), project.last.stderr) == ("misses", "")


def test_a_waiter_takes_over_from_a_build_that_is_killed(tmp_path):
    pid = tmp_path / "pid"
    flag = assembler(tmp_path, f"[ -e {pid} ] || {{ echo $$ > new; mv new {pid}; sleep 100; }}")
    cells = [Cell(tmp_path, name, FILES) for name in "ab"]
    first = cells[0].start("g++", flag, "-c", "a.cpp", jobs=1)
    wait_until(pid.exists)
    second = cells[1].start("g++", flag, "-c", "a.cpp", jobs=1)
    first.kill()
    assert (first.wait(), second.wait(60), cells[1].outcomes()) == (-9, 0, ["compiled"])
    wait_until(lambda: not is_alive(int(pid.read_text())))


def overlaps(log):
    """How many ran at each start, from a log of + and - lines."""
    running, seen = 0, []
    for mark in log.read_text().split():
        running += 1 if mark == "+" else -1
        seen += [running] if mark == "+" else []
    return seen


def test_concurrent_cells_compile_each_file_once_within_the_job_limit(tmp_path):
    log = tmp_path / "log"
    flag = assembler(tmp_path, f"echo + >> {log}; sleep 0.3; echo - >> {log}")
    files = {f"{n}.cpp": f"int f{n}() {{ return {n}; }}\n" for n in range(5)}
    cells = [Cell(tmp_path, name, files) for name in "abc"]
    script = f"for f in *.cpp; do g++ {flag} -c $f & done; wait"
    assert [p.wait(120) for p in [c.start("sh", "-c", script, jobs=2) for c in cells]] == [0] * 3
    outcomes = sorted(outcome for cell in cells for outcome in cell.outcomes())
    assert outcomes == ["compiled"] * 5 + ["shared"] * 10
    assert len(overlaps(log)) == 5
    assert max(overlaps(log)) == 2


def test_pythons_do_not_wait_for_an_object_that_they_cannot_use(tmp_path):
    # Each goes on only when both have got this far.
    here = tmp_path / "here"
    meet = f"touch {here}$$; until [ $(ls {here}* | wc -l) = 2 ]; do sleep 0.02; done"
    flag = assembler(tmp_path, meet)
    files = {"a.cpp": "#include <Python.h>\nint PyInit_a() { return PY_MINOR_VERSION; }\n"}
    cells = [Cell(tmp_path, f"cp3{minor}", files, minor) for minor in (11, 12)]
    builds = [cell.start("g++", flag, *cell.includes, "-c", "a.cpp") for cell in cells]
    try:
        assert [build.wait(60) for build in builds] == [0, 0]
    finally:
        for build in builds:
            build.kill()


def test_a_compiler_killed_for_memory_is_retried_alone(tmp_path):
    log = tmp_path / "log"
    script = f"""echo + >> {log}; sleep 0.4; echo - >> {log}
[ -e {tmp_path}/killed ] || [ -z "$HUNGRY" ] || {{ touch {tmp_path}/killed; kill -9 $$; }}
[ -z "$HUNGRY" ] || [ $(grep -c + {log}) = $(grep -c -e - {log}) ] || touch {tmp_path}/crowded"""
    flag = assembler(tmp_path, script)
    cell = Cell(tmp_path, "cell", {f"{n}.cpp": "" for n in range(5)} | {"a.cpp": SOURCE})
    others = f"for n in 0 1 2 3 4; do g++ {flag} -c $n.cpp & done"
    script = f"HUNGRY=1 g++ {flag} -c a.cpp & sleep 0.2; {others}; wait"
    assert cell.start("sh", "-c", script, jobs=2).wait(120) == 0
    assert (cell.outcomes(), value_of(cell.source, "a.o")) == (["compiled"] * 6, 1)
    assert len(overlaps(log)) == 7
    assert not (tmp_path / "crowded").exists()


def test_a_compiler_that_is_always_killed_fails_and_is_not_cached(tmp_path):
    project = Project(tmp_path, FILES)
    flag = assembler(tmp_path, "[ -e enough ] || kill -9 $$")
    assert project.cc("g++", flag, "-c", "a.cpp", status=None) == "failures"
    assert "ran out of memory, also with no other compiler" in project.last.stderr
    project.write({"enough": ""})
    assert (project.cc("g++", flag, "-c", "a.cpp"), project.value()) == ("misses", 1)
