"""`build --executor slurm`, on a real Slurm with two nodes."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import toolchains
from conftest import BINARY
from slurm_lab import running_slurm, wait_until
from tiny_project import ABI3, CPU, KERNEL, cells_of, make_project, members_of, statuses

# Notes where each cell is built. A cell waits here for as long as the test's file hold/CELL exists.
BEFORE = """
import json, time
cell, hold = os.environ["KERNELWHEEL_CELL"], pathlib.Path(os.environ["HOLD"])
if "-cpu-" in cell:
    os.remove("csrc/kernel.cu")
job = {name: value for name, value in os.environ.items() if "SLURM" in name}
with open(hold / "visits", "a") as visits:
    visits.write(json.dumps({"cell": cell, **job}) + "\\n")
while (hold / cell).exists():
    time.sleep(0.1)
assert not (hold / f"{cell}.fails").exists(), "this cell is broken"
"""
EIGHT_CELLS = ["--python=3.10,3.11,3.12,3.13", "--toolkit=cpu,cuda-13.0"]


@pytest.fixture(scope="module")
def slurm():
    with running_slurm() as cluster:
        yield cluster


class Site:
    """A project on the cluster's shared disk, and a user who builds it."""

    def __init__(self, slurm, folder):
        self.slurm, self.folder, self.hold = slurm, folder, folder / "hold"
        self.hold.mkdir(parents=True)
        self.started = []
        config = 'gpu-arch = "9.0"\nslurm-cpus = 2'
        make_project(folder / "project", config, BEFORE, files={"csrc/kernel.cu": KERNEL})

    def start(self, *arguments, executor="slurm", env=None):
        variables = {**os.environ, **self.slurm.variables, "HOLD": str(self.hold), **(env or {})}
        variables["PATH"] += f":{toolchains.python('3.10').parent}"
        variables.pop("SOURCE_DATE_EPOCH", None)
        command = [BINARY, "build", "project", "--json", "--cache-dir=cache", *arguments]
        process = subprocess.Popen(
            [*self.slurm.enter, *command, "--executor", executor],
            cwd=self.folder,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # As a terminal leaves it, even where the tests themselves run in the background.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.started.append(process)
        return process

    def build(self, *arguments, status=0, **options):
        return finish(self.start(*arguments, **options), status)

    def visits(self, cell=None):
        path = self.hold / "visits"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [visit for visit in map(json.loads, lines) if cell in (None, visit["cell"])]

    def wait_for_visit(self, process, cell, count=1):
        wait_until(lambda: len(self.visits(cell)) >= count or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        return self.visits(cell)[-1]

    def wait_for_results(self, *cells):
        def reported(cell):
            files = (self.folder / "wheelhouse/.slurm").glob("*/*.events")
            return any(f'"result","cell":"{cell}"' in file.read_text() for file in files)

        wait_until(lambda: all(map(reported, cells)))


@pytest.fixture
def site(slurm, tmp_path):
    made = Site(slurm, tmp_path / "a site, 100%a")
    yield made
    for process in made.started:
        process.kill()
        process.wait()
    wait_until(lambda: not slurm.jobs())


def finish(process, status=0):
    out, err = process.communicate(timeout=600)
    assert process.returncode == status, out + err
    return subprocess.CompletedProcess(process.args, status, out, err)


def wheels_of(result):
    return {cell["name"]: Path(cell["wheel"]).read_bytes() for cell in cells_of(result)}


def test_eight_cells_give_the_bytes_of_a_local_build_even_if_a_job_is_killed(slurm, site, tmp_path):
    local = wheels_of(Site(slurm, tmp_path / "elsewhere").build(*EIGHT_CELLS, executor="local"))
    assert len(local) == 8

    # Each group waits until the other runs too, so they must be on two nodes.
    waiting = [f"cp310-cpu-{CPU}", f"cp310-cu130-{CPU}"]
    for cell in waiting:
        (site.hold / cell).touch()
    process = site.start(*EIGHT_CELLS)
    for cell in waiting:
        site.wait_for_visit(process, cell)
    for cell in waiting:
        (site.hold / cell).unlink()
    result = finish(process)
    assert wheels_of(result) == local
    places = {(visit["cell"].split("-")[1], visit["SLURMD_NODENAME"]) for visit in site.visits()}
    assert len(places) == 2
    assert {node for _, node in places} == {"one", "two"}
    requests = {(v["SLURM_CPUS_PER_TASK"], v["SLURM_MEM_PER_NODE"]) for v in site.visits()}
    assert requests == {("2", "8192")}
    kernels = [
        unit["outcome"]
        for record in site.folder.glob("wheelhouse/*/build-record.json")
        for unit in json.loads(record.read_text())["compiles"]
        if unit["source"].endswith("kernel.cu")
    ]
    assert sorted(kernels) == ["compiled", "shared", "shared", "shared"]
    for cell in cells_of(result):
        assert f"{cell['name']}: compile\n" in result.stderr
        assert "== test" in Path(cell["log"]).read_text()

    assert statuses(site.build(*EIGHT_CELLS)) == ["up-to-date"] * 8

    # Again from nothing; one job dies with two of its cells done and two under way.
    fresh = Site(slurm, tmp_path / "third")
    done = [f"cp310-cu130-{CPU}", f"cp311-cu130-{CPU}"]
    held = [f"cp312-cu130-{CPU}", f"cp313-cu130-{CPU}"]
    for cell in held:
        (fresh.hold / cell).touch()
    process = fresh.start(*EIGHT_CELLS)
    site.started.append(process)
    visit = [fresh.wait_for_visit(process, cell) for cell in held][-1]
    fresh.wait_for_results(*done)
    slurm.kill(visit["SLURM_TASK_PID"])
    for cell in held:
        fresh.wait_for_visit(process, cell, count=2)
        (fresh.hold / cell).unlink()
    result = finish(process)
    assert f"ended as FAILED on {visit['SLURMD_NODENAME']}; retry 1 of 2" in result.stderr
    assert statuses(result) == ["built"] * 8
    assert [len(fresh.visits(cell)) for cell in done + held] == [1, 1, 2, 2]
    assert wheels_of(result) == local


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_cancels_the_jobs_and_a_rerun_resumes(slurm, site, how):
    cells = ["--python=3.11,3.12", "--toolkit=cpu,cuda-13.0", "--slurm-max-jobs=1"]
    hold = site.hold / f"cp312-cpu-{CPU}"
    hold.touch()
    # A user's default filters must not spare the jobs.
    filters = {"SCANCEL_PARTITION": "other", "SQUEUE_PARTITION": "other"}
    process = site.start(*cells, env=filters)
    site.wait_for_visit(process, hold.name)
    site.wait_for_results(f"cp311-cpu-{CPU}")
    assert slurm.jobs() == ["PENDING", "RUNNING"]
    os.killpg(process.pid, how)
    finish(process, -how)
    wait_until(lambda: not slurm.jobs(), slurm.jobs)
    assert len(site.visits()) == 2

    hold.unlink()
    resumed = site.build(*cells, f"--only=*-cpu-{CPU}", env=filters)
    assert statuses(resumed) == ["up-to-date", "built"]


def test_a_rerun_cancels_the_jobs_of_a_run_that_died_with_its_guard(slurm, site):
    hold = site.hold / f"cp312-cpu-{CPU}"
    hold.touch()
    process = site.start()
    first = site.wait_for_visit(process, hold.name)
    process.send_signal(signal.SIGSTOP)
    children = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(process.pid)], text=True)
    for pid in [*map(int, children.split()), process.pid]:
        os.kill(pid, signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    assert slurm.jobs() == ["RUNNING"]

    process = site.start()
    site.wait_for_visit(process, hold.name, count=2)
    assert "JobState=RUNNING" not in slurm.run("scontrol", "show", "job", first["SLURM_JOB_ID"])
    hold.unlink()
    assert statuses(finish(process)) == ["built"]


def test_a_job_that_is_lost_too_often_fails_its_cells_but_a_failed_cell_is_not_retried(slurm, site):
    lost, broken = f"cp312-cpu-{CPU}", f"cp312-cu130-{CPU}"
    (site.hold / lost).touch()
    (site.hold / f"{broken}.fails").touch()
    process = site.start("--toolkit=cpu,cuda-13.0", "--slurm-retries=1")
    for count in [1, 2]:
        visit = site.wait_for_visit(process, lost, count)
        slurm.run("scancel", "{SLURM_ARRAY_JOB_ID}_{SLURM_ARRAY_TASK_ID}".format(**visit))
    first, second = cells_of(finish(process, status=1))
    assert "ended as CANCELLED" in first["error"]["cause"]
    assert Path(first["error"]["hint"].removeprefix("its log is ")).is_file()
    assert "this cell is broken" in second["error"]["cause"]
    assert [len(site.visits(cell)) for cell in (lost, broken)] == [2, 1]


def test_a_controller_that_is_silent_for_a_while_loses_no_job(slurm, site):
    hold = site.hold / f"cp312-cpu-{CPU}"
    hold.touch()
    process = site.start()
    site.wait_for_visit(process, hold.name)
    controller = (slurm.folder / "slurmctld.pid").read_text()
    slurm.kill(controller, "STOP")
    try:
        assert any("slurm: no answer, so still waiting" in line for line in process.stderr)
    finally:
        slurm.kill(controller, "CONT")
    hold.unlink()
    assert statuses(finish(process)) == ["built"]
    assert len(site.visits()) == 1


def test_a_source_that_is_edited_between_two_jobs_changes_nothing(site):
    hold = site.hold / f"cp312-cpu-{CPU}"
    hold.touch()
    process = site.start("--toolkit=cpu,cuda-13.0", "--slurm-max-jobs=1")
    site.wait_for_visit(process, hold.name)
    (site.folder / "project/tiny/new.py").touch()
    (site.folder / "project/kernelwheel.toml").write_text("no = such = key")
    hold.unlink()
    cells = cells_of(finish(process))
    assert len(cells) == 2
    for cell in cells:
        assert "tiny/new.py" not in members_of(cell)


def test_no_secret_reaches_a_script_a_log_or_the_queue(slurm, site):
    secrets = ["flag-s3cret", "variable-s3cret", "url-s3cret"]
    (site.folder / "project/after.py").write_text(
        'assert os.environ["A_TOKEN"] == "flag-" + "s3cret \'$x\'\\n="\n'
        'assert os.environ["B_TOKEN"] == "variable-" + "s3cret"\n'
        'assert os.environ["ENVIRONMENT"] == "production"\n'
        'assert not [name for name in os.environ if name.startswith("KERNELWHEEL_JOB")]\n'
    )
    hold = site.hold / f"cp312-cpu-{CPU}"
    hold.touch()
    process = site.start(
        "--environment=A_TOKEN=flag-s3cret '$$x'\n=",
        "--environment=MIRROR=http://me:url-s3cret@127.0.0.1/simple",
        env={"B_TOKEN": "variable-s3cret", "ENVIRONMENT": "production"},
    )
    job = site.wait_for_visit(process, hold.name)["SLURM_JOB_ID"]
    texts = [
        slurm.run("scontrol", "--details", "show", "job", job),
        slurm.run("scontrol", "write", "batch_script", job, "-"),
    ]
    assert "--slurm-job" in texts[-1]
    hold.unlink()
    result = finish(process)
    files = [*site.folder.glob("wheelhouse/**/*"), *slurm.folder.glob("*.log")]
    assert {"job.sh", "0.log", "0.events", "build.log"} <= {file.name for file in files}
    texts += [file.read_text(errors="replace") for file in files if file.is_file()]
    everything = "".join([*texts, result.stdout, result.stderr])
    assert [secret for secret in secrets if secret in everything] == []


def test_what_slurm_or_a_node_refuses_is_reported(site):
    refused = site.build("--slurm-options=--partition nowhere", status=1).stderr
    assert "Slurm refused the jobs" in refused
    assert "invalid partition specified: nowhere" in refused

    result = site.build("--work-dir=a:b", status=1)
    assert "a colon" in cells_of(result)[0]["error"]["cause"]
    assert "retry" not in result.stderr


def test_a_second_round_takes_the_wheel_of_the_first_and_keeps_its_log(site):
    (site.folder / "project/before.py").write_text(BEFORE + ABI3)
    result = site.build("--python=3.11,3.12", "--toolkit=cpu", "--config-settings=tag=abi3")
    assert len(site.visits()) == len(set(wheels_of(result).values())) == 1
    assert len(list(site.folder.glob("wheelhouse/.slurm/*/0.log"))) == 2


def test_without_slurm(build, project, tmp_path):
    make_project(project)
    result = build("--executor=slurm", env={"PATH": tmp_path}, status=1)
    assert "sbatch is not on PATH" in result.stderr


def test_a_group_is_spread_and_survives_a_killed_shard(slurm, site):
    cell = f"cp312-cu130-{CPU}"
    axes = ["--python=3.12", "--toolkit=cuda-13.0", "--gpu-arch=8.0,9.0"]
    (site.hold / cell).touch()
    process = site.start(*axes, "--spread=2", "--slurm-retries=0")
    victim = site.wait_for_visit(process, cell, 2)
    slurm.run("scancel", f"{victim['SLURM_ARRAY_JOB_ID']}_1")
    wait_until(lambda: len(slurm.jobs()) == 1)
    (site.hold / cell).unlink()
    result = finish(process)
    assert statuses(result) == ["built"]
    assert "the last job compiles its share" in result.stderr
    record = json.loads((site.folder / "wheelhouse" / cell / "build-record.json").read_text())
    steps = [step["name"] for unit in record["compiles"] for step in unit["steps"]]
    assert len([name for name in steps if name.startswith("ptxas")]) == 1


def test_jobs_are_followed_on_the_cluster_of_sbatch_clusters(site, tmp_path):
    """Naming a cluster takes an accounting database, so scripts stand in for that part."""
    for name, variable in [("sbatch", "SBATCH"), ("squeue", "SLURM"), ("scancel", "SLURM")]:
        script = tmp_path / "bin" / name
        script.parent.mkdir(exist_ok=True)
        script.write_text(
            f'#!/bin/sh\n[ "${variable}_CLUSTERS" = far ] || exit 0\n'
            f'unset SBATCH_CLUSTERS SLURM_CLUSTERS\nexec /usr/bin/{name} "$@"\n'
        )
        script.chmod(0o755)
    cell = f"cp312-cpu-{CPU}"
    (site.hold / cell).touch()
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "SBATCH_CLUSTERS": "far"}
    result = site.build(
        "--python=3.12", "--toolkit=cpu", "--slurm-retries=0", "--time-limit=5s", env=env, status=75
    )
    assert statuses(result) == ["stopped"]
