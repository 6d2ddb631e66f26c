import json
import re
import subprocess

import pytest
from conftest import ROOT
from tiny_project import CPU, cells_of, make_project, write

MATRIX = """
[tool.kernelwheel]
python = ["3.10", "3.11", "3.12", "3.13"]
torch = ["2.10.0", "2.11.0"]
toolkit = ["cuda-12.9", "cuda-13.0"]
cpu-arch = ["x86_64", "aarch64"]
gpu-arch = ["8.0", "9.0a", "10.0+PTX"]
platform = "manylinux_2_28"

[[tool.kernelwheel.overrides]]
select = "*-aarch64"
gpu-arch = ["9.0a"]
"""


def test_a_matrix_with_an_override(kernelwheel, tmp_path):
    write(tmp_path, {"pyproject.toml": MATRIX})
    cells = {cell["name"]: cell for cell in cells_of(kernelwheel("plan", "--json"))}
    assert len(cells) == 32
    assert cells["cp312-torch2.11.0-cu130-x86_64"]["gpu_arch"] == ["8.0", "9.0a", "10.0+PTX"]
    assert cells["cp312-torch2.11.0-cu130-x86_64"]["label"] == "cu130torch2.11"
    assert cells["cp310-torch2.10.0-cu129-aarch64"]["gpu_arch"] == ["9.0a"]


def test_flags_in_other_spellings_give_the_same_plan(kernelwheel, tmp_path):
    write(tmp_path, {"setup.py": ""})
    one = "--python 3.12,3.13 --torch 2.11.0 --toolkit cuda-13.0"
    one += " --cpu-arch aarch64 --gpu-arch 8.0,9.0a"
    other = ["--python", "cp312 cp313", "--torch=2.11", "--cuda", "cu130", "--cpu-arch", "arm64"]
    other += ["--gpu-arch", "90a;sm_80", "--gpu-arch", "sm_90a", "."]
    assert (
        kernelwheel("plan", "--json", *other).stdout
        == kernelwheel("plan", "--json", *one.split()).stdout
    )


def test_says_why_a_cell_is_left_out(kernelwheel, tmp_path):
    write(tmp_path, {"setup.py": ""})
    flags = ["--python", "3.9,3.12", "--torch", "2.8.0,2.11.0", "--cuda", "12.8"]
    assert re.search(
        r"cp39-torch2.11.0-\S+ +torch 2.11.0 has no Python 3.9 build",
        kernelwheel("plan", *flags).stdout,
    )


def test_uses_the_installed_toolkit_and_states_its_default_architectures(kernelwheel, tmp_path):
    write(tmp_path, {"setup.py": "from torch.utils import cpp_extension"})
    plan = json.loads(kernelwheel("plan", "--json", "--python", "3.12").stdout)
    assert [cell["name"] for cell in plan["cells"]] == [f"cp312-torch2.14.1-cu130-{CPU}"]
    assert any("default for CUDA 13.0, 7.5 8.0" in note for note in plan["notes"])


def test_the_tables_architectures_are_those_of_the_real_nvcc(kernelwheel, tmp_path):
    write(tmp_path, {"setup.py": ""})
    accepted = set(
        re.findall(r"'(sm_\d+[af]?)'", subprocess.check_output(["nvcc", "--help"], text=True))
    )
    hint = kernelwheel("plan", "--gpu-arch", "3.5", status=2).stderr.split("some of ")[1]
    assert {"sm_" + arch.replace(".", "") for arch in hint.split()} == accepted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pyhton", "3.12"], "did you mean `--python`?"),
        (["--python", "3.1"], "--python: Python 3.1 is not supported"),
        (["--torch", "2.11.0", "--cuda", "11.8"], "cause: torch 2.11.0 has no CUDA 11.8 build"),
        (["--cuda", "13.0", "--gpu-arch", "7.0"], "CUDA 13.0 does not compile for sm_70"),
        (["--platform", "manylinux"], "is not a platform"),
        (["--environment", "A"], "write NAME=VALUE"),
        (["--env", "/no/python"], "--env /no/python cannot be used"),
        (["--config", "none.toml"], "there is no config file none.toml"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(build, project, tmp_path, arguments, message):
    make_project(project)
    assert message in build(*arguments, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_an_unknown_key_gets_its_file_line_and_nearest_spelling(kernelwheel, tmp_path):
    write(tmp_path, {"pyproject.toml": "[tool.kernelwheel]\npython = '3.12'\ngpu-archs = '9.0'\n"})
    assert kernelwheel("plan", status=2).stderr == (
        "error: pyproject.toml:3: unknown key `gpu-archs`\n  hint: did you mean `gpu-arch`?\n"
    )


def test_two_configs_are_refused(kernelwheel, tmp_path):
    write(tmp_path, {"pyproject.toml": MATRIX, "kernelwheel.toml": "python = '3.12'"})
    assert "two configs" in kernelwheel("plan", status=2).stderr
    assert len(cells_of(kernelwheel("plan", "--json", "--config", "kernelwheel.toml"))) == 1


def test_a_folder_or_file_that_is_no_project(kernelwheel, tmp_path):
    assert "is not a Python project" in kernelwheel("plan", status=2).stderr
    write(tmp_path, {"a.tar.gz": "not an archive"})
    assert "is not a readable sdist" in kernelwheel("plan", "a.tar.gz", status=1).stderr


def test_the_manual_has_every_setting(kernelwheel):
    flags = set(re.findall(r"^ +--(?:no-)?([a-z-]+)", kernelwheel("build", "--help").stdout, re.M))
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert len(flags) > 30
    assert {flag for flag in flags if not re.search(f"`(--)?{flag}[` ]", manual)} == set()
