"""`build` with projects that call another vendor's compiler from their own build scripts."""

import pytest
from backend_lab import (
    MUSA_RUNTIME,
    NO_TOOLKIT,
    empty_libraries,
    own_project,
    stand_in_clang,
    stand_in_dtk,
    stand_in_musa,
)
from conftest import BINARY
from tiny_project import cells_of, make_project, members_of, write
from toolchain_lab import outcomes

PYTHONS = 'python = "3.11 3.12 3.13"\n'
KERNEL = """
#include <RUNTIME>
#include "value.h"
__global__ void NAME(int* p) { *p = VALUE; }
const char* file_of_NAME() { return __FILE__; }
"""
# As torch's cpp_extension does: by the toolkit's folder, and with Python's headers.
COMPILE = """
for source in glob.glob("csrc/*.{suffix}"):
    flags = ["--offload-arch=" + arch for arch in os.environ["{archs}"].split(";")]
    flags += ["-fPIC", "-I" + sysconfig.get_path("include")]
    flags += ["-I" + os.environ["{home}"] + "/include"] * ("{home}" != "ROCM_HOME")
    compiler = os.environ["{home}"] + "/bin/{compiler}"
    run(compiler, "-x", "{language}", *flags, "-c", os.path.abspath(source), "-o", source + ".o")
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
    (module,) = (data for name, data in members_of(cells[0]).items() if name.endswith(".so"))
    assert b"/kernelwheel/source/csrc/fill.hip" in module
    if home is None:
        verified = cells_of(build("--verify-cache", "--only=cp313-*", env=NO_TOOLKIT))
        assert outcomes(verified, "fill.hip") == ["shared"]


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


def test_a_vendor_is_one_file_and_its_rows(kernelwheel, project, tmp_path):
    """The program is kernelwheel, linked with the folder toy/."""
    home = write(tmp_path / "toy", {"include/toy.h": MUSA_RUNTIME.replace(".mt_", ".toy_")})
    stand_in_clang(home / "bin/toycc", "toy", "1.2.3")
    empty_libraries(home / "lib", "toyrt")
    kernel = KERNEL.replace("RUNTIME", "toy.h").replace("NAME", "fill")
    files = {"csrc/fill.toy": kernel, "csrc/value.h": "#define VALUE 1\n"}
    own_project(project, tool='python = "3.12 3.13"', files=files)
    env = {**NO_TOOLKIT, "TOY_HOME": home}
    toy = {"program": BINARY.with_name("with_toy_vendor"), "env": env}

    cells = cells_of(kernelwheel("build", project, "--json", **toy))

    assert "/tiny-1.0+toy1.2-cp312-cp312-manylinux" in cells[0]["wheel"]
    assert outcomes(cells, "fill.toy") == ["compiled", "shared"]
    assert not [name for name in members_of(cells[0]) if "toyrt" in name]
    assert "[gpu-code-unknown]" in str(cells[0]["warnings"])
    assert f"1.2.3 {home}" in " ".join(kernelwheel("doctor", **toy).stdout.split())
    refused = kernelwheel("plan", project, "--gpu-arch=ty_30", status=2, **toy)
    assert "Toy 1.2 does not compile for ty_30" in refused.stderr
    kernelwheel("release", "wheelhouse", "--index=site", **toy)
    assert (tmp_path / "site/toy1.2/tiny/index.html").exists()
    assert "is not a toolkit" in kernelwheel("plan", project, "--toolkit=toy-1.2", status=2).stderr
