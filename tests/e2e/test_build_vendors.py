"""`build` with projects that call another vendor's compiler from their own build scripts."""

import pytest
from backend_lab import NO_TOOLKIT, stand_in_dtk, stand_in_musa
from tiny_project import cells_of, make_project
from toolchain_lab import outcomes

PYTHONS = 'python = "3.11 3.12 3.13"\n'
KERNEL = """
#include <RUNTIME>
#include "value.h"
__global__ void NAME(int* p) { *p = VALUE; }
"""
# As torch's cpp_extension does: by the toolkit's folder, and with Python's headers.
COMPILE = """
for source in glob.glob("csrc/*.{suffix}"):
    flags = ["--offload-arch=" + arch for arch in os.environ["{archs}"].split(";")]
    flags += ["-fPIC", "-I" + sysconfig.get_path("include")]
    flags += ["-I" + os.environ["{home}"] + "/include"] * ("{home}" != "ROCM_HOME")
    compiler = os.environ["{home}"] + "/bin/{compiler}"
    run(compiler, "-x", "{language}", *flags, "-c", source, "-o", source + ".o")
    libraries.append(source + ".o")
libraries += {libraries}
"""
HIP = {"suffix": "hip", "archs": "PYTORCH_ROCM_ARCH", "home": "ROCM_HOME", "compiler": "hipcc"}
MUSA = {"suffix": "mu", "archs": "MUSA_ARCH", "home": "MUSA_HOME", "compiler": "mcc"}


def vendor_project(folder, config, runtime, suffix, libraries=(), **names):
    files = {
        f"csrc/{name}.{suffix}": KERNEL.replace("NAME", name).replace("RUNTIME", runtime)
        for name in ("fill", "scale")
    }
    before = COMPILE.format(suffix=suffix, libraries=list(libraries), **names)
    files["csrc/value.h"] = "#define VALUE 1\n"
    return make_project(folder, PYTHONS + config, before, files=files)


@pytest.mark.parametrize("toolkit", ["rocm-5.2", "dtk-26.04"])
def test_each_hip_kernel_is_compiled_once_for_three_pythons(build, project, tmp_path, toolkit):
    config = f'toolkit = "{toolkit}"\ngpu-arch = "gfx906"\n'
    vendor_project(
        project, config, "hip/hip_runtime.h", **HIP, language="hip", libraries=["-lamdhip64"]
    )
    home = stand_in_dtk(tmp_path / "dtk") if toolkit == "dtk-26.04" else None
    cells = cells_of(build(env={**NO_TOOLKIT, "ROCM_HOME": home}))
    for kernel in ("fill.hip", "scale.hip"):
        assert outcomes(cells, kernel) == ["compiled", "shared", "shared"]


def test_mcc_is_cached_by_what_it_reads(build, project, tmp_path):
    config = 'toolkit = "musa-4.3"\ngpu-arch = "mp_31"\n'
    vendor_project(project, config, "musa_runtime.h", **MUSA, language="musa")
    env = {**NO_TOOLKIT, "MUSA_HOME": stand_in_musa(tmp_path / "musa")}
    assert outcomes(cells_of(build(env=env)), "fill.mu") == ["compiled", "shared", "shared"]

    def again(**more):
        return outcomes(
            cells_of(build("--force", "--only=cp312-*", env={**env, **more})), "fill.mu"
        )

    assert again() == ["shared"]
    (project / "csrc/value.h").write_text("#define VALUE 2\n")
    assert again() == ["compiled"]
    assert again(MUSA_ANY_SWITCH="1") == ["compiled"]
