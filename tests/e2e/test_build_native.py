"""Libraries and trees that a build needs: native-requires and CMake's FetchContent."""

import hashlib
import json
import shutil
import tarfile

import pytest
from backend_lab import commit_all, git
from release_lab import serve
from tiny_project import MODULE, cells_of, make_project, members_of, snapshot, statuses, write
from toolchain_lab import log_of, outcomes, record_of, share_store

USES_YAML = """#include <yaml.h>
int answer(void) { int a, b, c; yaml_get_version(&a, &b, &c); return b; }
"""
FINDS_YAML = """
cmake_minimum_required(VERSION 3.18)
project(p C)
find_library(YAML yaml REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(PC REQUIRED yaml-0.1)
message("found ${YAML} ${PC_LIBDIR}")
"""


def test_a_library_of_conda_forge_is_found_bundled_and_pinned(build, project, tmp_path):
    share_store(tmp_path)
    before = "run('cmake', '-B', 'found'); libraries += ['-lyaml']"
    files = {"csrc/answer.c": USES_YAML, "CMakeLists.txt": FINDS_YAML}
    config = "native-requires = ['yaml']\ntest-command = 'tiny-answer | grep 2'"
    make_project(project, config, before, files=files)

    (cell,) = cells_of(build())
    (found,) = (line.split() for line in log_of(cell).splitlines() if line.startswith("found "))
    assert all("/toolchains/native-" in path for path in found[1:])
    assert [name for name in members_of(cell) if name.startswith("tiny.libs/libyaml-0")]
    assert "yaml" in [package["name"] for package in record_of(cell)["toolchain"]["native"]]

    (cell,) = cells_of(build("--exclude-libraries=libyaml*"))
    assert not [name for name in members_of(cell) if "libyaml" in name]
    assert "`provide` is never" in build("--provide=never", status=2).stderr


@pytest.mark.parametrize(
    ("header", "hint"),
    [("absent/lib.h", "native-requires"), ("cuda/std/tuple", '"{toolkit-dir}/include/cccl"')],
)
def test_a_missing_header_gets_a_hint(build, project, header, hint):
    make_project(project, "toolkit = 'cuda-13.0'", files={"csrc/answer.c": f"#include <{header}>"})
    assert hint in build(status=1).stderr


LISTS = """
cmake_minimum_required(VERSION 3.18...3.30)
project(tiny C)
include(FetchContent)
FetchContent_Declare(By-Git GIT_REPOSITORY https://github.com/up/lib GIT_TAG main GIT_SUBMODULES ""
                     PATCH_COMMAND sed -i "s/int /int patched, /" git.c)
FetchContent_Declare(by_url URL $ENV{SERVER}/lib.tar.gz URL_HASH SHA256=@HASH@)
FetchContent_Declare(unhashed URL $ENV{SERVER}/more.tar.gz)
FetchContent_MakeAvailable(By-Git unhashed)
cmake_policy(VERSION 3.18)
FetchContent_Populate(by_url)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(_C MODULE WITH_SOABI module.c ${by-git_SOURCE_DIR}/git.c
                   ${by_url_SOURCE_DIR}/url.c ${unhashed_SOURCE_DIR}/more.c)
install(TARGETS _C DESTINATION tiny)
"""
PYPROJECT = """
[build-system]
requires = ["scikit-build-core", "cmake"]
build-backend = "scikit_build_core.build"
[project]
name = "tiny"
version = "1"
[tool.kernelwheel]
python = "3.12 3.13"
toolkit = "cpu"
test-command = "python -c 'import tiny._C as c; print(\\"answer\\", c.answer())'"
"""


