"""`check` on loading, claims and packaging. Where it can, the loader itself is the judge."""

import base64
import hashlib
import json
import struct
import subprocess
import sys
import zipfile

import pytest
from check_judges import pack_wheel
from check_lab import ABI, SUFFIX, TAG, check_fixture, library  # noqa: F401
from conftest import ROOT

MODULE = "void* PyInit__C(void) { return 0; }"
INFO = "demo-1.0.dist-info"


def loads(wheel, member):
    site = wheel.parent / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    command = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", site / member]
    return subprocess.run(command, capture_output=True).returncode == 0


def rewrite(wheel, changes):
    """Changes members and leaves RECORD as it was. None removes one."""
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()} | changes
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            if data is not None:
                archive.writestr(name, data)
    return wheel


def linking(folder, *sonames, source=MODULE):
    return library(folder / "_C.so", source, *(library(folder / name) for name in sonames))


@pytest.mark.parametrize(
    ("tags", "run_path", "sound"),
    [
        ("--disable-new-dtags", "$ORIGIN/../libs", True),
        ("--enable-new-dtags", "$ORIGIN/../libs", False),
        ("--disable-new-dtags", "$ORIGIN", False),
    ],
)
def test_run_paths_are_followed_as_the_loader_does(check, tmp_path, tags, run_path, sound):
    inner = library(tmp_path / "libinner.so")
    outer = library(tmp_path / "libouter.so", "", inner)
    module = library(tmp_path / "_C.so", MODULE, outer, f"-Wl,{tags},-rpath,{run_path}")
    members = {"demo/_C.so": module, "libs/libouter.so": outer, "libs/libinner.so": inner}
    wheel = pack_wheel(tmp_path, members)
    assert loads(wheel, "demo/_C.so") == sound
    assert check(wheel).codes("error") == (set() if sound else {"library-unreachable"})


def test_a_library_that_python_code_may_load_first_is_a_warning(check, tmp_path):
    members = {"demo/_C.so": linking(tmp_path, "libx.so"), "demo/x/libx.so": tmp_path / "libx.so"}
    members["demo/__init__.py"] = b"ctypes.CDLL(here / 'x/libx.so')"
    assert check(members).found("library-unreachable", "warning")


def test_needed_libraries(check, tmp_path):
    known = linking(tmp_path, "libcuda.so.1", "libcudart.so.13", "libtorch_cpu.so", "libz.so.1")
    assert not check({"demo/_C.so": known}, requires=["torch"]).codes()
    assert "torch" in check({"demo/_C.so": known}).found("library-undeclared", "note")["message"]
    report = check({"demo/_C.so": linking(tmp_path, "libnuma.so.1", "libpython3.11.so.1.0")})
    assert report.codes() == {"library-missing", "libpython-linked"}
    assert "libnuma.so.1" in report.found("library-missing")["message"]
    (tmp_path / "kernelwheel.toml").write_text('exclude-libraries = ["libnuma*"]')
    assert not check({"demo/_C.so": linking(tmp_path, "libnuma.so.1")}).codes()


def test_a_library_needed_by_path(check, tmp_path):
    plain = library(tmp_path / "libx.so", "", f"-Wl,-soname,{tmp_path}/libx.so")
    assert check({"_C.so": library(tmp_path / "_C.so", "", plain)}).codes() == {"library-by-path"}


@pytest.mark.parametrize("name", ["libcuda.so.1", "libcuda-0123abcd.so.1"])
def test_a_bundled_driver(check, tmp_path, name):
    assert check({f"demo.libs/{name}": library(tmp_path / name)}).codes() == {"driver-bundled"}


def test_a_symbol_version_that_the_bundled_library_lacks(check, tmp_path):
    copies = {}
    for version in ["V1", "V2"]:
        (tmp_path / "map").write_text(version + " { global: f; };")
        script = f"-Wl,--version-script={tmp_path}/map"
        copies[version] = library(tmp_path / version / "libx.so", "void f() {}", script)
    source = "void f(); void g() { f(); }"
    user = library(tmp_path / "_C.so", source, copies["V2"], "-Wl,-rpath,$ORIGIN")
    for version, path in copies.items():
        wheel = pack_wheel(tmp_path / version, {"demo/_C.so": user, "demo/libx.so": path})
        assert loads(wheel, "demo/_C.so") == (version == "V2")
        assert check(wheel).codes() == (set() if version == "V2" else {"symbol-version-missing"})


