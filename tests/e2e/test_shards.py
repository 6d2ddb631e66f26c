"""Dividing a matrix among the jobs of a CI system, and the workflow that does so on GitHub."""

import json
import os

import pytest
from tiny_project import CPU, cells_of, make_project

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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shard=0/2"], "I from 1 to N"),
        (["--shard=3/2"], "is not a shard"),
        (["--shard=2"], "is not a shard"),
        (["--format=yaml"], "use text, json or github"),
        (["--format=github", "--json"], "disagree"),
        (["--format=github", "--shard=2/2"], "a matrix of 0 jobs"),
        (["--compile-shard=3/2"], "is not a shard"),
        (["--time-limit=5"], "with its unit"),
        (["--format=github-shards", "--spread=257"], "lower `spread`"),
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
