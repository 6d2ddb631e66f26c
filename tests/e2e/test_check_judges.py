"""`check` beside those whose answer it predicts: the loader, pip and PyPI's parser."""

import json
import subprocess
import sys

import pytest
from check_judges import pack_wheel
from check_lab import SUFFIX, TAG, check_fixture, library  # noqa: F401
from loader_judge import disagreements
from packaging.metadata import Metadata

HEAD = "Metadata-Version: 2.4\nName: demo\nVersion: 1.0\n"
METADATA = "demo-1.0.dist-info/METADATA"
PLATFORM = "py3-none-manylinux_2_36_x86_64"
HERE = "-Wl,-rpath,$ORIGIN"
TLS = '__thread char pool[{}] __attribute__((tls_model("{}"))); int f(void) {{ return ++pool[1]; }}'


@pytest.fixture
def python(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    return tmp_path / "env/bin/python"


def pip_installs(python, wheel):
    command = [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-index"]
    return subprocess.run([*command, "--no-deps", wheel], capture_output=True).returncode == 0


@pytest.fixture
def judged(check, python, tmp_path):
    """The report on a wheel of these libraries, once dlopen has borne out each verdict."""

    def run(*libraries):
        members = {f"demo/{path.name}": path for path in libraries}
        wheel = pack_wheel(tmp_path / "wheels", members, tag=TAG)
        report = check(wheel, "--env", python)
        command = ["uv", "pip", "install", "-q", "--no-cache", "--python", python, wheel]
        subprocess.run(command, check=True)
        assert len(report["libraries"]) == len(libraries)
        assert disagreements(report, python) == []
        return report

    return run


@pytest.mark.parametrize(
    ("size", "model", "fits"),
    [(512, "initial-exec", True), (8192, "initial-exec", False), (8192, "global-dynamic", True)],
)
def test_static_tls(judged, tmp_path, size, model, fits):
    report = judged(library(tmp_path / "libtls.so", TLS.format(size, model)))
    assert report.codes() == (set() if fits else {"static-tls-too-large"})


def test_static_tls_of_libraries_that_fit_only_alone(judged, tmp_path):
    parts = [
        library(tmp_path / f"lib{name}.so", TLS.format(1000, "initial-exec").replace("pool", name))
        for name in ("one", "two")
    ]
    both = library(tmp_path / "libboth.so", "", *parts, HERE)
    assert judged(*parts, both).found("static-tls-too-large", "error")


def test_a_library_that_takes_symbols_from_the_one_that_needs_it(judged, tmp_path):
    low = library(tmp_path / "liblow.so", "int host(void); int low(void) { return host(); }")
    top = library(tmp_path / "libtop.so", "int host(void) { return 4; }", low, HERE)
    plugin = library(tmp_path / "libplugin.so", "", low, HERE)
    module = library(tmp_path / f"_C{SUFFIX}", "void* PyInit__C(void) { return 0; }", top, HERE)
    report = judged(low, top, plugin, module)
    assert report.codes() == set() and report.found("load-order", "note")


def test_one_cause_gives_one_finding(judged, tmp_path):
    absent = library(tmp_path / "elsewhere/libabsent.so.1")
    source = "int f(void); int g{}(void) {{ return f(); }}"
    users = [library(tmp_path / f"lib{n}.so", source.format(n), absent) for n in range(21)]
    [finding] = [each for each in judged(*users)["findings"] if each["severity"] != "note"]
    assert "libabsent.so.1" in finding["message"] and len(finding["likewise"]) == 20


@pytest.mark.parametrize(
    "members",
    [
        {},
        {METADATA: (HEAD + "\nCafé").encode()},
        {METADATA: (HEAD + "\nCafé").encode("cp1252")},
        {METADATA: (HEAD + "Requires-Python: <3\n").encode()},
        {"demo-1.0.dist-info/entry_points.txt": b"[console_scripts]\nx = demo\n"},
        {"demo-1.0.dist-info/entry_points.txt": b"[console_scripts]\nx = demo:main\n"},
        {"demo-1.0.data/elsewhere/x": b""},
    ],
)
def test_a_wheel_passes_exactly_if_pip_installs_it(check, python, tmp_path, members):
    wheel = pack_wheel(tmp_path / "wheels", {"demo/__init__.py": b"", **members})
    assert check(wheel, "--env", python)["ok"] == pip_installs(python, wheel)


@pytest.mark.parametrize(
    "fields",
    [
        "License-Expression: MIT OR (Apache-2.0 WITH LLVM-exception)",
        "License-Expression: LicenseRef-Own",
        "License-Expression: Apache 2.0",
        "License-Expression: MIT OR",
        "Description-Content-Type: text/markdown; variant=GFM",
        "Description-Content-Type: text/html",
        "Provides-Extra: not a name",
        "Requires-Python: 3.12",
        "Requires-Dist: numpy>=2.*",
        "Requires-Dist: numpy; no_such == '1'",
        "Dynamic: Version",
        "Summary: one\nSummary: two",
        "Colour: red",
    ],
)
def test_metadata_is_refused_as_pypis_parser_refuses_it(check, fields):
    text = f"{HEAD}{fields}\n"
    try:
        is_valid = bool(Metadata.from_email(text))
    except ExceptionGroup:  # noqa: F821
        is_valid = False
    report = check({METADATA: text.encode()}, "--pypi", tag=PLATFORM)
    assert ("pypi-refuses" not in report.codes()) == is_valid


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("License: MIT\nLicense-Expression: MIT", "License beside License-Expression"),
        ("Classifier: Environment :: TPU9", "is not in PyPI's list"),
        ("Home-page: ftp://example.org", "not an http or https URL"),
        ("Author-email: nobody", "not an e-mail address"),
    ],
)
def test_pypis_own_rules(check, fields, words):
    report = check({METADATA: f"{HEAD}{fields}\n".encode()}, "--pypi", tag=PLATFORM)
    assert words in report.found("pypi-refuses")["message"]


