"""A setting has its effect in any of its spellings, or a warning says that it has none."""

import json

import pytest
from backend_lab import own_project
from tiny_project import make_project, write

AXES = 'python = "3.11 3.12"\ntoolkit = "13.0"\ngpu-arch = "8.0"\n'


@pytest.fixture
def plan(kernelwheel, project):
    def run(files, *flags, status=0):
        write(project, {"setup.py": "", **files})
        result = kernelwheel("plan", project, "--json", *flags, status=status)
        return json.loads(result.stdout) if status == 0 else result.stderr

    return run


@pytest.mark.parametrize(
    ("select", "count"),
    [
        ("cu130", 2),
        ("*-cu13.0-*", 2),
        ("*cuda-13.0*", 2),
        ("cp311", 1),
        ("3.11", 1),
        ("3.11-cu130", 1),
        ("3.13", 0),
        ("*-rocm*", 0),
    ],
)
def test_select_takes_the_spellings_of_the_axes(plan, select, count):
    override = f'[[overrides]]\nselect = "{select}"\ngpu-arch = "9.0a"'
    result = plan({"kernelwheel.toml": AXES + override})
    assert [cell["gpu_arch"] for cell in result["cells"]].count(["9.0a"]) == count
    assert len(result["warnings"]) == (count == 0)
    assert all(f'"{select}" matches no cell' in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("typed", "archs"),
    [
        ("80-real;90", ["8.0", "9.0+PTX"]),
        ("H100, RTX 4090", ["8.9", "9.0"]),
        ("sm_90a", ["9.0a"]),
        ("all-major", ["7.5", "8.0", "9.0", "10.0", "11.0", "12.0+PTX"]),
    ],
)
def test_gpu_arch_takes_the_spellings_of_check_and_cmake(plan, typed, archs):
    assert plan({"kernelwheel.toml": AXES}, f"--gpu-arch={typed}")["cells"][0]["gpu_arch"] == archs


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Kernelwheel.toml", "", "Kernelwheel.toml is not read"),
        (".kernelwheel.toml", "", ".kernelwheel.toml is not read"),
        ("kernelwheel.toml.txt", "", "kernelwheel.toml.txt is not read"),
        ("kernelwheel.yml", "", "kernelwheel.yml is not read"),
        ("pyproject.toml", '[kernelwheel]\npython = "3.13"', "`kernelwheel` has no effect"),
        ("setup.cfg", "[tool:kernelwheel]", "[tool:kernelwheel] is not read"),
        ("kernelwheel.toml", "slurm-cpus = 8", "`slurm-cpus` has no effect"),
        ("kernelwheel.toml", 'toolkit = "cpu"\ngpu-arch = "9.0"', "`gpu-arch` has no effect"),
    ],
)
def test_what_is_nearly_a_setting_gets_a_warning(plan, name, text, words):
    [warning] = plan({name: text})["warnings"]
    assert words in warning


@pytest.mark.parametrize("text", ["\ufeffimport torch", "import os, torch", "try: import torch.x"])
def test_an_import_of_torch_is_seen_however_it_is_written(plan, text):
    assert plan({"setup.py": text, "kernelwheel.toml": AXES})["cells"][0]["torch"]


@pytest.mark.parametrize("text", ["[" + "a." * 100_000 + "b]", "#" * 5_000_000], ids=len)
def test_a_config_past_a_limit_is_refused(plan, text):
    assert "the limit is" in plan({"kernelwheel.toml": text}, status=2)


@pytest.mark.parametrize("glob", ["./data", "data/", "**/data"])
def test_source_exclude_takes_a_path_as_it_is_typed(build, project, glob):
    make_project(project, before="assert not os.path.exists('data')", files={"data/file": ""})
    errors = build("--source-exclude", glob, "--source-exclude=dtaa").stderr
    assert errors.count("matches nothing") == 1 and '"dtaa" matches nothing' in errors


def test_the_backends_globs_that_match_nothing_reach_the_console(build, project):
    tool = 'toolkit = "cpu"\npython = "3.12"\npackage-exclude = ["tiny/tests"]'
    own_project(project, 'exclude = ["csrc/old"]', tool)
    errors = build().stderr
    assert 'exclude "csrc/old" leaves nothing out' in errors
    assert 'package-exclude "tiny/tests" leaves nothing out' in errors
