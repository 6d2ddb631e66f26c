"""Builds in real containers: podman, or the engine that `./dev real docker` names."""

import http.server
import json
import os
import shutil
import signal
import subprocess
import tarfile
import threading
import time
import uuid
from pathlib import Path

import pytest
from backend_lab import own_project
from conftest import BINARY, DEV_CACHE, ROOT
from container_lab import IMAGE, private_docker, private_podman, python_mounts, toolkit_mount
from first_release import DOCKERFILE, on_x86_64, restore
from tiny_project import (
    ABI3,
    CPU,
    KERNEL,
    cells_of,
    make_project,
    make_wheel,
    members_of,
    snapshot,
    statuses,
    write,
)

CONFIG = f'python = "3.11"\nprovide = "never"\ncontainer-image = "{IMAGE}"\n'
SECRET = "s3cr3t-t0ken-value"
PASSWORD = "mirr0r-passw0rd"


@pytest.fixture(scope="module")
def engine():
    is_docker = os.environ.get("KERNELWHEEL_TEST_ENGINE") == "docker"
    with private_docker() if is_docker else private_podman() as started:
        yield started


@pytest.fixture
def contained(build, engine):
    def run(*arguments, env=None, **options):
        variables = {**engine.variables, **(env or {})}
        result = build(f"--container={engine.name}", *arguments, env=variables, **options)
        assert engine("ps", "--all", "--quiet") == ""
        return result

    return run


@pytest.fixture
def example(contained, tmp_path):
    """Builds an example in the local image, which lacks a toolkit and has a newer glibc."""

    def run(name, *arguments, folder="."):
        copy = tmp_path / name
        if not copy.exists():
            shutil.copytree(ROOT / "examples" / name, copy)
        flags = ["--cuda=13.0", "--gpu-arch=9.0", "--platform=auto", "--provide=never"]
        flags += [f"--container-image={IMAGE}", f"--container-mounts={toolkit_mount()}"]
        flags += [f"--download-dir={DEV_CACHE}/container-downloads", f"--out={tmp_path}/out"]
        return contained(*flags, *arguments, project=folder, cwd=copy)

    return run


def facts_of(result):
    return json.loads(members_of(cells_of(result)[0])["tiny/facts.json"])


def telling(expression):
    """A `before` for the tiny project, which puts a value from inside the build into the wheel."""
    return f"import json\njson.dump({expression}, open('tiny/facts.json', 'w'))\n"


