"""A run builds the source as it was at its start, and each cell writes in a source of its own."""

import os
import subprocess

import pytest
from backend_lab import commit_all, git, own_project
from tiny_project import cells_of, make_project, members_of, snapshot, write


@pytest.fixture
def meanwhile(tmp_path, project):
    """Variables with which a script runs in the project, as the first environment is made."""

    def variables(script):
        uv = subprocess.check_output(["which", "uv"], text=True).strip()
        wrapper = f"""\
            #!/bin/sh
            [ "$1" = venv ] && flock {tmp_path}/lock sh -ec '
                [ -e {tmp_path}/done ] && exit; touch {tmp_path}/done; cd {project}; {script}' >&2
            exec {uv} "$@"
        """
        write(tmp_path, {"bin/uv": wrapper})
        (tmp_path / "bin/uv").chmod(0o755)
        return {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}

    return variables


COMMIT = "git add -A; git -c user.name=t -c user.email=t@example.org commit -qm two"


@pytest.mark.parametrize(
    "script",
    [
        f"echo X=1 > tiny/added.py; echo junk > csrc/answer.c; {COMMIT}",
        f"echo junk > pyproject.toml; {COMMIT} --amend; git reflog expire --expire=now --all; "
        "git gc -q --prune=now",
        "rm -rf $PWD",
    ],
)
def test_what_happens_to_the_source_during_a_run_changes_nothing(build, project, meanwhile, script):
    own_project(project, tool='toolkit = "cpu"\npython = "3.12 3.13"\ngit-sha = true')
    sha = commit_all(project)
    before = snapshot(project)
    cells = cells_of(build(env=meanwhile(script)))
    assert not project.exists() or snapshot(project) != before
    assert len(cells) == 2
    for cell in cells:
        assert f"git{sha}" in cell["wheel"] and "tiny/added.py" not in members_of(cell)


def test_a_config_file_that_is_named_is_read_once(build, project, meanwhile, tmp_path):
    own_project(project, tool='toolkit = "cpu"\npython = "3.12"')
    config = tmp_path / "other.toml"
    config.write_text((project / "pyproject.toml").read_text())
    build("--config", config, env=meanwhile(f"echo junk > {config}"))
    assert config.read_text() == "junk\n"


SCRIBBLE = """
assert run("git", "diff", "--exit-code") is None
with open("tiny/shared.txt", "a") as file: file.write(tag[:5])
os.remove("doomed"); os.rename("folder", "moved")
open("tiny/mounted.txt", "w").write(str(os.path.ismount(".")))
"""


@pytest.mark.parametrize("staging", ["copy", "mount"])
def test_no_cell_sees_what_another_writes(build, project, staging):
    files = {"tiny/shared.txt": "", "doomed": "", "folder/file": ""}
    make_project(project, 'python = "3.11 3.12 3.13"', before=SCRIBBLE, files=files)
    commit_all(project)
    before = snapshot(project / "tiny")
    members = [members_of(cell) for cell in cells_of(build(f"--staging={staging}", "--jobs=1"))]
    assert [each["tiny/shared.txt"] for each in members] == [b"cp311", b"cp312", b"cp313"]
    assert {each["tiny/mounted.txt"] for each in members} == {str(staging == "mount").encode()}
    assert snapshot(project / "tiny") == before and git(project, "status", "--short") == ""


@pytest.mark.parametrize("staging", ["copy", "mount"])
def test_a_failed_cells_source_stays_as_a_checkout(build, project, tmp_path, staging):
    make_project(project, before="open('left', 'w'); sys.exit(1)")
    sha = commit_all(project)
    build(f"--staging={staging}", status=1)
    [left] = tmp_path.glob("cache/work/*/*/build/source/project/left")
    assert git(left.parent, "log", "--format=%h") == sha
    assert list(tmp_path.glob("cache/work/*/kernelwheel-*")) == []
