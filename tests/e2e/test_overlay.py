"""A packaging overlay, a build command in the backend's place, and required input files."""

import shutil
import subprocess

import pytest
from tiny_project import CPU, cells_of, make_project, members_of, snapshot, statuses, write

PACKAGING = ["pyproject.toml", "kernelwheel.toml", "backend.py", "before.py", "after.py"]

SCRIPT = """
cd "$1"
cp "$2"/backend.py "$2"/after.py .
echo "version = '$(cat "$2/VERSION")'" > before.py
shift 2; out=$1; shift
printf '%s|' "$@" > tiny/given.txt
python -c "import backend, sys; backend.build_wheel(sys.argv[1])" "$out"
"""


@pytest.fixture
def overlay(tmp_path, project):
    """Splits the tiny project into upstream's source, which has no packaging, and an overlay."""
    folder = tmp_path / "the overlay"
    make_project(project, config='overlay = "."')
    folder.mkdir()
    for name in PACKAGING:
        shutil.move(project / name, folder)
    return folder


@pytest.fixture
def build_overlaid(build, overlay):
    return lambda *flags, **more: build("--config", overlay / "kernelwheel.toml", *flags, **more)


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_the_overlay_adds_and_replaces_files_in_the_copy_only(build_overlaid, project, overlay):
    write(project, {"tiny/kept.txt": "upstream", "tiny/was-folder/a": "", "tiny/was-file": ""})
    (project / "tiny/link.txt").symlink_to("kept.txt")
    replaced = {"tiny/link.txt": "ours", "tiny/was-folder": "a file", "tiny/was-file/b": "in it"}
    write(overlay, {**replaced, "csrc/answer.c": "int answer(void) { return 7; }"})
    before = snapshot(project), snapshot(overlay)

    (cell,) = cells_of(build_overlaid("--test-command", 'test "$(tiny-answer)" = "it is 7"'))

    members = members_of(cell)
    assert {name: members[name].decode() for name in replaced} == replaced
    assert members["tiny/kept.txt"] == b"upstream"
    assert (snapshot(project), snapshot(overlay)) == before


def test_a_change_in_either_folder_builds_again(build_overlaid, project, overlay):
    assert statuses(build_overlaid()) == ["built"]
    assert statuses(build_overlaid()) == ["up-to-date"]
    write(overlay, {"before.py": "version = '2.5'"})
    (cell,) = cells_of(build_overlaid())
    assert "tiny-2.5" in cell["wheel"]
    assert cell["compiles"]["compiled"] == 0
    write(project, {"tiny/new.txt": ""})
    assert "tiny/new.txt" in members_of(*cells_of(build_overlaid()))


def test_upstream_may_lie_in_the_overlay_and_keeps_its_git_version(build, project, overlay):
    upstream = shutil.move(project, overlay / "upstream")
    for command in ("init -q", "add .", "commit -qm first", "tag 3.1"):
        git(upstream, *command.split())
    describe = "subprocess.check_output(['git', 'describe', '--tags', '--dirty'], text=True)"
    write(overlay, {"csrc/answer.c": "int answer(void) { return 1; }"})
    write(overlay, {"before.py": f"version = {describe}.strip()\nassert not glob.glob('upstream')"})

    def run():
        return build("--config", "kernelwheel.toml", project="upstream", cwd=overlay)

    assert "tiny-3.1" in cells_of(run())[0]["wheel"]
    assert statuses(run()) == ["up-to-date"]


def test_the_plan_reads_the_overlays_project_files(kernelwheel, project, tmp_path):
    make_project(project)
    folder = write(tmp_path / "packaging", {"setup.py": "import torch\n"})
    assert "torch2" not in kernelwheel("plan", project, "--cuda=13.0").stdout
    assert "torch2" in kernelwheel("plan", project, "--cuda=13.0", "--overlay", folder).stdout


def test_a_build_command_is_given_its_folders_and_the_cell(build_overlaid, project, overlay):
    write(overlay, {"build.sh": SCRIPT, "VERSION": "4.2", "tiny/not-laid-over.txt": ""})
    (overlay / "pyproject.toml").write_text("[build-system]\nrequires = []\n")
    command = "sh -e {overlay}/build.sh {source} {overlay} {out} {toolkit-version} {cpu-arch} "
    command += "{python} {torch} {cell} '{print}' \"${out}\""
    flags = ["--cuda=13.0", "--gpu-arch=9.0", "--python=3.11,3.12", "--build-command"]
    write(project, {"csrc/kernel.cu": "__global__ void nothing() {}\n"})
    before = snapshot(project), snapshot(overlay)

    cells = cells_of(build_overlaid(*flags, command))

    members = members_of(cells[1])
    given = f"13.0|{CPU}|3.12||cp312-cu130-{CPU}|{{print}}||"
    assert members["tiny/given.txt"].decode() == given
    assert "tiny/not-laid-over.txt" not in members
    assert "tiny-4.2+cu130-cp312-cp312-manylinux" in cells[1]["wheel"]
    assert sum(cell["compiles"]["shared"] for cell in cells) >= 2
    assert (snapshot(project), snapshot(overlay)) == before
    assert statuses(build_overlaid(*flags, command)) == ["up-to-date"] * 2
    assert statuses(build_overlaid(*flags, command + " more")) == ["built"] * 2


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("true", "build-command left no wheel"),
        ("touch {out}/a-1-py3-none-any.whl {out}/b-1-py3-none-any.whl", "left 2 wheels"),
        ("echo 'error: no NVSHMEM' >&2; (exit 3); true", "exited with 3: error: no NVSHMEM"),
    ],
)
def test_a_build_command_must_succeed_and_leave_one_wheel(build_overlaid, command, words):
    (cell,) = cells_of(build_overlaid("--build-command", command, status=1))
    assert words in cell["error"]["cause"]


def test_every_missing_input_is_named_before_any_work(build_overlaid, project, overlay, tmp_path):
    (project / "third-party/fmt").mkdir(parents=True)
    write(project, {"a/b/c/deep.h": "", "odd[1].txt": ""})
    present = ["csrc/*.c", "tiny", "**/deep.h", "a/**", "odd[1].txt", "./csrc/"]
    flags = [f"--require-source={glob}" for glob in [*present, "third-party/fmt", "csrc/*.cu"]]

    result = build_overlaid(*flags, "--require-overlay=VERSION", status=1)

    assert f"{project} lacks third-party/fmt, csrc/*.cu; {overlay} lacks VERSION" in result.stderr
    assert not (tmp_path / "cache").exists()
    assert not (tmp_path / "wheelhouse").exists()


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--overlay=nowhere", "there is no overlay folder"),
        ("--overlay=project", "is the project itself"),
        ("--require-overlay=VERSION", "`require-overlay` needs an overlay"),
        ("--build-command=sh {overlay}/build.sh", "`build-command` needs an overlay"),
    ],
)
def test_a_wrong_overlay_is_a_usage_error(build, project, flag, words):
    make_project(project)
    assert words in build(flag, status=2).stderr