@pytest.mark.parametrize(
    ("flag", "code", "severity"),
    [
        ("-Wl,-z,execstack", "executable-stack", "error"),
        ("-Wl,-rpath,/home/me/build", "run-path-outside", "warning"),
        ("-Wl,-rpath,$ORIGIN:", "run-path-outside", "warning"),
        ("-Wl,-z,x86-64-v4", "cpu-features-needed", "warning"),
    ],
)
def test_what_the_linker_was_told(check, tmp_path, flag, code, severity):
    report = check({"demo/_C.so": library(tmp_path / "_C.so", MODULE, flag)})
    assert report.codes() == {code} and report.found(code, severity)["member"] == "demo/_C.so"


def test_cpu_features_are_reported_where_declared_and_never_guessed(check, tmp_path):
    source = 'void f() { asm("vpxord %zmm0, %zmm0, %zmm0; tilerelease"); }'
    assert not check({"demo/x.so": library(tmp_path / "x.so", source)}).codes()
    note = '.section .note.gnu.property,"a"\n.balign 8\n.long 4, 16, 5\n.asciz "GNU"\n'
    note += ".long 0xc0008001, 4, 0x440, 0\n"
    declared = library(tmp_path / "x.so", note, "-nostdlib", "-znoexecstack", language="assembler")
    finding = check({"demo/x.so": declared}).found("cpu-features-needed")
    assert finding["message"].endswith("AVX-512 and AMX")


def test_text_relocations(check, tmp_path):
    source = 'void f() { asm(".quad f"); }'
    path = library(tmp_path / "x.so", source, "-Wl,-z,notext")
    assert check({"demo/x.so": path}).codes() == {"text-relocations"}


def test_elf_files_that_the_loader_refuses(check, tmp_path):
    sound = library(tmp_path / "x.so").read_bytes()
    shifted = bytearray(sound)
    struct.pack_into("<Q", shifted, 64 + 56 + 8, 0x1008)
    for data in [sound[:5000], bytes(shifted)]:
        wheel = pack_wheel(tmp_path, {"demo/x.so": data})
        assert not loads(wheel, "demo/x.so")
        assert check(wheel).codes() == {"elf-damaged"}


def test_cpu_tags(check, tmp_path):
    cross = ["--target=aarch64-linux-gnu", "-nostdlib", "-fuse-ld=lld"]
    arm = library(tmp_path / "_C.so", MODULE, *cross, compiler="clang-19")
    assert not check({"demo/_C.so": arm}, tag="py3-none-manylinux_2_28_aarch64").codes()
    assert check({"demo/_C.so": arm}).found("cpu-tag-wrong", "error")
    assert check({"demo/_C.so": arm}, tag="py3-none-any").found("cpu-tag-wrong", "error")
    small = library(
        tmp_path / "_C.so", "", *cross, "-Wl,-z,max-page-size=4096", compiler="clang-19"
    )
    assert check({"demo/_C.so": small}, tag="py3-none-linux_aarch64").codes() == {"page-size"}
    assert check({"demo/x.py": b""}, tag="py3-none-win_amd64").codes() == {"platform-unchecked"}


def test_the_platform_tag_agrees_with_auditwheel(check, tmp_path):
    source = "#include <pthread.h>\nvoid* f() { return pthread_create; }"
    members = {"demo/_C.so": library(tmp_path / "_C.so", source)}
    shown = subprocess.check_output(
        ["auditwheel", "show", pack_wheel(tmp_path, members)], text=True
    )
    assert "manylinux_2_34_x86_64" in shown
    assert not check(members, tag="py3-none-manylinux_2_34_x86_64").codes()
    report = check(members, tag="py3-none-manylinux_2_34_x86_64.manylinux2014_x86_64")
    message = report.found("platform-tag-wrong", "error")["message"]
    assert "GLIBC_2.34" in message and "meets manylinux_2_34" in message
    choice = {"demo/lib_new.so": members["demo/_C.so"], "demo/lib_old.so": library(tmp_path / "x")}
    choice["demo/__init__.py"] = b"ctypes.CDLL(best)"
    assert check(choice, tag="py3-none-manylinux2014_x86_64").found("platform-tag-wrong", "warning")
    assert check(members, tag="py3-none-musllinux_1_2_x86_64").found("platform-tag-wrong")