def upstreams(tmp_path):
    """Returns the hash of the pinned archive."""
    lib = write(tmp_path / "mirror/up/lib", {"git.c": "int by_git = 1;\n"})
    commit_all(lib)
    git(lib, "branch", "-M", "main")
    answer = "extern int by_git, more; int answer(void) { return by_git + more; }"
    (tmp_path / "served").mkdir()
    for archive, name, text in [("lib", "url.c", answer), ("more", "more.c", "int more = 10;")]:
        with tarfile.open(tmp_path / f"served/{archive}.tar.gz", "w:gz") as tar:
            tar.add(write(tmp_path / archive, {name: text}), archive)
    return hashlib.sha256((tmp_path / "served/lib.tar.gz").read_bytes()).hexdigest()


def test_downloads_are_fetched_once_kept_and_shared(build, project, tmp_path, kernelwheel):
    lists = LISTS.replace("@HASH@", upstreams(tmp_path))
    write(project, {"CMakeLists.txt": lists, "pyproject.toml": PYPROJECT, "module.c": MODULE})
    mirror = f"--github-mirror={(tmp_path / 'mirror').as_uri()}"
    with serve(tmp_path / "served") as (url, asked):
        env = {"SERVER": url, "no_proxy": "127.0.0.1"}
        cells = cells_of(build(mirror, env=env))
        assert sorted(asked) == ["/lib.tar.gz", "/more.tar.gz"]
        assert sum(log_of(cell).count("downloading by-git") for cell in cells) == 1
        for name in ("git.c", "url.c", "more.c"):
            assert outcomes(cells, name) == ["compiled", "shared"]
        assert all("answer 11" in log_of(cell) for cell in cells)
        assert b"patched" in b"".join(members_of(cells[1]).values())

        commit_all(write(tmp_path / "mirror/up/lib", {"git.c": "int by_git = 2;\n"}))
        (cell,) = cells_of(build(mirror, "--force", "--only=3.12", env=env))
        assert "answer 12" in log_of(cell)
        assert asked.count("/lib.tar.gz") == 1

    shutil.rmtree(tmp_path / "mirror/up")
    (cell,) = cells_of(build(mirror, "--force", "--only=3.12", env=env))
    assert "answer 12" in log_of(cell)
    assert [text.split()[1] for text in cell["warnings"]] == ["by-git", "unhashed"]
    pruned = json.loads(kernelwheel("cache", "prune", "--max-size=1", "--dry-run", "--json").stdout)
    assert sum("fetched-1" in piece["name"] for piece in pruned["removed"]) == 4


def test_a_local_tree_takes_a_downloads_place_for_any_cmake(build, project, tmp_path):
    lists = """
cmake_minimum_required(VERSION 3.18)
project(tiny NONE)
cmake_policy(GET CMP0126 policy)
if(policy)
  message(FATAL_ERROR "the project's policies have changed")
endif()
include(FetchContent)
FetchContent_Declare(Lib GIT_REPOSITORY https://github.com/up/lib GIT_TAG v1)
FetchContent_MakeAvailable(Lib)
file(RENAME ${lib_SOURCE_DIR}/answer.c ${CMAKE_SOURCE_DIR}/csrc/answer.c)
"""
    config = "test-command = 'tiny-answer'\nfetch-content = { lib = '../tree', idle = '../tree' }"
    before = "run('cmake', '-B', 'b'); run('cmake', '--build', 'b')"
    make_project(project, config, before, files={"CMakeLists.txt": lists})
    mirror = f"--github-mirror={tmp_path.as_uri()}"
    for value in (7, 8):
        tree = write(tmp_path / "tree", {"answer.c": f"int answer(void) {{ return {value}; }}"})
        before = snapshot(tree)
        (cell,) = cells_of(build(mirror))
        assert f"it is {value}" in log_of(cell) and snapshot(tree) == before
    assert cell["warnings"] == ["fetch-content names idle, but CMake was seen to ask for lib"]
    assert statuses(build(mirror)) == ["up-to-date"]

    make_project(project, before="run('cmake', '-B', 'b')")
    assert "fetch-content names a local tree" in build(mirror, status=1).stderr
