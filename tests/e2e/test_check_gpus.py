"""`check` on device code from nvcc 12 and 13, hipcc and clang, judged by the vendors' tools."""

import functools
import os
import random
import re
import struct
import subprocess
import zlib

import pytest
from check_judges import cuobjdump_targets, gencode, nvcc, pack_wheel, reported_targets
from check_lab import check_fixture, library  # noqa: F401

KERNEL = "__global__ void NAME(int* p) { *p = 42; }\nvoid run_NAME(int* p) { NAME<<<1, 1>>>(p); }\n"
HIP_PRELUDE = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    """Builds a library with a translation unit for each string of targets."""
    folder = tmp_path_factory.mktemp("cuda")

    @functools.cache
    def compile_unit(compiler, name, targets, flags, source):
        work = tmp_path_factory.mktemp("unit")
        (work / f"{name}.cu").write_text(source.replace("NAME", name))
        command = [compiler, "-c", "-Xcompiler=-fPIC", *gencode(*targets.split()), *flags.split()]
        subprocess.run([*command, f"{name}.cu"], cwd=work, check=True)
        return work / f"{name}.o"

    def build(*units, release=None, flags="", link=None, source=KERNEL):
        compiler = nvcc(release) if release else "nvcc"
        names = ["alpha", "beta"][: len(units)]
        pairs = zip(names, units, strict=True)
        objects = [compile_unit(compiler, *pair, flags, source) for pair in pairs]
        output = folder / f"lib{len(list(folder.iterdir()))}.so"
        linker = ["g++"] if link is None else [compiler, "-Xcompiler=-fPIC", *gencode(link)]
        subprocess.run([*linker, "-shared", *objects, "-o", output], check=True)
        return output

    return build


def clang_hip(folder, *flags, source="__attribute__((global)) void NAME(int* p) { *p = 42; }"):
    for name in ["alpha", "beta"]:
        (folder / f"{name}.hip").write_text(HIP_PRELUDE + source.replace("NAME", name))
    command = ["clang-19", "-nogpulib", "-nogpuinc", "-no-hip-rt", "-w", "-shared", "-fPIC", *flags]
    subprocess.run([*command, "alpha.hip", "beta.hip", "-o", "hip.so"], cwd=folder, check=True)
    return folder / "hip.so"


def roc_targets(path):
    listing = subprocess.check_output(["roc-obj-ls", path], text=True)
    return re.findall(r"amdhsa--(\S+)", listing)


def with_section(folder, name, data):
    (folder / "blob").write_bytes(data)
    source = f'.section {name},"a"\n.balign 4096\n.incbin "{folder / "blob"}"\n'
    return library(folder / "libblob.so", source, "-Wl,-z,noexecstack", language="assembler")


def section(path, name):
    subprocess.run(["objcopy", "-Obinary", "-j", name, path, f"{path}.part"], check=True)
    return path.with_name(f"{path.name}.part").read_bytes()


@pytest.mark.parametrize("flags", ["", "-Xfatbin=-compress-all"])
@pytest.mark.parametrize("release", [None, "12.9"])
def test_nvidia_targets_equal_cuobjdumps(check, cuda, release, flags):
    targets = ["sm_80", "sm_90a", "sm_100f", "compute_120"]
    path = cuda(" ".join(targets), "compute_90a", release=release, flags=flags, link="sm_75")
    (found,) = check({"demo/lib.so": path})["libraries"]
    assert reported_targets(found) == cuobjdump_targets(path)
    assert found["targets"] == [*targets[:3], "compute_90a", "compute_120"]
    assert [unit["name"] for unit in found["units"] if unit["has_kernels"]] == ["alpha", "beta"]


