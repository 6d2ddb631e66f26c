"""Where `repair` finds each library, and that the result loads without the originals."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from wheel_lab import INFO, METADATA, bundled, dynamic, members, run

pytest_plugins = ["wheel_lab"]

MAIN = '#include <stdio.h>\nint a(void);\nint main() { printf("%d", a()); }'


def sources(report):
    return {library["name"]: library["source"] for library in report["libraries"]}


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_chain_of_libraries_is_bundled(lab, installer):
    inner = lab.library("x/libinner.so.2", 100)
    wheel = lab.extension_wheel(lab.library("y/libouter.so.1", 10, [inner]))
    digest = hashlib.sha256(inner.read_bytes()).hexdigest()
    before = wheel.read_bytes()
    repaired = lab.repair(wheel)
    assert wheel.read_bytes() == before
    assert bundled(repaired)[0] == f"demo.libs/libinner-{digest[:8]}.so.2"
    assert not any(str(lab.root).encode() in data for data in members(repaired).values())
    site = lab.install(repaired, installer=installer)
    assert dynamic(site / "demo/ext.so", "RPATH") == ["$ORIGIN/../demo.libs"]
    assert lab.call(site / "demo/ext.so") == 111


def test_the_search_order_is_the_loaders(lab):
    for folder, value in [("rpath", 10), ("variable", 20)]:
        lab.library(f"{folder}/liba.so", value)
    needs = [lab.build / "rpath/liba.so"]
    env = {"LD_LIBRARY_PATH": str(lab.build / "variable")}
    cases = []
    for kind in ["--disable-new-dtags", "--enable-new-dtags"]:
        extension = lab.library("ext.so", needs=needs, flags=[f"-Wl,{kind}"])
        repaired = lab.repair(lab.wheel({"ext.so": extension}), env=env)
        cases.append((repaired, lab.call(extension, env)))
    assert [value for _, value in cases] == [11, 21]
    for repaired, value in cases:
        assert lab.call(lab.unpack(repaired) / "ext.so") == value


@pytest.mark.parametrize(("kind", "found"), [("disable", True), ("enable", False)])
def test_only_rpath_is_inherited(lab, kind, found):
    outer = lab.library("x/libouter.so", needs=[lab.library("x/libinner.so")], rpath=False)
    extension = lab.library("ext.so", needs=[outer], flags=[f"-Wl,--{kind}-new-dtags"])
    report = lab.report("show", lab.wheel({"ext.so": extension}))
    assert sources(report)["libinner.so"] == ("bundled" if found else "missing")


def test_a_missing_library_is_named_with_what_needs_it(lab):
    wheel = lab.extension_wheel(lab.library("x/liba.so"))
    shutil.rmtree(lab.build)
    assert "liba.so, needed by demo/ext.so" in lab.refused("repair", wheel)
    assert bundled(lab.repair(wheel, "--exclude", "liba.*")) == []


def test_ldpaths_replace_the_variable_and_the_system(lab):
    library = lab.library("x/liba.so", 10)
    wheel = lab.wheel({"ext.so": lab.library("ext.so", needs=[library], rpath=False)})
    lab.refused("repair", wheel, "--ldpaths", "", env={"LD_LIBRARY_PATH": library.parent})
    lab.repair(wheel, "--ldpaths", "", env={"AUDITWHEEL_LD_LIBRARY_PATH": library.parent})
    repaired = lab.repair(wheel, "--ldpaths", f"/nowhere:{library.parent}")
    assert lab.call(lab.unpack(repaired) / "ext.so") == 11


def test_a_cycle_of_libraries(lab):
    first = lab.library("x/liba.so", 10)
    second = lab.library("x/libb.so", 100, flags=[first, "-Wl,-rpath,$ORIGIN"])
    lab.library("x/liba.so", 10, [second])
    repaired = lab.repair(lab.extension_wheel(first))
    assert len(bundled(repaired)) == 2
    assert lab.call(lab.install(repaired) / "demo/ext.so") == 111


def test_two_libraries_with_one_name(lab):
    files = {
        f"demo/{name}.so": lab.library(f"{name}.so", 0, [lab.library(f"{name}/liba.so", value)])
        for name, value in [("one", 1), ("two", 2)]
    }
    site = lab.install(lab.repair(lab.wheel(files)))
    assert [lab.call(site / name) for name in files] == [1, 2]


def test_one_library_in_two_places_is_bundled_once(lab):
    first = lab.library("x/liba.so", 5)
    second = Path(shutil.copytree(first.parent, lab.build / "y")) / "liba.so"
    files = {"p.so": lab.library("p.so", 0, [first]), "q.so": lab.library("q.so", 0, [second])}
    repaired = lab.repair(lab.wheel(files))
    assert len(bundled(repaired)) == 1
    assert lab.call(lab.install(repaired) / "q.so") == 5


@pytest.mark.parametrize("member", ["demo/lib/liba.so.1", "demo/lib/liba.so.1.2.3"])
def test_a_library_already_in_the_wheel_is_used(lab, member):
    library = lab.library("x/liba.so.1", 10)
    files = {"demo/ext.so": lab.library("ext.so", needs=[library]), member: library}
    repaired = lab.repair(lab.wheel(files))
    assert bundled(repaired) == []
    assert lab.call(lab.install(repaired) / "demo/ext.so") == 11


def test_a_namesake_in_the_wheel_does_not_replace_the_linked_library(lab):
    extension = lab.library("ext.so", needs=[lab.library("x/liba.so", 10)])
    files = {"demo/ext.so": extension, "demo/other/liba.so": lab.library("y/liba.so", 20)}
    assert lab.call(lab.install(lab.repair(lab.wheel(files))) / "demo/ext.so") == 11


def test_two_candidates_in_the_wheel_are_never_guessed_between(lab):
    first, second = lab.library("x/liba.so", 10), lab.library("y/liba.so", 20)
    files = {"demo/ext.so": lab.library("ext.so", needs=[first], rpath=False)}
    wheel = lab.wheel({**files, "demo/x/liba.so": first, "demo/y/liba.so": second})
    assert "both demo/x/liba.so and demo/y/liba.so" in lab.refused("repair", wheel)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_binaries_in_data_folders(lab, installer):
    library = lab.library("x/liba.so", 10)
    extension = lab.library("ext.so", needs=[library])
    program = lab.compile("tool", MAIN, library, f"-Wl,-rpath,{library.parent}")
    shared = lab.library("y/libshared.so", 100, [library])
    files = {
        "demo-1.0.data/platlib/demo/ext.so": extension,
        "demo-1.0.data/purelib/pure/ext.so": extension,
        "demo-1.0.data/scripts/tool": program,
        "demo-1.0.data/data/libexec/tool": program,
        "demo-1.0.data/data/lib/libshared.so": shared,
        "demo/user.so": lab.library("user.so", needs=[shared]),
        "demo/bin/tool": program,
    }
    site = lab.install(lab.repair(lab.wheel(files)), installer=installer)
    loaded = [lab.call(site / name) for name in ["demo/ext.so", "pure/ext.so", "demo/user.so"]]
    assert loaded == [11, 11, 111]
    for tool in [lab.prefix / "bin/tool", lab.prefix / "libexec/tool", site / "demo/bin/tool"]:
        assert run(tool).stdout == "10"


def test_run_paths_into_the_build_machine_go_even_if_nothing_is_bundled(lab):
    paths = "/home/me/build:$ORIGIN/lib::relative:$ORIGIN/../../../../../../tmp:${ORIGIN}/../peer"
    wheel = lab.wheel({"demo/ext.so": lab.library("ext.so", flags=[f"-Wl,-rpath,{paths}"])})
    assert "/home/me/build" in lab.report("show", wheel)["build_run_paths"]
    extension = lab.unpack(lab.repair(wheel)) / "demo/ext.so"
    assert dynamic(extension, "R(?:UN)?PATH") == ["$ORIGIN/lib:${ORIGIN}/../peer"]
    assert b"/home/me" not in extension.read_bytes()


def test_libpython_is_unlinked(lab):
    python = lab.library("x/libpython3.12.so.1.0")
    wheel = lab.wheel({"ext.so": lab.library("ext.so", flags=[python])})
    assert lab.call(lab.install(lab.repair(wheel)) / "ext.so") == 1


def test_nothing_in_the_wheel_is_run(lab):
    mark = lab.root / "ran"
    source = (
        f'#include <stdio.h>\n__attribute__((constructor)) void f() {{ fopen("{mark}", "w"); }}'
    )
    library = lab.library("x/liba.so", source=source)
    extension = lab.library("ext.so", needs=[library], source=source)
    lab.repair(lab.wheel({"ext.so": extension}), env={"PATH": ""})
    assert not mark.exists()
    lab.call(extension)
    assert mark.exists()


def test_a_second_repair_changes_nothing(lab):
    library = lab.library("x/liba.so", 10, [lab.library("x/libb.so")])
    files = {
        "demo/ext.so": lab.library("ext.so", needs=[library, lab.library("t/libtorch.so")]),
        "demo-1.0.data/scripts/tool": lab.compile("tool", MAIN, library),
    }
    env = {"LD_LIBRARY_PATH": library.parent}
    once = lab.repair(lab.wheel(files), "--strip", env=env)
    assert lab.report("repair", once, "--strip", env=env)["changed"] == []
    assert lab.repair(once, "--strip", env=env).read_bytes() == once.read_bytes()
    lab.kernelwheel("repair", "-w", once.parent, once)


def test_the_sbom_names_each_library_and_its_package(lab):
    zstd = Path(run("gcc", "-print-file-name=libzstd.so").stdout.strip()).resolve()
    extension = lab.library("ext.so", needs=[lab.library("x/liba.so")], flags=[zstd])
    repaired = lab.repair(lab.wheel({"ext.so": extension}))
    sbom = json.loads(members(repaired)[f"{INFO}/sboms/kernelwheel.cdx.json"])
    own, packaged = sbom["components"]
    assert (sbom["bomFormat"], own["name"], packaged["name"]) == (
        "CycloneDX",
        "liba.so",
        "libzstd1",
    )
    assert packaged["version"] == run("dpkg-query", "-Wf", "${Version}", "libzstd1").stdout
    assert packaged["hashes"][0]["content"] == hashlib.sha256(zstd.read_bytes()).hexdigest()


@pytest.mark.parametrize("depth", [0, 500_000])
def test_a_damaged_sbom_is_replaced(lab, depth):
    name = f"{INFO}/sboms/kernelwheel.cdx.json"
    damaged = b'{"components":[{"bom-ref":' + b"[" * depth + b"]" * depth + b"}]}"
    extension = lab.library("ext.so", needs=[lab.library("x/liba.so")])
    repaired = lab.repair(lab.wheel({"ext.so": extension, name: damaged}))
    assert [each["name"] for each in json.loads(members(repaired)[name])["components"]] == [
        "liba.so"
    ]


def test_dry_run_prints_the_plan_and_writes_nothing(lab):
    wheel = lab.extension_wheel(lab.library("x/liba.so"), lab.library("x/libcuda.so.1"))
    plan = lab.kernelwheel("repair", "--dry-run", wheel).stdout
    assert "bundled liba.so as demo.libs/liba-" in plan
    assert "left out libcuda.so.1: it comes with the NVIDIA driver" in plan
    assert not (lab.root / "wheelhouse").exists()
    assert lab.kernelwheel("repair", wheel).stdout == plan.replace("would write", "wrote")


# The libraries that other packages ship, by the folder that they ship them in.
PACKAGED = {
    "torch/lib": "libc10.so libc10_cuda.so libtorch.so libtorch_cpu.so libtorch_cuda.so "
    "libtorch_python.so libtorch_hip.so libgomp.so.1",
    "nvidia/nvshmem/lib": "libnvshmem_host.so.3",
    "nvidia/nccl/lib": "libnccl.so.2",
    "tvm_ffi/lib": "libtvm_ffi.so",
}
CUDA = {
    12: {
        "nvidia/cuda_runtime/lib": "libcudart.so.12",
        "nvidia/cusparse/lib": "libcusparse.so.12",
        "nvidia/nvtx/lib": "libnvToolsExt.so.1",
    },
    13: {"nvidia/cu13/lib": "libcudart.so.13 libcusparse.so.12 libcufft.so.12"},
}


@pytest.mark.parametrize("cuda", CUDA)
def test_packaged_libraries_are_left_out_and_found_at_run_time(lab, cuda):
    layout = {**PACKAGED, **CUDA[cuda]}
    paths = [f"{folder}/{name}" for folder, names in layout.items() for name in names.split()]
    libraries = {path: lab.library(path) for path in paths}
    packages = lab.wheel(libraries, info="x-1.0.dist-info", metadata=METADATA.replace("demo", "x"))
    repaired = lab.repair(lab.extension_wheel(*libraries.values()))
    assert bundled(repaired) == []
    extension = lab.install(repaired, packages) / "demo/ext.so"
    assert dynamic(extension, "RPATH") == [":".join(f"$ORIGIN/../{folder}" for folder in layout)]
    assert lab.call(extension) == 1 + len(paths)


def test_drivers_and_vendor_runtimes_need_no_exclude_list(lab):
    names = "libcuda.so.1 libnvidia-ml.so.1 libgdrapi.so.2 libamdhip64.so.6 libhipblas.so.2 "
    names += "librccl.so.1 libgalaxyhip.so.5 libmusa.so.1 libmusart.so.4"
    report = lab.report("repair", lab.extension_wheel(*map(lab.library, names.split())))
    assert {sources(report)[name] for name in names.split()} == {"provided"}
    assert report["changed"][0]["run_path"] == []
    assert (bundled(report["output"]), report["warnings"]) == ([], [])


def test_openmp_is_bundled_without_torch(lab):
    assert len(bundled(lab.repair(lab.extension_wheel(lab.library("x/libgomp.so.1"))))) == 1


@pytest.mark.parametrize(
    ("requires", "warned"),
    [
        ("numpy", True),
        ('torch; extra == "gpu"', True),
        ("torch==2.11.0", False),
        ("NVIDIA_cuda_runtime>=13", False),
        ("nvidia-cuda-runtime-cu12", True),
    ],
)
def test_a_missing_requirement_is_reported(lab, requires, warned):
    metadata = f"{METADATA}Requires-Dist: {requires}\n"
    wheel = lab.extension_wheel(lab.library("x/libcudart.so.13"), metadata=metadata)
    assert ("no Requires-Dist" in lab.kernelwheel("repair", wheel).stderr) == warned


def test_include_bundles_a_provided_library(lab):
    wheel = lab.extension_wheel(lab.library("x/libcudart.so.13", 10))
    repaired = lab.repair(wheel, "--include", "*")
    assert len(bundled(repaired)) == 1
    assert lab.call(lab.install(repaired) / "demo/ext.so") == 11


def test_a_stub_driver_is_never_shipped(lab):
    stub = lab.library("lib64/stubs/libcuda.so.1")
    wheel = lab.extension_wheel(stub)
    assert "cannot find libcuda.so.1" in lab.refused("repair", wheel, "--include", "libcuda*")
    wheel = lab.wheel({"ext.so": lab.library("ext.so", needs=[stub]), "demo/libcuda.so": stub})
    report = lab.report("repair", wheel)
    assert "demo/libcuda.so" not in members(report["output"])
    assert "demo/libcuda.so is a copy or a stub" in report["warnings"][0]


@pytest.mark.parametrize("how", ["--site-packages", "--exclude"])
def test_a_library_of_an_installed_package_is_reached_there(lab, how):
    files = {"peer/lib/libpeer.so": lab.library("libpeer.so", 10)}
    metadata = METADATA.replace("demo", "peer")
    peer = lab.wheel(files, info="peer-1.0.dist-info", metadata=metadata)
    site = lab.install(peer)
    wheel = lab.extension_wheel(site / "peer/lib/libpeer.so")
    repaired = lab.repair(wheel, how, site if how == "--site-packages" else "libpeer.so")
    assert bundled(repaired) == []
    shutil.rmtree(site)
    assert lab.call(lab.install(repaired, peer) / "demo/ext.so") == 11
