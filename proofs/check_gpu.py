"""Holds the predictions of `check` against an NVIDIA GPU.

    ./dev real check_gpu prepare DIR        anywhere: compiles the fixture wheels into DIR
    python3 DIR/check_gpu.py run DIR        on a machine with a GPU: predicts, then launches

DIR holds all that the second step needs, besides Python and the driver.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from check_judges import gencode, nvcc, pack_wheel
from repair_inputs import BINARY

UNIT = """
__global__ void kernel_N(int* value) { *value = 42; }
extern "C" int launch_N() {
  int *device, host = 0;
  if (int status = cudaMalloc(&device, sizeof host)) return status;
  kernel_N<<<1, 1>>>(device);
  if (int status = cudaGetLastError()) return status;
  if (int status = cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost)) return status;
  return host == 42 ? 0 : -1;
}
"""
LAUNCH = "import ctypes, sys; print(getattr(ctypes.CDLL(sys.argv[1]), sys.argv[2])())"


@dataclass
class Fixture:
    name: str
    # The targets of each translation unit.
    units: list[str]
    release: str = "13.0"
    flags: str = ""
    link: str = ""


FIXTURES = [
    Fixture("native", ["sm_90"]),
    Fixture("native-a", ["sm_90a"]),
    Fixture("native-zstd", ["sm_80 sm_90"], flags="-Xfatbin=-compress-all"),
    Fixture("native-lz4-cuda12", ["sm_90"], "12.9", "-Xfatbin=-compress-all"),
    Fixture("native-newer-toolkit", ["sm_90"], "13.2"),
    Fixture("older-cubins", ["sm_80 sm_89"]),
    Fixture("newer-cubin", ["sm_100"]),
    Fixture("newer-cubin-a", ["sm_100a"]),
    Fixture("newer-cubin-f", ["sm_100f"]),
    Fixture("older-ptx", ["sm_80 compute_80"]),
    Fixture("older-ptx-cuda12", ["compute_70"], "12.9"),
    Fixture("own-ptx", ["compute_90"]),
    Fixture("own-ptx-a", ["compute_90a"]),
    Fixture("newer-ptx", ["compute_100"]),
    Fixture("newer-ptx-f", ["compute_100f"]),
    Fixture("ptx-of-newer-toolkit", ["compute_80"], "13.2"),
    Fixture("mixed-native-and-older", ["sm_90", "sm_80"]),
    Fixture("mixed-native-and-ptx", ["sm_90a", "compute_80"]),
    Fixture("mixed-ptx-and-newer", ["sm_100f", "compute_75"]),
    Fixture("empty-link-cubin", ["sm_80"], link="sm_90"),
    Fixture("rdc-native", ["sm_90"], flags="-rdc=true", link="sm_90"),
    Fixture("rdc-older-cubin", ["sm_80"], flags="-rdc=true", link="sm_80"),
    Fixture("rdc-older-ptx", ["sm_80 compute_80"], flags="-rdc=true", link="sm_80"),
]


def compile_fixture(fixture: Fixture, compiler: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        common = [str(compiler), "-Xcompiler=-fPIC", "-Wno-deprecated-gpu-targets"]
        common += fixture.flags.split()
        for index, targets in enumerate(fixture.units):
            Path(work, f"{index}.cu").write_text(UNIT.replace("_N", f"_{index}"))
            command = [*common, *gencode(*targets.split()), "-c", f"{index}.cu"]
            subprocess.run(command, cwd=work, check=True)
        objects = [f"{index}.o" for index in range(len(fixture.units))]
        command = [*common, *gencode(*fixture.link.split()), "-shared", *objects, "-o", "lib.so"]
        subprocess.run(command, cwd=work, check=True)
        pack_wheel(folder / fixture.name, {"demo/lib.so": Path(work, "lib.so")})


def prepare(folder: Path) -> None:
    compilers = {fixture.release: nvcc(fixture.release) for fixture in FIXTURES}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda f: compile_fixture(f, compilers[f.release], folder), FIXTURES))
    here = Path(__file__).resolve()
    modules = ["check_judges.py", "dev_cache.py", "repair_inputs.py"]
    for file in [here, *(here.parents[1] / "lab" / name for name in modules), BINARY]:
        shutil.copy(file, folder)


def launch(library: Path, units: int, jit: bool) -> list[int]:
    """CUDA's status for each unit's kernel, each in a fresh process."""
    variables = {**os.environ, "CUDA_CACHE_DISABLE": "1", "CUDA_DISABLE_PTX_JIT": str(int(not jit))}
    commands = [[sys.executable, "-c", LAUNCH, str(library), f"launch_{n}"] for n in range(units)]
    return [int(subprocess.check_output(command, env=variables)) for command in commands]


def compare(fixture: Fixture, folder: Path, arch: str, driver: int) -> tuple[str, bool]:
    (wheel,) = (folder / fixture.name).glob("*.whl")
    command = [str(folder / "kernelwheel"), "check", "--json", "--gpu-arch", arch, str(wheel)]
    (report,) = json.loads(subprocess.run(command, capture_output=True).stdout)["wheels"]
    (row,) = [gpu for gpu in report["gpus"] if gpu["arch"] == arch]
    predicted = "none" if (row["driver"] or 0) > driver else row["support"]

    with tempfile.TemporaryDirectory() as work, zipfile.ZipFile(wheel) as archive:
        library = Path(archive.extract("demo/lib.so", work))
        statuses = launch(library, len(fixture.units), jit=True)
        if any(statuses):
            seen = "none" if all(statuses) else "partial"
        else:
            seen = "jit" if any(launch(library, len(fixture.units), jit=False)) else "native"
    cells = [fixture.name, fixture.release, "; ".join(fixture.units), row["support"]]
    cells += [row["driver"] or "", seen, statuses, "yes" if seen == predicted else "NO"]
    return "| " + " | ".join(map(str, cells)) + " |", seen == predicted


def run(folder: Path) -> int:
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    name, arch, driver = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    print(f"{name}, compute capability {arch}, driver {driver}\n")
    print("| Fixture | nvcc | Units | Predicted | Needs driver | Seen | CUDA status | Agree |")
    print("|---|---|---|---|---|---|---|---|")
    branch = int(driver.split(".")[0])
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda fixture: compare(fixture, folder, arch, branch), FIXTURES))
    print("\n".join(row for row, _ in rows))
    return 0 if all(agrees for _, agrees in rows) else 1


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("prepare", "run"):
        sys.exit(__doc__)
    if sys.argv[1] == "run":
        sys.exit(run(Path(sys.argv[2]).resolve()))
    prepare(Path(sys.argv[2]).resolve())