def compiled(result):
    return sum(cell["compiles"]["compiled"] for cell in cells_of(result))


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def processes_with(word):
    found = subprocess.run(["pgrep", "-f", f"^sleep {word}"], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.split()


def test_the_cmake_example_builds_and_a_second_run_repeats_nothing(example, engine, tmp_path):
    flags = [f"--container-mounts={mount}" for mount in python_mounts("3.12")]
    flags += ["--container-packages=zlib1g-dev,tree", "--container-setup=tree --version"]

    first = example("container-cmake", *flags)

    assert statuses(first) == ["built", "built"]
    assert first.stderr.count("new layer") == 2
    records = [json.loads(path.read_text()) for path in tmp_path.glob("out/*/build-record.json")]
    units = [unit for record in records for unit in record["compiles"]]
    kernels = sorted(unit["outcome"] for unit in units if unit["source"].endswith(".cu"))
    assert kernels == ["compiled", "shared"]
    assert "rownorm-0.3.0+cu130-cp311" in cells_of(first)[0]["wheel"]
    images = engine.builders()

    assert statuses(example("container-cmake", *flags)) == ["up-to-date"] * 2
    forced = example("container-cmake", *flags, "--force", "--only=cp311-*")
    assert statuses(forced) == ["built"]
    assert compiled(forced) == 0
    assert "new layer" not in forced.stderr
    assert engine.builders() == images


def test_the_overlay_example_builds_and_has_a_twin_for_pypi(example, kernelwheel, tmp_path):
    config = "--config=packaging/kernelwheel.toml"
    (cell,) = cells_of(example("overlay", config, folder="upstream"))
    assert "tokenroute-1.2.0+cu130-py3-none-manylinux" in cell["wheel"]
    assert compiled(example("overlay", config, "--force", folder="upstream")) == 0
    kernelwheel("release", tmp_path / "out", "--pypi", tmp_path / "pypi")
    assert len(list(tmp_path.glob("pypi/**/tokenroute-1.2.0-py3-none-manylinux*.whl"))) == 1


def test_an_architecture_that_only_another_toolkit_knows_is_left_out(contained, project):
    config = CONFIG + 'toolkit = ["12.9", "13.0"]\ngpu-arch = ["7.0", "9.0"]\nplatform = "auto"\n'
    archs = telling("os.environ['TORCH_CUDA_ARCH_LIST']")
    make_project(project, config, before=archs, files={"csrc/fill.cu": KERNEL})
    assert facts_of(contained("--only=*-cu130-*", f"--container-mounts={toolkit_mount()}")) == "9.0"


def test_wheels_that_differ_by_torch_keep_it_in_their_names(contained, project, tmp_path):
    # The libraries are empty scripts for the linker.
    files = {f"torch/lib/lib{name}.so": "/* */" for name in ("torch", "torch_cpu")}
    files["torch/__init__.py"] = "class cuda:\n    is_available = staticmethod(bool)\n"
    for version in ("2.10.0", "2.11.0"):
        files["torch/version.py"] = f"__version__ = '{version}'\ncuda = None\n"
        make_wheel(tmp_path / "index/torch", "torch", version, files)
    links = "".join(f'<a href="{wheel.name}">x</a>' for wheel in tmp_path.glob("index/torch/*"))
    write(tmp_path, {"index/torch/index.html": links})
    when = 'torch-target = "2.10"\nwhen = [{torch = ">=2.11", defines = "NEW"}]'
    tool = CONFIG + 'toolkit = "cpu"\ntorch = ["2.10.0", "2.11.0"]\nplatform = "auto"\n'
    tool += f'torch-index = "file://{tmp_path}/index"\n'
    files = {"csrc/module.c": None, "tiny/__init__.py": ""}
    own_project(project, when, tool, binding="torch-stable", files=files)
    cells = cells_of(contained(f"--download-dir={DEV_CACHE}/container-downloads"))
    labels = [Path(cell["wheel"]).name.split("-")[1] for cell in cells]
    assert labels == ["1.0+cputorch2.10", "1.0+cputorch2.11"]


def test_the_source_is_read_only_and_only_named_variables_go_in(contained, project, tmp_path):
    overlay = write(tmp_path / "over, lay", {"tiny/added.txt": ""})
    shared = write(tmp_path / "shared", {"answer.c": "int answer(void) { return 5; }"})
    (tmp_path / "drop").mkdir()
    folders = [str(folder) for folder in (project, overlay, shared / "answer.c", tmp_path / "drop")]
    look = f"[dict(os.environ), [os.access(path, os.W_OK) for path in {folders}]]"
    config = CONFIG + 'container-variables = ["MINE_*"]\ncontainer-mounts = "../drop:rw"\n'
    config += 'environment = { FROM_FILE = "a \\"b\\"\\n$MINE_A", LOST = "$OTHER" }\n'
    make_project(project, config, before=telling(look))
    (project / "csrc/answer.c").unlink()
    (project / "csrc/answer.c").symlink_to("../../shared/answer.c")
    before = snapshot(project)
    given = {"MINE_A": "it's $x", "OTHER": "kept out", "CMAKE_ARGS": "-DA=1", "MAX_JOBS": "3"}

    result = contained("--overlay", overlay, "--environment=FROM_FLAG=1", env=given)

    variables, writable = facts_of(result)
    assert writable == [False, False, False, True]
    assert variables["FROM_FILE"] == 'a "b"\nit\'s $x'
    assert (variables["FROM_FLAG"], variables["MAX_JOBS"], variables["LOST"]) == ("1", "3", "")
    assert "-DA=1" in variables["CMAKE_ARGS"]
    assert not {"OTHER", "PYTEST_CURRENT_TEST"} & set(variables)
    assert "LOST uses $OTHER, which is empty in the container" in result.stderr
    assert "tiny/added.txt" in members_of(cells_of(result)[0])
    assert snapshot(project) == before


def test_a_worktree_keeps_its_version_and_own_folders_are_not_source(contained, project, tmp_path):
    describe = "subprocess.check_output(['git', 'describe', '--tags', '--dirty'], text=True)"
    main = make_project(tmp_path / "main", CONFIG, before=f"version = {describe}.strip()")
    for command in ("init -q", "add .", "commit -qm a", "tag 3.1", f"worktree add {project}"):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        subprocess.run(["git", *identity, *command.split()], cwd=main, check=True)
    flags = ["--cache-dir=.cache", "--work-dir=w[1]"]
    assert "tiny-3.1+cpu" in cells_of(contained(*flags, cwd=project))[0]["wheel"]
    assert statuses(contained(*flags, cwd=project)) == ["up-to-date"]


def test_an_sdist_takes_its_requirement_from_a_local_mirror(contained, project, tmp_path):
    make_wheel(tmp_path / "mirror/simple/marker", "marker", "1.0", {"marker.py": "VALUE = 9"})
    wheel = "marker-1.0-py3-none-any.whl"
    write(tmp_path / "mirror", {"simple/marker/index.html": f'<a href="{wheel}">{wheel}</a>'})
    look = telling("__import__('marker').VALUE")
    make_project(project, CONFIG, requires=["marker"], before=look)
    sdist = shutil.make_archive(tmp_path / "tiny-1.0", "gztar", tmp_path, "project")
    assert facts_of(contained(f"--pip-index=file://{tmp_path}/mirror/simple", project=sdist)) == 9


def test_host_and_container_cells_mix_and_the_default_image_is_the_cells(
    contained, build, engine, project
):
    engine("tag", IMAGE, "docker.io/pytorch/manylinux2_28-builder:cpu")
    engine("tag", IMAGE, "docker.io/pytorch/manylinux2_28_aarch64-builder:cpu-aarch64")
    config = f'python = "3.11 3.12"\n[[overrides]]\nselect = "cp311-*"\ncontainer = "{engine.name}"'
    make_project(project, config, before=telling("os.path.isdir('/.kernelwheel')"))
    cells = cells_of(build(env=engine.variables))
    assert [members_of(cell)["tiny/facts.json"] for cell in cells] == [b"true", b"false"]


@on_x86_64
def test_the_first_releases_layers_are_loaded(contained, engine, project, tmp_path):
    (manifest,) = restore(tmp_path).glob("cache/builder/layers-1/images/*/archive/manifest.json")
    make_project(project, files=DOCKERFILE)
    result = contained(f"--container-file={project}/image", status=1)
    assert "the image needs /bin/sh" in result.stderr
    (stored,) = json.loads(manifest.read_text())
    assert stored["Config"].startswith(engine.builders()[stored["RepoTags"][0]])
    engine("rmi", *stored["RepoTags"])


def test_layers_are_keyed_by_their_inputs_kept_in_the_cache_and_reset(
    contained, engine, project, tmp_path
):
    def steps(result):
        return result.stderr.count("new layer")

    first = f"date +%N > /first # {uuid.uuid4()}"
    setup = json.dumps([first, 'echo "$TORCH_VERSION $FLAVOUR" > /second'])
    config = CONFIG + f'container-setup = {setup}\ncontainer-variables = "FLAVOUR"\n'
    make_project(project, config, before=telling("[open(f).read() for f in ('/first', '/second')]"))
    built = contained(env={"FLAVOUR": "a"})
    assert steps(built) == 2
    stamp, told = facts_of(built)
    assert told == " a\n"

    engine("rmi", *engine.builders())
    restored = contained(env={"FLAVOUR": "a"})
    assert (steps(restored), statuses(restored)) == (0, ["up-to-date"])

    # No index serves this torch, but the image is made before it is looked for.
    torch = ["--torch=2.11.0", f"--torch-index=file://{tmp_path}/project"]
    assert steps(contained(*torch, env={"FLAVOUR": "a"}, status=1)) == 2
    assert any(f":cpu-torch2.11.0-{CPU}-" in tag for tag in engine.builders())
    blobs = list(tmp_path.glob("cache/builder/layers-1/blobs/*"))
    assert [blob.stat().st_nlink for blob in blobs] == [3]

    reset = contained("--reset-builder", env={"FLAVOUR": "a"})
    assert steps(reset) == 2
    assert facts_of(reset)[0] != stamp
    assert len(engine.builders()) == 2
    assert len(list(tmp_path.glob("cache/builder/layers-1/images/*"))) == 1
    assert compiled(reset) == 0

    engine("rmi", *engine.builders())
    for part in tmp_path.glob("cache/builder/layers-1/images/*/archive/manifest.json"):
        part.write_text("damaged")
    repaired = contained(env={"FLAVOUR": "a"})
    assert "cannot be loaded" in repaired.stderr
    assert steps(repaired) == 2


def assert_no_secret(engine, tmp_path, *results):
    """In no layer, config or history of a dependency image, in no file of ours, and not printed."""
    engine("save", "--output", tmp_path / "image.tar", *engine.builders())
    histories = [engine("history", "--no-trunc", tag) for tag in engine.builders()]
    for text in [*histories, *(result.stdout + result.stderr for result in results)]:
        assert SECRET not in text
        assert PASSWORD not in text
    assert tarfile.is_tarfile(tmp_path / "image.tar")
    search = ["grep", "-rlF", "-D", "skip", "-e", SECRET, "-e", PASSWORD]
    places = ["image.tar", "cache", "wheelhouse"]
    found = subprocess.run([*search, *places], cwd=tmp_path, capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")


@pytest.fixture
def secrets(engine):
    if engine.builders():
        engine("rmi", *engine.builders())
    return {
        "MY_TOKEN": SECRET,
        "PIP_INDEX_URL": f"http://me:{PASSWORD}@127.0.0.1:9/simple",
        "https_proxy": f"http://me:{PASSWORD}@127.0.0.1:9",
    }


def test_setup_commands_get_secrets_and_no_layer_does(
    contained, engine, project, secrets, tmp_path
):
    setup = json.dumps('echo "${#MY_TOKEN} ${PIP_INDEX_URL##*@}" > /seen')
    config = CONFIG + f'container-setup = {setup}\ncontainer-variables = "MY_TOKEN"\n'
    make_project(project, config, before=telling("open('/seen').read()"))

    built = contained(env=secrets)
    assert facts_of(built) == f"{len(SECRET)} 127.0.0.1:9/simple\n"
    leaky = '--container-setup=echo "$PIP_INDEX_URL" > /etc/pip.conf'
    refused = contained(leaky, env=secrets, status=1)
    assert "would leave a secret in the image" in refused.stderr
    assert "/etc/pip.conf" in refused.stderr
    assert "new layer" not in contained(env={**secrets, "MY_TOKEN": "another-token"}).stderr
    assert_no_secret(engine, tmp_path, built, refused)


def test_a_dockerfile_gets_the_cell_and_secrets_and_follows_its_files(
    contained, engine, project, secrets, tmp_path
):
    dockerfile = """
        ARG BASE_IMAGE
        FROM $BASE_IMAGE
        ARG CPU_ARCH
        RUN --mount=type=secret,id=MY_TOKEN echo $CPU_ARCH $(wc -c < /run/secrets/MY_TOKEN) > /seen
        RUN date +%N > /stamp
        COPY note.txt /note.txt
    """
    look = telling("[open(name).read() for name in ('/seen', '/stamp', '/note.txt')]")
    make_project(project, CONFIG + 'container-variables = "MY_TOKEN"', before=look)
    folder = write(tmp_path / "image", {"Dockerfile": dockerfile, "note.txt": "one"})

    def run(**options):
        return contained("--container-file", folder, env=secrets, **options)

    built = run()
    seen, stamp, note = facts_of(built)
    assert (seen, note) == (f"{CPU} {len(SECRET)}\n", "one")
    assert_no_secret(engine, tmp_path, built)

    engine("rmi", *engine.builders())
    if engine.name == "docker":
        engine("builder", "prune", "--all", "--force")
    assert statuses(run()) == ["up-to-date"]
    write(folder, {"note.txt": "two"})
    assert facts_of(run()) == [seen, stamp, "two"]

    write(folder, {"Dockerfile": f"FROM {IMAGE}\nARG PIP_INDEX_URL\n"})
    refused = run(status=2)
    assert "`ARG PIP_INDEX_URL`, whose value holds a secret" in refused.stderr
    assert PASSWORD not in refused.stderr


def test_the_yum_mirror_is_lent_to_setup_commands(contained, project):
    repo = "[base]\nmirrorlist=https://lists.example/8\n# baseurl=https://repo.example/alma/8/\n"
    steps = [
        f"mkdir /etc/yum.repos.d; printf '{repo}enabled=0\n' > /etc/yum.repos.d/a.repo",
        "cd /etc/yum.repos.d; sed 's|//.*@|//|' a.repo > /seen; sed -i s/=0/=1/ a.repo",
    ]
    look = telling("[open(name).read() for name in ('/seen', '/etc/yum.repos.d/a.repo')]")
    make_project(project, CONFIG + f"container-setup = {json.dumps(steps)}", before=look)
    during, after = facts_of(contained(f"--yum-mirror=http://me:{PASSWORD}@127.0.0.1:9/a&b"))
    assert during == "[base]\nbaseurl=http://127.0.0.1:9/a&b/alma/8/\nenabled=0\n"
    assert after == repo + "enabled=1\n"


@pytest.mark.parametrize(
    ("stage", "ending"),
    [
        ("build", signal.SIGINT),
        ("build", signal.SIGKILL),
        ("setup", signal.SIGKILL),
        ("dockerfile", signal.SIGINT),
    ],
)
def test_no_container_outlives_the_run(contained, engine, project, tmp_path, stage, ending):
    seconds = f"900.{uuid.uuid4().int % 10**9}"
    make_project(project, CONFIG)
    write(tmp_path, {"image/Dockerfile": f"FROM {IMAGE}\nRUN sleep {seconds}\n"})
    flag = {
        "build": f"--build-command=sleep {seconds}",
        "setup": f"--container-setup=sleep {seconds}",
        "dockerfile": "--container-file=image",
    }[stage]
    command = [BINARY, "build", project, f"--container={engine.name}", "--cache-dir=cache", flag]
    with subprocess.Popen(
        command,
        env={**os.environ, **engine.variables},
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        wait_until(lambda: processes_with(seconds) or run.poll() is not None)
        run.send_signal(ending)
        assert run.wait() == -ending
    wait_until(lambda: not processes_with(seconds) and engine("ps", "--quiet") == "")
    assert not list(tmp_path.glob("cache/work/containers/sessions/*/*/private"))
    assert statuses(contained()) == ["built"]
    assert not list(tmp_path.glob("cache/work/containers/sessions/*/*"))


def test_ctrl_z_pauses_the_container_and_a_kill_then_ends_it(engine, project, tmp_path):
    seconds = f"{os.getpid()}99"
    make_project(project, CONFIG)
    command = [BINARY, "build", project, f"--container={engine.name}", "--cache-dir=cache"]
    command.append(f"--build-command=sleep {seconds}")
    variables = {**os.environ, **engine.variables}
    with subprocess.Popen(command, env=variables, cwd=tmp_path, process_group=0) as run:
        try:
            wait_until(lambda: processes_with(seconds) or run.poll() is not None)
            run.send_signal(signal.SIGTSTP)
            wait_until(lambda: engine("ps", "--all", "--quiet", "--filter=status=paused"))
        finally:
            run.kill()
    wait_until(lambda: not processes_with(seconds) and engine("ps", "--quiet") == "")
    engine("rm", "--force", *engine("ps", "--all", "--quiet").split(), "none")


def test_failures_inside_are_told_outside(contained, project):
    make_project(project, CONFIG, files={"csrc/answer.c": "int answer(void) { return oops; }"})
    broken, lacking = cells_of(contained("--python=3.11,3.13", status=1))
    assert "csrc/answer.c:1" in broken["error"]["cause"]
    assert "oops" in Path(broken["log"]).read_text()
    assert "in its container: Python 3.13 is not installed" in lacking["error"]["cause"]
    assert statuses(contained("--python=3.13", "--skip-missing-python")) == ["skipped"]

    (cell,) = cells_of(contained("--container-setup=echo no such thing; exit 4", status=1))
    assert "ended with 4: no such thing" in cell["error"]["cause"]
    assert "no such thing" in Path(cell["log"]).read_text()
    (cell,) = cells_of(contained("--container-options=--no-such-option", status=1))
    assert "could not start the container" in cell["error"]["cause"]


def test_an_image_that_the_registry_lacks_is_named(contained, project):
    make_project(project, CONFIG)
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        image = f"127.0.0.1:{registry.server_port}/builder"
        result = contained(f"--container-image={image}:{{toolkit}}-{{cpu-arch}}", status=1)
        registry.shutdown()
    assert f"has no image {image}:cpu-{CPU}, and cannot pull it" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--container=auto", 1, "podman is not on PATH; docker is not on PATH"),
        ("--container=ubuntu:22.04", 2, "an image goes in container-image"),
        ("--container=auto --toolkit=dtk-26.04", 2, "no default image for DTK 26.04"),
        ("--container-image=a:{cuda}", 2, "unknown placeholder"),
        ("--container-file=nowhere", 2, "there is no Dockerfile at"),
        ("--container=auto --container-mounts=nowhere", 2, "which does not exist"),
        ("--container-mounts=a:b", 2, "is not a mount"),
        (f"--container-variables=TOKEN={SECRET}", 2, "takes bare names, as in TOKEN"),
        ("--container-options=gpus", 2, "is not one option"),
    ],
)
def test_what_cannot_work_is_refused_before_any_cell(build, project, flags, status, words):
    make_project(project)
    result = build(*flags.split(), status=status, env={"PATH": project})
    assert words in result.stderr
    assert SECRET not in result.stderr


def test_a_cell_takes_the_wheel_that_another_container_built(contained, project):
    config = f"python = '3.11 3.12'\ncontainer-image = '{IMAGE}'\nconfig-settings.tag = 'abi3'"
    make_project(project, config, ABI3)
    cells = cells_of(contained(*(f"--container-mounts={each}" for each in python_mounts("3.12"))))
    assert [cell["built_by"] for cell in cells] == [None, cells[0]["name"]]