def test_hipcc_targets_equal_roc_obj_ls(check, tmp_path):
    (tmp_path / "k.hip").write_text("#include <hip/hip_runtime.h>\n" + KERNEL)
    archs = [f"--offload-arch={arch}" for arch in ["gfx906", "gfx90a:xnack-", "gfx1030"]]
    command = ["hipcc", "-shared", "-fPIC", *archs, "k.hip", "-o", "k.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    report = check({"demo/k.so": tmp_path / "k.so"})
    assert reported_targets(report["libraries"][0]) == roc_targets(tmp_path / "k.so")
    assert report.support("MI250", "gfx1030", "MI300X", "H100") == ["native"] * 2 + ["none"] * 2
    assert report["ok"]


def test_clang_targets_equal_roc_obj_ls_compressed_or_not(check, tmp_path):
    flags = ["-mcode-object-version=6", "--offload-arch=gfx942,gfx1201,gfx11-generic"]
    expected = roc_targets(clang_hip(tmp_path, *flags))
    assert len(expected) == 6
    for more in [[], ["--offload-compress"]]:
        path = clang_hip(tmp_path, *flags, *more)
        assert section(path, ".hip_fatbin").startswith(b"CCOB") == bool(more)
        report = check({"demo/hip.so": path})
        assert reported_targets(report["libraries"][0]) == expected
        assert [unit["name"] for unit in report["libraries"][0]["units"]] == ["alpha", "beta"]
        assert report.support("MI300X", "gfx1101", "gfx1200") == ["native", "native", "none"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_header_of_a_compressed_bundle(check, tmp_path, version):
    plain = section(clang_hip(tmp_path, "--offload-arch=gfx90a:xnack+"), ".hip_fatbin")
    packed = zlib.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }
    bundle = b"CCOB" + struct.pack("<HH", version, 0) + sizes[version] + bytes(8) + packed
    path = with_section(tmp_path, ".hip_fatbin", bundle + bytes(-len(bundle) % 4096) + bundle)
    report = check({"demo/hip.so": path}, "--gpu-arch", "gfx90a:xnack+")
    assert reported_targets(report["libraries"][0]) == ["gfx90a:xnack+"] * 2
    assert report.support("gfx90a:xnack+", "gfx90a") == ["native", "none"]


def test_no_cubin_and_no_usable_ptx_is_an_error_that_lists_what_is_there(check, cuda):
    report = check({"demo/lib.so": cuda("sm_80 compute_100")}, "--gpu-arch", "H100,L40S")
    finding = report.found("gpu-unsupported", "error")
    assert finding["member"] == "demo/lib.so"
    assert finding["message"] == "nothing in it runs on H100 (sm_90): it has sm_80, compute_100"
    assert report.support("T4", "A100", "L40S", "B200") == ["none", "native", "native", "jit"]


@pytest.mark.parametrize(("release", "driver"), [(None, 580), ("12.9", 575)])
def test_only_ptx_is_a_warning_with_the_driver(check, cuda, release, driver):
    members = {"demo/lib.so": cuda("sm_80 compute_80", release=release)}
    report = check(members, "--gpu-arch", "rtx 5090")
    assert f"slow, and needs driver {driver}" in report.found("gpu-jit-only", "warning")["message"]
    assert report.gpu("RTX 5090")["driver"] == driver
    assert report.gpu("A100")["driver"] == (525 if release else 580)
    assert not check(members, "--gpu-arch", "12.0", "--strict")["ok"]


def test_the_empty_cubin_of_a_link_is_not_support(check, cuda):
    path = cuda("sm_90", link="sm_75")
    assert "sm_75" in cuobjdump_targets(path)
    report = check({"demo/lib.so": path})
    assert report.support("T4", "H100") == ["none", "native"]
    assert not report.codes()


def test_a_short_unit_is_a_warning_that_config_can_declare(check, cuda, tmp_path):
    members = {"demo/lib.so": cuda("sm_80 sm_90", "sm_90a")}
    for arguments in [[], ["--gpu-arch", "A100"]]:
        report = check(members, *arguments)
        assert report.support("A100", "H100") == ["partial", "native"]
        assert "A100 (sm_80): beta (sm_90a)" in report.found("gpu-unit-short", "warning")["message"]
    (tmp_path / "pyproject.toml").write_text('[tool.kernelwheel.check]\nshort-units = ["be*"]')
    report = check(members, "--gpu-arch", "A100", "--strict")
    assert report["ok"] and report.support("A100") == ["partial"]


def test_units_are_named_by_their_source_where_it_is_known(check, cuda):
    source = "namespace {\n__global__ void k() {}\n}\nvoid NAME() { k<<<1, 1>>>(); }"
    for path in [cuda("sm_80", flags="-lineinfo"), cuda("sm_80", source=source)]:
        assert check({"demo/lib.so": path})["libraries"][0]["units"][0]["name"] == "alpha.cu"


def test_a_short_library_is_an_error_that_config_can_declare(check, cuda, tmp_path):
    members = {"demo/all.so": cuda("sm_80 sm_90"), "demo/hopper.so": cuda("sm_90a")}
    report = check(members, "--gpu-arch", "8.0 9.0")
    assert report.found("gpu-unsupported", "error")["member"] == "demo/hopper.so"
    assert report.gpu("A100")["short_libraries"] == ["demo/hopper.so"]
    (tmp_path / "kernelwheel.toml").write_text('check.short-libraries = ["*/hopper.so"]')
    assert check(members, "--gpu-arch", "8.0 9.0", "--strict")["ok"]


def test_requests_that_the_wheel_does_not_meet(check, cuda, tmp_path):
    members = {"demo/lib.so": cuda("sm_80 sm_90")}
    assert check(members, "--gpu-arch", "9.0+PTX").codes() == {"gpu-ptx-missing"}
    assert check(members, "--gpu-arch", "9.0a").found("gpu-arch-differs", "note")
    assert check(members, "--gpu-arch", "MI300X").found("gpu-unsupported", "error")
    host_only = {"demo/lib.so": library(tmp_path / "lib.so")}
    assert check(host_only, "--gpu-arch", "H100").codes() == {"gpu-code-missing"}


def test_relocatable_code(check, cuda):
    linked = cuda("sm_80 compute_80", flags="-rdc=true", link="sm_80")
    assert check({"demo/lib.so": linked}).support("A100", "H100") == ["native", "jit"]
    unlinked = check({"demo/lib.so": cuda("sm_80 compute_80", flags="-rdc=true")})
    assert unlinked.found("device-link-missing", "error")


@pytest.mark.parametrize("offset", [0, 8, 16 + 4, 16 + 64])
@pytest.mark.parametrize("flags", ["", "-Xfatbin=-compress-all"])
def test_damaged_device_code_is_unknown(check, cuda, offset, flags):
    data = bytearray(cuda("sm_90", "sm_90", flags=flags).read_bytes())
    data[data.rindex(b"\x50\xed\x55\xba") + offset + 1] ^= 0x55
    report = check({"demo/lib.so": bytes(data)}, "--gpu-arch", "H100")
    assert report.support("H100") == ["unknown"]
    assert report.codes() == {"gpu-code-damaged", "gpu-support-unknown"}


def test_code_in_an_unknown_format_is_never_ok(check, kernelwheel, tmp_path):
    wheel = pack_wheel(tmp_path, {"demo/lib.so": with_section(tmp_path, ".mt_fatbin", b"?" * 64)})
    report = check(wheel, "--gpu-arch", "mp_31")
    assert report.support("mp_31") == ["unknown"]
    assert report.codes() == {"gpu-code-unknown", "gpu-support-unknown"}
    assert kernelwheel("check", wheel).stdout.splitlines()[-1].startswith("unknown")


def test_a_loose_cubin_is_neither_judged_nor_taken_for_another_cpu(check, cuda):
    cubin = section(cuda("sm_90"), ".nv_fatbin")[16 + 64 :]
    report = check({"demo/k.cubin": cubin})
    assert report.found("gpu-code-loose", "note") and not report.codes()


def test_mutated_libraries_never_crash(cuda, kernelwheel, tmp_path):
    chance = random.Random(1)
    originals = [
        cuda("sm_80 compute_80", flags="-Xfatbin=-compress-all").read_bytes(),
        cuda("sm_80 compute_80", release="12.9").read_bytes(),
        clang_hip(tmp_path, "--offload-arch=gfx942").read_bytes(),
    ]
    members = {}
    for index in range(600):
        data = bytearray(originals[index % 3])
        start = chance.choice([0, re.search(b"\x50\xed\x55\xba|__CLANG_OFFLOAD", data).start()])
        for _ in range(4):
            data[start + chance.randrange(4, 700)] = chance.choice([0, 1, 0x80, 0xFF])
        members[f"demo/lib{index}.so"] = bytes(data)
    result = kernelwheel("check", pack_wheel(tmp_path, members), "--gpu-arch", "8.0", status=1)
    assert result.stdout.splitlines()[-1].startswith("failed") and not result.stderr


def test_sizes_tell_what_dropping_an_architecture_saves(check, cuda):
    both, one = cuda("sm_80 sm_90"), cuda("sm_90")
    sizes = {part["target"]: part["size"] for part in check({"demo/l.so": both})["target_sizes"]}
    assert sizes["sm_80"] == len(section(both, ".nv_fatbin")) - len(section(one, ".nv_fatbin"))


def test_a_large_library_is_read_across_many_buffers(check, cuda, tmp_path):
    table = ",".join(map(str, struct.unpack("<75000Q", os.urandom(600000))))
    source = f"__device__ unsigned long table[] = {{{table.replace(',', 'u,')}u}};\n" + KERNEL
    fatbin = section(cuda("sm_80 sm_90", source=source), ".nv_fatbin")
    small = section(cuda("sm_90a"), ".nv_fatbin")
    report = check({"demo/lib.so": with_section(tmp_path, ".nv_fatbin", (fatbin + small) * 9)})
    assert reported_targets(report["libraries"][0]) == ["sm_80", "sm_90", "sm_90a"] * 9
    assert report.support("A100", "H100") == ["partial", "native"]


def test_the_table_names_gpus(cuda, kernelwheel, tmp_path):
    wheel = pack_wheel(tmp_path, {"demo/lib.so": cuda("sm_80 compute_100")})
    text = kernelwheel("check", wheel).stdout
    for row in [
        r"T4.* sm_75 +no",
        r"A100.* sm_80 +native +580\+",
        r"B200.* by JIT",
        "No code.*MI250",
    ]:
        assert re.search(row, text), text
    assert "known GPUs" in kernelwheel("check", wheel, "--gpu-arch", "H1000", status=2).stderr