def test_pypi_wants_a_normalised_file_name(check, tmp_path):
    wheel = pack_wheel(tmp_path / "wheels", {}, tag=PLATFORM)
    report = check(wheel.rename(wheel.with_name(wheel.name.replace("demo", "Demo"))), "--pypi")
    assert "must begin with demo" in report.found("pypi-refuses")["message"]


@pytest.mark.parametrize("hides", [False, True])
def test_an_exported_cxx_runtime(check, tmp_path, hides):
    source = "#include <sstream>\nint f() { std::ostringstream s; s << 1; return s.str().size(); }"
    flags = ["-static-libstdc++", *(["-Wl,--exclude-libs,ALL"] if hides else [])]
    path = library(tmp_path / "libx.so", source, *flags, compiler="g++", language="c++")
    assert ("cxx-runtime-exported" in check({"demo/libx.so": path}).codes()) != hides


def test_copies_of_one_library(check, tmp_path):
    path, other = library(tmp_path / "libx.so.0"), library(tmp_path / "liby.so", "int y;")
    members = {f"demo/libx.so{end}": path for end in ("", ".0", ".0.0.0")}
    finding = check({**members, "demo/liby.so": other}).found("library-copies")
    assert len(finding["likewise"]) == 1 and "liby" not in json.dumps(finding)


def test_stray_top_level_packages(check):
    members = dict.fromkeys(["demo/tests/a.py", "demo_extra/a.py"], b"")
    assert check(members).codes() == set()
    strays = dict.fromkeys(["tests/a.py", "setup.py"], b"")
    assert "setup.py, tests" in check({**members, **strays}).found("top-level-stray")["message"]


