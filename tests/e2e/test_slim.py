"""`slim`, judged by cuobjdump and the loader."""

import json

import pytest
from check_judges import cuobjdump, cuobjdump_targets, gencode, nvcc, pack_wheel
from merge_lab import kernel_source, merge_lab_fixture, unpacked  # noqa: F401
from tiny_project import KERNEL, cells_of, make_project, members_of
from wheel_lab import assert_sound, dynamic, run

CELL = ("3.12", "2.11.0")


@pytest.fixture
def slim(kernelwheel, merge_lab, tmp_path):
    """Gives the report, and the largest library."""

    def run(wheel, *flags):
        result = kernelwheel("slim", wheel, "--json", "-w", merge_lab.path("out"), *flags)
        (report,) = json.loads(result.stdout)["wheels"]
        assert_sound(report["output"])
        libraries = unpacked(report["output"], merge_lab.path("site")).glob("*/*.so")
        return report, max(libraries, key=lambda path: path.stat().st_size)

    return run


def images(library, folder):
    folder.mkdir()
    run(cuobjdump(), "-xelf", "all", "-xptx", "all", library, cwd=folder)
    return sorted(path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(
    ("gpus", "kept"),
    [
        ("H100", ["sm_90"]),
        ("8.6", ["sm_80"]),
        ("B200", ["compute_90"]),
        ("9.0+PTX", ["sm_90", "compute_90"]),
    ],
)
def test_only_what_those_gpus_would_load_stays(merge_lab, slim, tmp_path, gpus, kept):
    report, library = slim(merge_lab.wheel(tmp_path, *CELL), "--gpu-arch", gpus)
    assert sorted(cuobjdump_targets(library)) == sorted(kept * 2)
    assert dynamic(library, "NEEDED")[0] == "libc10.so"
    assert merge_lab.say(report["output"], *CELL).startswith("(12, 11, ")
    saved = report["installed_before"] - report["installed"]
    assert saved == pytest.approx(report["savings"][0]["installed"], rel=0.1)


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,pack-relative-relocs",)])
def test_recompressed_images_are_the_same(merge_lab, slim, tmp_path, flags):
    inputs = (merge_lab.kernels("first"), merge_lab.kernels("second"), *flags)
    report, library = slim(merge_lab.wheel(tmp_path, *CELL, *inputs), "--recompress", "--strip")
    original = merge_lab.module(*CELL, *inputs)
    assert images(library, tmp_path / "new") == images(original, tmp_path / "old")
    assert merge_lab.say(report["output"], *CELL).startswith("(12, 11, ")
    assert ".debug" not in run("readelf", "-S", library).stdout
    assert bool(report["warnings"]) == bool(flags)
    assert flags or report["installed"] < report["installed_before"] / 2


def test_cuda_12_gets_zstd_only_for_a_driver_that_reads_it(merge_lab, slim, kernelwheel, tmp_path):
    (tmp_path / "k.cu").write_text(kernel_source("old"))
    run(
        nvcc("12.9"),
        "-c",
        "-Xcompiler=-fPIC",
        "--no-compress",
        *gencode("sm_80"),
        "k.cu",
        cwd=tmp_path,
    )
    original = merge_lab.link("libk.so", "", tmp_path / "k.o")
    wheel = pack_wheel(tmp_path, {"demo/libk.so": original})
    for flags, driver in [([], 525), (["--driver=550"], 550)]:
        report, library = slim(wheel, "--recompress", *flags)
        assert images(library, merge_lab.path("new")) == images(original, merge_lab.path("old"))
        assert ("LZ4" in str(report["warnings"])) == (driver == 525)
        assert f"{driver}+" in kernelwheel("check", report["output"], status=None).stdout


def test_a_compressed_amd_bundle_loses_other_gpus(merge_lab, slim, tmp_path):
    def bundler(*flags):
        return run("clang-offload-bundler-19", "--type=o", *flags, cwd=tmp_path)

    kernels = f"#ifdef __gfx906__\n{kernel_source('old')}\n#else\n{kernel_source('now')}\n#endif"
    (tmp_path / "k.cu").write_text("#include <hip/hip_runtime.h>\n" + kernels)
    hipcc = ["env", "HIP_PLATFORM=amd", "hipcc", "--genco", "k.cu", "-o", "plain"]
    run(*hipcc, "--offload-arch=gfx906", "--offload-arch=gfx90a", cwd=tmp_path)
    ids = sorted(bundler("--list", "--input=plain").stdout.split())
    targets = "--targets=" + ",".join(ids)
    outputs = [f"--output={name}" for name in ids]
    bundler("--unbundle", "--allow-missing-bundles", targets, "--input=plain", *outputs)
    bundler("--compress", targets, "--output=packed", *(f"--input={name}" for name in ids))
    source = f'''asm(".section .hip_fatbin,\\"a\\"\\n.p2align 12\\n"
        "code: .incbin \\"{tmp_path}/packed\\"\\n.data\\n.p2align 3\\n.quad code");'''
    wheel = pack_wheel(tmp_path, {"demo/libk.so": merge_lab.link("libk.so", source)})

    report, library = slim(wheel, "--gpu-arch=gfx90a")
    assert (report["warnings"], report["size"] < 0.6 * report["size_before"]) == ([], True)
    run("objcopy", "--dump-section", ".hip_fatbin=fewer", library, "copy", cwd=tmp_path)
    fewer = (tmp_path / "fewer").read_bytes()
    (tmp_path / "fewer").write_bytes(fewer[: int.from_bytes(fewer[8:12], "little")])
    listed = bundler("--list", "--input=fewer", "--verbose")
    (kept,) = (name for name in ids if "gfx90a" in name)
    assert [name for name in listed.stdout.split() if "gfx" in name] == [kept]
    assert "Hashes match: Yes" in listed.stderr
    bundler("--unbundle", f"--targets={kept}", "--input=fewer", "--output=kept")
    assert (tmp_path / "kept").read_bytes() == (tmp_path / kept).read_bytes()


def test_a_merged_wheel_still_loads_everywhere(merge_lab, slim, kernelwheel, tmp_path):
    kernelwheel("merge", *merge_lab.matrix(tmp_path / "in"))
    report, library = slim(
        *tmp_path.glob("wheelhouse/*"), "--gpu-arch=H100", "--recompress", "--strip"
    )
    assert cuobjdump_targets(library) == ["sm_90"] * 2
    assert merge_lab.say(report["output"], "3.11", "2.12.1").startswith("(11, 12, ")
    kernelwheel("check", report["output"], "--gpu-arch=H100")
    kernelwheel("check", report["output"], "--gpu-arch=A100", status=1)


def test_stripping_a_repaired_wheel_frees_the_disk(merge_lab, slim, kernelwheel, tmp_path):
    inputs = (merge_lab.kernels("first"), "-g3", "-Wl,-rpath,/a")
    kernelwheel(
        "merge",
        merge_lab.wheel(tmp_path, *CELL, *inputs),
        merge_lab.wheel(tmp_path, "3.11", CELL[1], *inputs),
    )
    report, _ = slim(*tmp_path.glob("wheelhouse/*"), "--strip")
    assert (
        report["installed_before"] - report["installed"]
        > 0.9 * report["savings"][0]["installed"]
        > 200_000
    )
    assert merge_lab.say(report["output"], *CELL).startswith("(12, 11, ")


def test_it_says_first_what_each_would_save(merge_lab, kernelwheel, tmp_path):
    wheel = merge_lab.wheel(tmp_path, *CELL)
    said = kernelwheel("slim", wheel).stdout
    assert all(
        option in said for option in ["--gpu-arch 8.0", "--gpu-arch 9.0", "--recompress", "--strip"]
    )
    assert "has no code for" in kernelwheel("slim", wheel, "--gpu-arch=T4", status=1).stderr
    assert not (tmp_path / "wheelhouse").exists()
    assert "never changed" in kernelwheel("slim", wheel, "--strip", "-w", ".", status=2).stderr


def test_build_can_ask_for_the_smallest_fatbins(build, project):
    before = """run("nvcc", "-arch=sm_90", "-Xcompiler=-fPIC", "-c", "k.cu", "-o", "k.o")
libraries += ["k.o", "-L" + os.environ["CUDA_HOME"] + "/lib64", "-lcudart_static"]"""
    files = {"k.cu": KERNEL + kernel_source("large")}
    make_project(project, "toolkit = 'cu130'\ngpu-arch = '9.0'", before, files=files)
    sizes = [
        max(map(len, members_of(cells_of(build(*flags))[0]).values()))
        for flags in [[], ["--compress-kernels"]]
    ]
    assert sizes[1] < sizes[0] - 50_000


def test_check_takes_the_best_of_a_library_for_each_toolkit(merge_lab, kernelwheel, tmp_path):
    old, new = (
        merge_lab.link("k.so", "", merge_lab.kernels("first", *gencode(*targets)))
        for targets in [("sm_90", "compute_90"), ("sm_100",)]
    )

    def on_b200(first, second):
        files = {f"demo/libk_{first}.so": old, f"demo/libk_{second}.so": new, "demo/a.py": b"CDLL"}
        said = kernelwheel("check", pack_wheel(tmp_path, files), status=None).stdout
        return next(line for line in said.splitlines() if "B200" in line)

    assert "native" in on_b200("cuda126", "cuda130")
    assert "by JIT" in on_b200("forward", "backward")


def test_check_refuses_an_empty_list_of_gpus_beside_another(merge_lab, kernelwheel, tmp_path):
    wheel = pack_wheel(tmp_path, {"demo/libk.so": merge_lab.link("libk.so", "")})
    result = kernelwheel("check", wheel, "--gpu-arch", "H100", "--gpu-arch", "", status=2)
    assert "--gpu-arch is empty" in result.stderr
