"""Dividing a matrix among the jobs of a CI system, and the workflow that does so on GitHub."""

import json
import os
import re
import shutil
import subprocess
import textwrap

import pytest
from conftest import BINARY, ROOT
from dev_cache import conda_prefix
from tiny_project import CPU, cells_of, make_project

WORKFLOW = ROOT / "examples/github-actions/wheels.yml"
MATRIX = """
python = ["3.11", "3.12", "3.13"]
torch = ["2.9.1", "2.10.0"]
toolkit = ["cuda-12.8", "cuda-13.0"]
cpu-arch = ["x86_64", "aarch64"]
[[overrides]]
select = "cp311-*-aarch64"
skip = true
"""


def names_of(result):
    return [cell["name"] for cell in cells_of(result)]


def group_of(cell):
    return cell.split("-", 1)[1]


def script_of(step):
    """What the workflow's step of that name runs."""
    after = WORKFLOW.read_text().split(f"- name: {step}\n")[1]
    line, block = re.search(r"run: (.*)\n((?: {10}.*\n)*)", after).groups()
    return textwrap.dedent(block) if line == "|" else line


def test_shards_hold_each_group_once_and_whole(kernelwheel, project):
    count = 3
    make_project(project, MATRIX)
    whole = names_of(kernelwheel("plan", project, "--json"))
    shards = [
        names_of(kernelwheel("plan", project, "--json", f"--shard={index + 1}/{count}"))
        for index in range(count)
    ]
    assert sorted(name for shard in shards for name in shard) == sorted(whole)
    sizes = [len(set(map(group_of, shard))) for shard in shards]
    assert sum(sizes) == 8
    assert max(sizes) - min(sizes) <= 1


def test_build_takes_a_shard_and_an_empty_one_succeeds(build, project, tmp_path):
    make_project(project, 'toolkit = ["cpu", "cuda-13.0"]')
    assert names_of(build("--shard=2/2")) == [f"cp312-cpu-{CPU}"]
    assert json.loads(build("--shard=3/3").stdout)["cells"] == []
    assert os.listdir(tmp_path / "wheelhouse") == [f"cp312-cpu-{CPU}"]


def test_the_github_matrix_has_a_job_for_each_group(kernelwheel, project):
    make_project(project, MATRIX)
    result = kernelwheel("plan", project, "--format=github")
    assert result.stdout.count("\n") == 1
    assert "left out, as an override skips it" in result.stderr
    [(key, jobs)] = json.loads(result.stdout).items()
    assert (key, len(jobs)) == ("include", 8)
    assert jobs[1] == {
        "group": "torch2.9.1-cu128-aarch64",
        "cells": "cp312-torch2.9.1-cu128-aarch64,cp313-torch2.9.1-cu128-aarch64",
        "pythons": "3.12 3.13",
        "torch": "2.9.1",
        "toolkit": "cuda-12.8",
        "cpu_arch": "aarch64",
        "variant": "cu128torch2.9",
    }
    assert set(re.findall(r"\bmatrix\.(\w+)", WORKFLOW.read_text())) <= set(jobs[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shard=0/2"], "I from 1 to N"),
        (["--shard=3/2"], "is not a shard"),
        (["--shard=2"], "is not a shard"),
        (["--format=yaml"], "use text, json or github"),
        (["--format=github", "--json"], "disagree"),
        (["--format=github", "--shard=2/2"], "a matrix of 0 jobs"),
        (["--executor=pbs"], "use local or slurm"),
        (["--slurm-cpus=0"], "a whole number from 1"),
        (["--slurm-memory=4096"], "write it with a unit"),
        (["--slurm-options=build"], "not one option of sbatch"),
        (["--slurm-options=-p a -t 5"], "not one option of sbatch"),
        (["--slurm-options=--mem 4G"], "use slurm-memory"),
        (["--slurm-options=-Jmine"], "cannot hold -J"),
    ],
)
def test_wrong_usage(kernelwheel, project, arguments, message):
    make_project(project)
    assert message in kernelwheel("plan", project, *arguments, status=2).stderr


def test_the_workflow_passes_actionlint():
    actionlint = conda_prefix("actionlint", ["actionlint"]) / "bin/actionlint"
    assert shutil.which("shellcheck"), "actionlint would leave the scripts unchecked"
    subprocess.run([actionlint, WORKFLOW], check=True)


def test_the_workflows_scripts_build_and_release(project, tmp_path):
    """Copies stand in for the actions that check out, upload and download."""
    make_project(project, 'python = ["3.11", "3.12"]\ntoolkit = "cpu"')

    def run(step, checkout, **variables):
        shutil.copytree(project, checkout, dirs_exist_ok=True)
        variables["PATH"] = f"{BINARY.parent}:{os.environ['PATH']}"
        variables["KERNELWHEEL_CACHE_DIR"] = f"{checkout}-cache"
        command = ["bash", "-e", "-c", script_of(step)]
        subprocess.run(command, cwd=checkout, env={**os.environ, **variables}, check=True)

    run("Plan", tmp_path / "plan", GITHUB_OUTPUT=str(tmp_path / "output"))
    for job in json.loads((tmp_path / "output").read_text().removeprefix("matrix="))["include"]:
        runner = tmp_path / job["group"]
        run("Build", runner, CELLS=job["cells"])
        shutil.copytree(runner / "wheelhouse", tmp_path / "release/wheelhouse", dirs_exist_ok=True)
    run("Release", tmp_path / "release")
    assert len({wheel.name for wheel in (tmp_path / "release/index").rglob("*.whl")}) == 2