def test_a_module_named_for_musl_is_no_manylinux_one(check, tmp_path):
    source = "void* PyInit__C(void) { return 0; }"
    module = library(tmp_path / f"_C{SUFFIX.replace('gnu', 'musl')}", source, "-nostdlib")
    report = check({f"demo/{module.name}": module}, tag=TAG.replace("linux", "manylinux_2_17"))
    assert report.found("platform-tag-wrong", "error")


def cuda_library(path, source, arch, *flags):
    path.with_suffix(".cu").write_text(source)
    command = [
        "nvcc",
        "-shared",
        "-Xcompiler=-fPIC",
        f"-gencode=arch=compute_{arch},code=sm_{arch}",
    ]
    subprocess.run([*command, *flags, path.with_suffix(".cu"), "-o", path], check=True)
    return {f"demo/{path.name}": path}


def test_a_large_compressed_cubin_of_cuda_13_needs_its_driver(check, tmp_path):
    source = "".join(f"__global__ void k{n}_{'long_name' * 50}() {{}}\n" for n in range(300))
    members = cuda_library(tmp_path / "libk.so", source, 80, "-Xfatbin=-compress-all")
    report = check(members, version="1.0+cu126")
    assert report.gpu("A100")["driver"] == 580 and report.found("label-wrong", "error")


@pytest.mark.parametrize(("arch", "support"), [(87, ["native", "none"]), (80, ["none", "native"])])
def test_jetson_shares_no_cubins_with_its_family(check, tmp_path, arch, support):
    members = cuda_library(tmp_path / "libk.so", "__global__ void k() {}", arch)
    assert check(members, "--gpu-arch=Orin,L40S").support("Orin", "L40S") == support


def test_a_declaration_that_matches_nothing_is_named(check, tmp_path):
    config = '[check]\nshort-libraries = ["*/libk.so", "libk.so"]\nshort-units = ["k*"]'
    (tmp_path / "kernelwheel.toml").write_text(config)
    report = check(cuda_library(tmp_path / "libk.so", "__global__ void k() {}", 80))
    assert 'short-libraries "libk.so"' in report.found("setting-unmatched")["message"]


def test_a_wheel_for_cuda_without_kernels_fits_no_gpu(check, kernelwheel, tmp_path):
    members = {"demo/libx.so": library(tmp_path / "libx.so")}
    wheel = pack_wheel(tmp_path / "in", members, PLATFORM, "1.0+cu130")
    assert check(wheel, "--gpu-arch=H100").found("gpu-code-missing", "error")
    kernelwheel("release", "in", "--index=site")
    result = kernelwheel("select", "site", "--env", sys.executable, "--gpu-arch=H100", status=1)
    assert "holds no kernels" in result.stderr


def test_text_from_a_wheel_cannot_steer_a_terminal(kernelwheel, tmp_path):
    name = "demo/\x9b2J\u202e.so"
    wheel = pack_wheel(
        tmp_path / "in", {name: library(tmp_path / "x.so", "", "-Wl,-rpath,/\x1b[1A")}
    )
    for command in (["check"], ["show"], ["repair"]):
        result = kernelwheel(*command, wheel, status=None)
        shown = result.stdout + result.stderr
        assert not set(shown) & set("\x1b\x07\x9b\u202e")
        assert "\\u009b2J" in shown or command == ["show"]


def test_a_login_in_a_requirement_is_not_published(kernelwheel, tmp_path):
    requires = ["torch @ https://me:s3cret@example.org/t.whl"]
    pack_wheel(tmp_path / "in", {}, PLATFORM, "1.0+cpu", requires)
    result = kernelwheel("release", "in", "--index=site", status=1)
    assert "metadata-secret" in result.stderr and "s3cret" not in result.stdout + result.stderr
    assert not (tmp_path / "site").exists()
    kernelwheel("release", "in", "--index=site", "--ignore=metadata-secret")
    for path in (tmp_path / "site").rglob("*"):
        assert path.is_dir() or ".whl" in path.name or b"s3cret" not in path.read_bytes()
