"""A build may ask of git in the staged copy whatever it may in the clone."""

import shutil
import subprocess

import pytest
from backend_lab import commit_all, git
from tiny_project import make_project, snapshot, write

LOCAL = {"GIT_ALLOW_PROTOCOL": "file"}
SCRIPT = """
git submodule update --init --recursive
git submodule status --recursive
git submodule foreach --quiet git describe --always --dirty
git describe --always --dirty --tags
git rev-parse --is-shallow-repository --abbrev-ref HEAD
git status --porcelain
cat libs/outer/inner/name
test -f libs/outer/.git
echo installed > "$(git rev-parse --git-path hooks)/commit-msg"
git worktree add -q --detach "$TMPDIR/more" && git -C "$TMPDIR/more" log -1 --format=%s
"""


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    """A repository whose submodule has a submodule."""
    monkeypatch.setenv(*next(iter(LOCAL.items())))
    inner, outer, top = (write(tmp_path / "up" / name, {"name": name}) for name in "abc")
    commit_all(inner)
    make_project(
        top, before="run('sh', '-ec', 'sh -e ask.sh > $ANSWERS')", files={"ask.sh": SCRIPT}
    )
    for parent, child, path in [(outer, inner, "inner"), (top, outer, "libs/outer")]:
        commit_all(parent)
        git(parent, "submodule", "-q", "add", child, path)
        commit_all(parent)
    git(top, "tag", "v1")
    return top


@pytest.mark.parametrize("kind", ["plain", "shallow", "worktree", "deinit", "hooks-path"])
def test_git_answers_as_in_the_clone(build, upstream, tmp_path, kind):
    clone = project = tmp_path / "clones/main"
    depth = ["--depth=1"] * (kind == "shallow")
    git(tmp_path, "clone", "-q", "--recursive", *depth, upstream.as_uri(), clone)
    if kind == "worktree":
        git(clone, "worktree", "add", "-q", project := tmp_path / "clones/linked")
        git(project, "submodule", "-q", "update", "--init", "--recursive")
    if kind == "deinit":
        git(clone, "submodule", "-q", "deinit", "--all")
    if kind == "hooks-path":
        hooks = write(tmp_path / "clones/hooks", {"other": ""})
        write(tmp_path, {"included": f"[core]\nhooksPath = {hooks}\n"})
        git(clone, "config", "include.path", tmp_path / "included")
    shutil.rmtree(tmp_path / "up")

    before = snapshot(tmp_path / "clones")
    build(project=project, env={"ANSWERS": tmp_path / "answers"})
    assert snapshot(tmp_path / "clones") == before

    asked = subprocess.run(
        f"TMPDIR={tmp_path} sh -e ask.sh",
        shell=True,
        cwd=project,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert asked.returncode == 0
    assert (tmp_path / "answers").read_text() == asked.stdout