@pytest.mark.parametrize(
    ("name", "tag", "codes"),
    [
        (f"_C{SUFFIX}", TAG, set()),
        ("_C.abi3.so", TAG, set()),
        ("_C.cpython-38-x86_64-linux-gnu.so", TAG, {"python-tag-wrong"}),
        (f"_C{SUFFIX}", f"{ABI}-abi3-linux_x86_64", {"python-tag-wrong"}),
        (f"_C{SUFFIX}", "py3-none-linux_x86_64", {"python-tag-wrong"}),
        ("_C.abi3.so", "cp313-cp313t-linux_x86_64", {"python-tag-wrong"}),
        (f"other{SUFFIX}", TAG, {"module-init-missing"}),
    ],
)
def test_python_tags(check, tmp_path, name, tag, codes):
    assert (
        check({f"demo/{name}": library(tmp_path / name, MODULE)}, tag=tag).codes("error") == codes
    )


@pytest.mark.parametrize(
    ("symbol", "severity"),
    [("PyLong_FromLong", None), ("PyType_GetName", "warning"), ("_PyObject_GetDictPtr", "error")],
)
def test_the_stable_abi(check, tmp_path, symbol, severity):
    module = library(tmp_path / "x.so", f"void {symbol}(); void PyInit__C() {{ {symbol}(); }}")
    report = check({"demo/_C.abi3.so": module}, tag="cp310-abi3-linux_x86_64")
    assert report.found("abi3-violated", severity) if severity else not report.codes()


@pytest.mark.parametrize(
    ("soname", "label", "true"),
    [
        ("libcudart.so.12", "cu130", False),
        ("libcudart.so.13", "git1a2b3c4.cu130torch2.11", True),
        ("libcudart.so.12", "cu12torch2.8cxx11abiTRUE", True),
        ("libcufft.so.11", "cu130", False),
        ("libcudart.so.13", "cpu", False),
        ("libcudart.so.13", "rocm6.4", False),
        ("libamdhip64.so.6", "dtk26.04", True),
    ],
)
def test_the_label_against_the_libraries(check, tmp_path, soname, label, true):
    report = check({"demo/_C.so": linking(tmp_path, soname)}, version=f"1.0+{label.lower()}")
    assert report.codes("error") == (set() if true else {"label-wrong"})


@pytest.mark.parametrize(
    ("requires", "version", "codes"),
    [
        ([], "1.0", {"torch-unpinned"}),
        (["torch"], "1.0+cu130torch2.11", {"torch-unpinned"}),
        (["torch>=2.9"], "1.0", {"torch-unpinned"}),
        (["torch==2.11.*"], "1.0+cu130torch2.11", set()),
        (["torch==2.12.0.dev20260101+cu130"], "1.0", set()),
        (["torch==2.10.0"], "1.0+cu130torch2.11", {"label-wrong"}),
    ],
)
def test_the_torch_requirement(check, tmp_path, requires, version, codes):
    source = "void _ZN3c105ErrorEv(); void f() { _ZN3c105ErrorEv(); }"
    members = {"demo/_C.so": linking(tmp_path, "libc10.so", source=source)}
    assert check(members, requires=requires, version=version).codes() == codes


def test_torchs_stable_interface_needs_no_pin(check, tmp_path):
    source = "void aoti_torch_get_dim(); void f() { aoti_torch_get_dim(); }"
    members = {"demo/_C.so": linking(tmp_path, "libtorch_cpu.so", source=source)}
    assert not check(members, requires=["torch>=2.9"]).codes()


@pytest.mark.parametrize(
    ("changes", "code", "member"),
    [
        ({"demo/a.py": b"y"}, "record-mismatch", "demo/a.py"),
        ({"demo/a.py": b"longer"}, "record-mismatch", "demo/a.py"),
        ({"demo/a.py": None}, "record-mismatch", "demo/a.py"),
        ({"demo/b.py": b""}, "record-mismatch", "demo/b.py"),
        ({f"{INFO}/RECORD": None}, "metadata-invalid", f"{INFO}/RECORD"),
        ({f"{INFO}/RECORD": b"one,two\n"}, "metadata-invalid", f"{INFO}/RECORD"),
        ({"../evil.py": b""}, "archive-damaged", None),
    ],
)
def test_record_and_archive_disagree(check, tmp_path, changes, code, member):
    report = check(rewrite(pack_wheel(tmp_path, {"demo/a.py": b"x"}), changes))
    assert report.codes() == {code} and report.found(code, "error")["member"] == member


