"""Settings that name the cell, and those that shape its wheel. torch is a stand-in."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from tiny_project import ABI3, cells_of, make_project, make_wheel, members_of, statuses
from toolchain_lab import log_of, outcomes, output_of, record_of, unpack

NO_KERNELS = "check.compiles-at-run-time = true\n"
TORCH_FILES = {
    "torch/__init__.py": "import ctypes, os\nclass cuda:\n    is_available = staticmethod(bool)\n"
    "ctypes.CDLL(os.path.dirname(__file__) + '/lib/libtorch_cpu.so')\n"
}
TORCH_SYMBOLS = ["aoti_torch_get_dim", "torch_call_dispatcher", "_ZN3c104sizeEv"]
LINKS_TORCH = """
import torch
libraries += ["-L" + os.path.dirname(torch.__file__) + "/lib", "-ltorch_cpu"]
"""


@pytest.fixture
def index(tmp_path):
    """Variables that make a folder with torch 2.11 and 2.12 for CUDA 13 the only index."""
    source = "".join(f"int {name}(void) {{ return 42; }}" for name in TORCH_SYMBOLS)
    library = tmp_path / "libtorch_cpu.so"
    command = ["cc", "-shared", "-Wl,-soname,libtorch_cpu.so", "-xc", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    folder = tmp_path / "index"
    for version in ("2.11.0", "2.12.0"):
        files = {**TORCH_FILES, "torch/version.py": "cuda = '13.0'\n"}
        wheel = make_wheel(folder, "torch", version, files, ["nvidia-nccl-cu13==2.28.9"])
        with zipfile.ZipFile(wheel, "a") as archive:
            archive.write(library, "torch/lib/libtorch_cpu.so")
    for version in ("2.28.9", "2.30.4"):
        make_wheel(folder, "nvidia-nccl-cu13", version)
    make_wheel(folder, "ninja", "1.0")
    (tmp_path / "empty").mkdir()
    unset = dict.fromkeys(["UV_INDEX", "UV_INDEX_URL", "PIP_FIND_LINKS", "PIP_INDEX_URL"])
    places = {"UV_FIND_LINKS": folder, "UV_DEFAULT_INDEX": (tmp_path / "empty").as_uri()}
    return {**unset, **places, "UV_CACHE_DIR": tmp_path / "uv"}


def torch_project(project, config, symbol, before=""):
    answer = f"int {symbol}(void); int answer(void) {{ return {symbol}(); }}"
    config = f"toolkit = 'cuda-13.0'\n{NO_KERNELS}{config}"
    make_project(project, config, LINKS_TORCH + before, files={"csrc/answer.c": answer})


def requirements(cell):
    (metadata,) = (data for name, data in members_of(cell).items() if name.endswith("METADATA"))
    return re.findall("Requires-Dist: (.*)", metadata.decode())


def test_settings_name_the_cell_and_an_unset_variable_is_told(build, project, tmp_path, index):
    config = """
    torch = '2.11.0'
    gpu-arch = '8.0 9.0a+PTX'
    cmake-args = ['-DA={gpu-arch-cmake}', '-DB=$ARCHS']
    config-settings = { major = '{toolkit-major}' }
    test-command = 'ls {python-executable} {torch-dir}/version.py "$HEADER" && echo told {torch}'
    [environment]
    ARCHS = '{gpu-arch} {gpu-arch-numbers} {gpu-arch-names}'
    HEADER = '$CUDA_HOME/include/cuda.h'
    NVCC = '{toolkit-dir}/bin/nvcc'
    OTHERS = '${ABSENT:-none}${ABSENT:-}|$TYPO|{other}|{torch-minor}'
    """
    seen = tmp_path / "seen.json"
    before = f"import json; json.dump([dict(os.environ), settings], open('{seen}', 'w'))"
    torch_project(project, config, "aoti_torch_get_dim", before)
    (cell,) = cells_of(
        build(env={**index, "CUDA_HOME": None, "CUDA_PATH": os.environ["CUDA_HOME"]})
    )
    variables, settings = json.loads(seen.read_text())
    assert variables["ARCHS"] == "8.0;9.0a+PTX 80;90a sm_80;sm_90a"
    assert variables["CMAKE_ARGS"] == "-DA=80-real;90a -DB=" + variables["ARCHS"]
    assert "\ntold {torch}" in log_of(cell)
    assert variables["NVCC"] == variables["CUDACXX"]
    assert (variables["OTHERS"], settings) == ("none||{other}|2.11", {"major": "13"})
    assert [text.split(",")[0] for text in cell["warnings"] if "$" in text] == ["OTHERS uses $TYPO"]


def test_a_newer_nccl_lies_over_torchs_pin_and_is_required(build, project, index, kernelwheel):
    config = "torch = '2.11.0'\npin-torch = true\n"
    config += "torch-overrides = ['nvidia-nccl-cu{toolkit-major}>=2.30']"
    torch_project(project, config, "_ZN3c104sizeEv")
    (cell,) = cells_of(build(env=index))
    assert record_of(cell)["packages"]["nvidia-nccl-cu13"] == "2.30.4"
    assert requirements(cell) == ["nvidia-nccl-cu13>=2.30"]
    assert "pins nvidia-nccl-cu13==2.28.9" in cell["warnings"][-2] + cell["warnings"][-1]
    kernelwheel("test", "wheelhouse", env=index)


@pytest.mark.parametrize(
    ("symbol", "pin"), [("_ZN3c104sizeEv", "torch==2.11.*"), ("aoti_torch_get_dim", "torch>=2.9")]
)
def test_the_pin_of_torch_follows_the_symbols(build, project, index, symbol, pin):
    config = "torch = '2.11.0'\npin-torch = true\nadd-requires = ['nvidia-nccl-cu{toolkit-major}']"
    torch_project(project, config, symbol)
    (cell,) = cells_of(build(env=index))
    assert requirements(cell) == ["nvidia-nccl-cu13", pin]
    assert "torch-" not in str(cell["warnings"])


def test_a_stable_abi_wheel_is_built_once_for_all_cells(
    build, project, index, kernelwheel, tmp_path
):
    config = "python = '3.12 3.13'\ntorch = '2.11 2.12'\n"
    config += "add-requires = ['torch']\nconfig-settings = { flags = 'abi3 TORCH_TARGET_VERSION' }"
    torch_project(project, config, "torch_call_dispatcher", ABI3)

    cells = cells_of(build(env=index))
    assert [cell["built_by"] for cell in cells] == [None, *[cells[0]["name"]] * 3]
    assert outcomes(cells, "module.c") == ["compiled"]
    assert all("import tiny._C" in log_of(cell) for cell in cells)
    assert "+cu130torch2.12-cp310-abi3" in cells[3]["wheel"]
    assert "its torch_call_dispatcher needs torch 2.10" in str(cells[0]["warnings"])
    report = json.loads(kernelwheel("check", "--json", cells[3]["wheel"], cwd=project).stdout)
    assert report["wheels"][0]["oldest_torch"] == "2.10"
    released = kernelwheel("release", "wheelhouse", "--project", project, "--json", env=index)
    assert len(json.loads(released.stdout)["wheels"]) == 2
    assert statuses(build(env=index)) == ["up-to-date"] * 4


def test_a_wheel_that_nothing_foretold_is_shared_too(build, project, kernelwheel):
    config = "python = '3.12 3.13'\ntest-import = ['tiny']"
    before = "tag, suffix = 'py3-none-linux_' + os.uname().machine, '.so'"
    make_project(project, config, before, files={"tiny/__init__.py": ""})
    (project / "csrc/module.c").write_text("#include <patchlevel.h>\nchar v[] = PY_VERSION;")

    first, second = cells_of(build())
    assert Path(first["wheel"]).read_bytes() == Path(second["wheel"]).read_bytes()
    kernelwheel("release", "wheelhouse")
    assert outcomes(cells_of(build("--force")), "answer.c") == ["shared"]
    for flag in ("--no-share-wheels", "--environment=FOR={python}"):
        assert [cell["built_by"] for cell in cells_of(build(flag))] == [None, None]


def test_debug_information_is_told_of_or_kept_beside_the_wheel(build, project, tmp_path):
    types = "".join(f"struct type_number_{n} {{ int member_number_{n}; }};" for n in range(8000))
    before = "run('cc', '-g', '-fno-eliminate-unused-debug-types', '-fPIC', '-c', 'big.c')"
    files = {"big.c": types + "\nstatic int hidden(void) { return 1; }\nvoid* kept = hidden;"}
    make_project(project, before=before + "; libraries += ['big.o']", files=files)
    assert "[debug-info]" in str(cells_of(build())[0]["warnings"])

    (cell,) = cells_of(build("--strip"))
    module = unpack(cell, tmp_path / "wheel")
    assert cell["warnings"] == [] and ".debug" not in output_of("readelf", "-S", module)
    identity = re.search(r"Build ID: (..)(\w+)", output_of("readelf", "-n", module))
    debug = Path(cell["wheel"]).parent / f"debug/.build-id/{identity[1]}/{identity[2]}.debug"
    assert debug.resolve().name == module.name + ".debug"
    address = re.search(r"(\w+) t hidden", output_of("nm", debug))[1]
    assert output_of("addr2line", "-e", debug, address).strip().endswith("big.c:2")
