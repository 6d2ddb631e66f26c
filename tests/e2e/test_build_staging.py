"""The staged copy builds as the original would, less what earlier builds left."""

import subprocess
import tarfile

import pytest
from tiny_project import MODULE, cells_of, make_project, members_of, snapshot, statuses, write

SETUPTOOLS = {
    "pyproject.toml": """
        [build-system]
        requires = ["setuptools", "setuptools-scm"]
        build-backend = "setuptools.build_meta"
        [project]
        name = "tiny"
        dynamic = ["version"]
        [tool.setuptools_scm]
        root = ".."
        [tool.kernelwheel]
        python = "3.12"
        toolkit = "cpu"
    """,
    "setup.py": """
        from setuptools import Extension, setup
        sources = ["module.c", "../vendored/answer.c"]
        module = Extension("tiny._C", sources)
        setup(packages=["tiny"], package_data={"tiny": ["*"]}, ext_modules=[module])
    """,
    "module.c": MODULE,
    "tiny/__init__.py": "from ._C import answer",
}


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    flags = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", *flags, *arguments], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "Add files")
    return folder


def package_files(cell):
    return {name for name in members_of(cell) if ".dist-info" not in name and name[-1] != "/"}


@pytest.mark.parametrize("linked_worktree", [False, True])
def test_a_version_from_git_a_submodule_and_leftovers(build, tmp_path, linked_worktree):
    library = commit_all(
        write(tmp_path / "library", {"answer.c": "int answer(void) { return 1; }"})
    )
    top = tmp_path / "top"
    write(
        top / "python",
        {**SETUPTOOLS, "tiny/_C.cpython-38-x86_64-linux-gnu.so": "tracked, and stale"},
    )
    commit_all(top)
    git(top, "submodule", "add", library, "vendored")
    commit_all(top)
    git(top, "tag", "v2.5")
    if linked_worktree:
        git(top, "worktree", "add", "../linked")
        top = tmp_path / "linked"
        git(top, "submodule", "update", "--init")
    stale = [f"build/lib.linux-{cpu}-cpython-312/tiny/old.py" for cpu in ("x86_64", "aarch64")]
    stale += [
        "tiny/_C.abi3.so",
        "tiny/_D.cpython-312-x86_64-linux-gnu.so",
        "tiny.egg-info/SOURCES.txt",
    ]
    write(top / "python", dict.fromkeys(stale, "stale"))

    before = snapshot(tmp_path / "top") | snapshot(top)
    cell = cells_of(build(project=top / "python"))[0]
    assert snapshot(tmp_path / "top") | snapshot(top) == before
    assert "/tiny-2.5+cpu-" in cell["wheel"]
    assert {name.split(".")[0] for name in package_files(cell)} == {"tiny/__init__", "tiny/_C"}
    assert not [name for name, data in members_of(cell).items() if b"stale" in data]

    git(top, "tag", "-d", "v2.5")
    git(top, "tag", "v2.6")
    assert "/tiny-2.6+cpu-" in cells_of(build(project=top / "python"))[0]["wheel"]


def test_an_old_extension_without_a_tag_is_dropped_but_a_vendored_library_stays(build, project):
    make_project(project, files={"old.c": "void PyInit_old(void) {}", "vendor.c": "int v;"})
    for name in ("old", "vendor"):
        subprocess.run(
            ["cc", "-shared", f"{name}.c", "-o", f"tiny/{name}.so"], cwd=project, check=True
        )
    files = package_files(cells_of(build())[0])
    assert "tiny/vendor.so" in files
    assert "tiny/old.so" not in files


def test_a_cmake_folder_is_dropped_unless_it_holds_the_sources(build, project):
    names = ["out/CMakeCache.txt", "out/old.o", "lib/CMakeCache.txt", "lib/CMakeLists.txt"]
    make_project(project, files={f"tiny/{name}": "" for name in names})
    files = package_files(cells_of(build())[0])
    assert [name for name in names if f"tiny/{name}" in files] == ["lib/CMakeLists.txt"]


def test_links_are_followed_but_never_written_through(build, project, tmp_path):
    scribble = "for name in ('tiny/outer.txt', 'tiny/absolute.txt'): open(name, 'a').write('!')"
    make_project(project, before=scribble, files={"inner.txt": "inner"})
    write(tmp_path, {"elsewhere/outer.txt": "outer"})
    (project / "tiny/outer.txt").symlink_to("../../elsewhere/outer.txt")
    (project / "tiny/absolute.txt").symlink_to(project / "inner.txt")
    (project / "tiny/relative.txt").symlink_to("../inner.txt")
    (project / "dangling").symlink_to("nowhere")
    (project / "cycle").symlink_to("..")
    members = members_of(cells_of(build())[0])
    assert [members[f"tiny/{name}.txt"] for name in ("outer", "absolute", "relative")] == [
        b"outer!",
        b"inner!",
        b"inner!",
    ]
    assert (tmp_path / "elsewhere/outer.txt").read_text() == "outer"
    assert (project / "inner.txt").read_text() == "inner"
    write(tmp_path, {"elsewhere/outer.txt": "newer"})
    assert statuses(build()) == ["built"]


def test_files_above_a_project_that_no_checkout_bounds(build, tmp_path):
    read_version = "version = (pathlib.Path.cwd() / '..' / 'VERSION').read_text()"
    files = {"csrc/answer.c": '#include "../../include/answer.h"'}
    project = make_project(tmp_path / "top/python", before=read_version, files=files)
    above = {
        "VERSION": "3.1",
        "include/answer.h": '#include "../deeper.h"',
        "deeper.h": "int answer(void) { return 1; }",
    }
    write(tmp_path / "top", above)
    assert "/tiny-3.1+cpu" in cells_of(build(project=project))[0]["wheel"]
    write(tmp_path / "top", {"unrelated.txt": ""})
    assert statuses(build(project=project)) == ["up-to-date"]
    write(tmp_path / "top", {"deeper.h": "int answer(void) { return 2; }"})
    assert statuses(build(project=project)) == ["built"]


def test_source_root_and_source_exclude(build, tmp_path):
    unguessable = "open(2 * '.' + '/data.txt'); assert not os.path.exists('big')"
    project = make_project(
        tmp_path / "top/python",
        "source-exclude = 'big/'",
        before=unguessable,
        files={"big/file": ""},
    )
    write(tmp_path / "top", {"data.txt": ""})
    assert "set source-root" in build(project=project, status=1).stderr
    assert statuses(build("--source-root", "top", project=project)) == ["built"]


def test_an_sdist(build, project, tmp_path):
    make_project(project)
    sdist = tmp_path / "tiny-1.0.tar.gz"
    with tarfile.open(sdist, "w:gz") as archive:
        archive.add(project, "tiny-1.0")
    assert statuses(build(project=sdist)) == ["built"]
    assert statuses(build(project=sdist)) == ["up-to-date"]

    (project / "tiny/secret").symlink_to(write(tmp_path, {"secret": "hush"}) / "secret")
    with tarfile.open(sdist, "w:gz") as archive:
        archive.add(project, "tiny-1.0")
    assert "link tiny/secret leads outside" in build(project=sdist, status=1).stderr


@pytest.mark.parametrize(
    ("files", "hint"), [({}, "set source-root"), ({"PKG-INFO": ""}, "some sdists lack files")]
)
def test_a_missing_source_gets_the_likely_hint(build, project, files, hint):
    make_project(project, before="run('cc', '-c', 'csrc/absent.c')", files=files)
    assert hint in build(status=1).stderr