@pytest.mark.parametrize(("algorithm", "ok"), [("sha384", True), ("sha512", True), ("md5", False)])
def test_other_hashes_in_record(check, tmp_path, algorithm, ok):
    wheel = pack_wheel(tmp_path, {"demo/a.py": b"x"})
    record = f"{INFO}/RECORD,,\n"
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist()[1:]:
            digest = base64.urlsafe_b64encode(hashlib.new(algorithm, archive.read(name)).digest())
            record += f"{name},{algorithm}={digest.decode().rstrip('=')},\n"
    assert check(rewrite(wheel, {f"{INFO}/RECORD": record}))["ok"] == ok
    assert not check(rewrite(wheel, {"demo/a.py": b"y"}))["ok"]


@pytest.mark.parametrize(
    "name",
    ["demo-1.1-py3-none-any", "other-1.0-py3-none-any", "demo-1.0-py2-none-any"],
)
def test_a_renamed_wheel(check, tmp_path, name):
    wheel = pack_wheel(tmp_path, {}, tag="py3-none-any")
    assert check(wheel)["findings"] == []
    assert check(wheel.rename(tmp_path / f"{name}.whl")).codes("error") == {"metadata-mismatch"}


def test_metadata_files(check, tmp_path):
    other = {f"{INFO}/METADATA": b"Metadata-Version: 2.1\nName: demo\nVersion: 2.0\n"}
    assert check(other).found("metadata-mismatch", "error")["member"] == f"{INFO}/METADATA"
    assert check({}, requires=["torch >>> 2"]).codes() == {"metadata-invalid"}
    pure = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-linux_x86_64\n"
    members = {f"{INFO}/WHEEL": pure, "demo/x.so": library(tmp_path / "x.so")}
    assert check(members).codes() == {"purelib-with-binaries"}


def test_a_bad_wheel_does_not_stop_the_others(kernelwheel, tmp_path):
    good = pack_wheel(tmp_path / "good", {})
    flipped = rewrite(pack_wheel(tmp_path / "flipped", {"demo/a.py": b"before"}), {})
    flipped.write_bytes(flipped.read_bytes().replace(b"before", b"after!"))
    cut = pack_wheel(tmp_path / "cut", {})
    cut.write_bytes(cut.read_bytes()[:100])
    result = kernelwheel("check", "--json", flipped, cut, "absent.whl", good, status=1)
    *bad, last = json.loads(result.stdout)["wheels"]
    assert [wheel["findings"][0]["code"] for wheel in bad] == ["archive-damaged"] * 3
    assert set(bad[0]["findings"][0]) == {
        "code",
        "severity",
        "member",
        "message",
        "hint",
        "likewise",
    }
    assert last["ok"] and last["file"] == str(good)


def test_required_files(check, tmp_path):
    members = {"demo/_C.x": b"", "demo-1.0.data/platlib/demo/table": b""}
    (tmp_path / "kernelwheel.toml").write_text('require = ["demo/_C*", "demo/table"]')
    assert check(members)["ok"]
    assert "*.so" in check(members, "--require", "*.so").found("required-file-missing")["message"]


def test_what_pypi_refuses_is_a_note_unless_the_wheel_is_bound_there(check, tmp_path):
    packing = {"version": "1.0+cu130", "requires": ["x @ https://example.org/x.whl"]}
    message = check({}, **packing).found("pypi-refuses", "note")["message"]
    assert all(part in message for part in ["local", "linux_x86_64", "URL"])
    assert check({}, "--pypi", **packing).found("pypi-refuses", "error")
    (tmp_path / "kernelwheel.toml").write_text("[check]\npypi = true")
    assert check({}, **packing).found("pypi-refuses", "error")


def test_codes_can_be_ignored(check, kernelwheel, tmp_path):
    members = {"demo/x.so": library(tmp_path / "x.so", "", "-Wl,-z,execstack")}
    assert check(members, "--ignore", "executable-stack")["ignored"] == 1
    config = tmp_path / "pyproject.toml"
    config.write_text('[tool.kernelwheel.check]\nignore = ["executable-stack"]')
    assert check(members)["ok"]
    config.write_text('[tool.kernelwheel.check]\nignore = ["executable-stak"]')
    assert "did you mean executable-stack" in kernelwheel("check", "x.whl", status=2).stderr


def test_the_list_of_findings_is_current(kernelwheel):
    assert kernelwheel("check", "--list-findings").stdout == (ROOT / "docs/findings.md").read_text()
