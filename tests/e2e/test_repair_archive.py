"""The archives that `repair` and `retag` write, and those that they refuse."""

import os
import struct
import sys
import warnings
import zipfile
from pathlib import Path

import pytest
from wheel_lab import INFO, METADATA, assert_sound, compressed_bytes, large_library, members, run

pytest_plugins = ["wheel_lab"]


def retag(lab, wheel, *flags, **options):
    return lab.repair(wheel, *(flags or ["--local", "cu130"]), command="retag", **options)


def test_the_same_bytes_for_any_number_of_threads(lab):
    library = large_library(lab, "x/liba.so", 5, value=10)
    wheel = lab.wheel({"demo/ext.so": large_library(lab, "ext.so", 32, needs=[library])})
    first = lab.repair(wheel, "-j", 1)
    for jobs in [2, 7]:
        output = Path(lab.report("repair", wheel, "-j", jobs)["output"])
        assert output.read_bytes() == first.read_bytes()
    middle = compressed_bytes(wheel, "demo/ext.so")[15_000_000:][:1000]
    assert middle in compressed_bytes(first, "demo/ext.so"), "unchanged blocks were not reused"
    for installer in ["pip", "uv"]:
        assert lab.call(lab.install(first, installer=installer) / "demo/ext.so") == 11


def test_source_date_epoch(lab):
    wheel = lab.extension_wheel(lab.library("x/liba.so"))
    cases = {None: (2020, 2, 3, 4, 5, 6), 1700000000: (2023, 11, 14, 22, 13, 20)}
    for epoch, time in {**cases, 0: (1980, 1, 1, 0, 0, 0)}.items():
        repaired = lab.repair(wheel, env={"SOURCE_DATE_EPOCH": epoch, "TZ": "Asia/Tokyo"})
        assert {info.date_time for info in zipfile.ZipFile(repaired).infolist()} == {time}
    lab.refused("repair", wheel, status=2, env={"SOURCE_DATE_EPOCH": "yesterday"})


@pytest.mark.parametrize("command", [["repair"], ["retag", "--local", "x"]])
def test_what_need_not_change_is_kept(lab, command):
    wheel = lab.extension_wheel(lab.library("x/liba.so"))
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("demo/empty/", b"")
        for name, method in [("stored é", zipfile.ZIP_STORED), ("fast", zipfile.ZIP_DEFLATED)]:
            info = zipfile.ZipInfo(f"demo/{name}", (1999, 1, 2, 3, 4, 6))
            info.external_attr, info.extra = 0o100710 << 16, b"\xfe\xca\x02\x00ab"
            archive.writestr(info, b"text " * 999, method, compresslevel=1)
    output = lab.repair(wheel, *command[1:], command=command[0])
    for name in ["demo/empty/", "demo/stored é", "demo/fast"]:
        old, new = (zipfile.ZipFile(each).getinfo(name) for each in (wheel, output))
        for field in ["date_time", "external_attr", "extra", "compress_type", "create_system"]:
            assert getattr(new, field) == getattr(old, field)
        assert compressed_bytes(output, name) == compressed_bytes(wheel, name)


def test_data_descriptors_comments_and_stray_bytes_are_cleaned_for_pypi(lab):
    wheel = lab.extension_wheel()
    contents = members(wheel)

    class Pipe:
        def __init__(self, file):
            self.write, self.flush = file.write, file.flush

    with wheel.open("wb") as file:
        with zipfile.ZipFile(Pipe(file), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in contents.items():
                archive.writestr(name, data)
                archive.getinfo(name).comment = b"note"
        file.write(b"stray")
    assert all(info.flag_bits & 8 for info in zipfile.ZipFile(wheel).infolist())
    assert members(lab.repair(wheel))["demo/ext.so"] == contents["demo/ext.so"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_retag_changes_only_the_real_version(lab, newline):
    metadata = METADATA + "License: text\n Version: 1.0\n\nVersion: 1.0\n"
    metadata = metadata.replace("\n", newline)
    files = {
        "demo/_vendor/other-1.0.dist-info/METADATA": b"Version: 1.0\n",
        "demo/_vendor/other-1.0.dist-info/RECORD": b"nonsense",
        'demo/a,b "c".txt': b"commas",
        "demo/demo-1.0.data/x": b"",
    }
    wheel = lab.wheel({**files, "demo-1.0.data/scripts/tool": b"#!python\n"}, metadata=metadata)
    labelled = retag(lab, wheel, "--local", "CU130-torch2.11")
    version = "1.0+cu130.torch2.11"
    assert labelled.name == f"demo-{version}-py3-none-linux_x86_64.whl"
    contents = members(labelled)
    expected = metadata.replace("Version: 1.0", f"Version: {version}", 1)
    assert contents[f"demo-{version}.dist-info/METADATA"].decode() == expected
    assert f"demo-{version}.data/scripts/tool" in contents
    assert all(contents[name] == data for name, data in files.items())
    for installer in ["pip", "uv"]:
        assert (lab.install(labelled, installer=installer) / 'demo/a,b "c".txt').exists()

    assert retag(lab, labelled).name.startswith("demo-1.0+cu130-")
    plain = retag(lab, labelled, "--no-local")
    assert plain.name == wheel.name
    assert {**members(plain), f"{INFO}/RECORD": 0} == {**members(wheel), f"{INFO}/RECORD": 0}


@pytest.mark.parametrize("flags", [[], ["--local", "a b"], ["--local", "a", "--no-local"]])
def test_retag_usage(lab, flags):
    lab.refused("retag", lab.wheel({}), *flags, status=2)


def test_an_input_is_never_replaced(lab):
    wheel = lab.extension_wheel(lab.library("x/liba.so"))
    before = wheel.read_bytes()
    lab.kernelwheel("repair", "--no-update-tags", "-w", wheel.parent, wheel, status=2)
    assert wheel.read_bytes() == before


def test_one_bad_wheel_does_not_stop_the_others(lab):
    lab.kernelwheel("repair", "absent-1-py3-none-any.whl", lab.extension_wheel(), status=1)
    [output] = (lab.root / "wheelhouse").iterdir()
    assert_sound(output)


def test_a_stale_record_is_corrected(lab):
    wheel = lab.wheel({"ext.so": lab.library("ext.so"), "demo.py": b"old", "gone.py": b""})
    contents = {**members(wheel), "demo.py": b"new", "added.py": b""}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name in contents.keys() - {"gone.py"}:
            archive.writestr(name, contents[name])
    report = lab.report("repair", wheel)
    assert_sound(report["output"])
    assert "and 1 more" in report["warnings"][0]


def test_over_65535_members(lab):
    files = {f"demo/{i // 1000}/{i}": b"" for i in range(66000)}
    repaired = lab.repair(lab.wheel({**files, "demo/ext.so": lab.library("ext.so")}))
    for installer in ["pip", "uv"]:
        site = lab.install(repaired, installer=installer)
        assert sum(len(names) for _, _, names in os.walk(site / "demo")) == 66001


def test_a_member_and_a_wheel_over_4_gib(lab):
    library = lab.library("x/liba.so", 10)
    wheel = lab.extension_wheel(library)
    os.truncate(library, (4 << 30) + 1000)
    repaired = Path(lab.report("repair", wheel, "-z", 0)["output"])
    assert repaired.stat().st_size > 4 << 30
    assert lab.report("show", repaired)["tag"].startswith("manylinux")
    assert lab.call(lab.install(repaired) / "demo/ext.so") == 11
    # pip unpacks with zipfile, which can judge every byte without writing them all once more.
    run(sys.executable, "-m", "pip", "install", "--dry-run", "--no-index", repaired)
    assert zipfile.ZipFile(repaired).testzip() is None


COMMANDS = [["repair"], ["show"], ["retag", "--local", "x"]]


def assert_refused(lab, wheel, *words):
    for command, *flags in COMMANDS:
        error = lab.refused(command, wheel, *flags)
        assert all(word in error for word in words), error


@pytest.mark.parametrize(
    "name", ["../up", "a/../../up", "/root", "a\\b", "a//b", "demo/ext.so", "demo/ext.so/inner"]
)
def test_unsafe_and_repeated_names(lab, name):
    wheel = lab.extension_wheel()
    with warnings.catch_warnings(), zipfile.ZipFile(wheel, "a") as archive:
        warnings.simplefilter("ignore")
        archive.writestr(name, b"x")
    assert_refused(lab, wheel, name.removesuffix("/inner"), "refused")


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"file_size": 1 << 60}, "limit"),
        ({"file_size": 1 << 30}, "cannot hold"),
        ({"compress_size": 1 << 40}, "overlaps"),
        ({"header_offset": 1 << 40}, "overlaps"),
        ({"CRC": 1}, "disagrees"),
        ({"flag_bits": 1}, "encrypted"),
        ({"compress_type": zipfile.ZIP_LZMA}, "method 14"),
    ],
)
def test_a_directory_that_lies(lab, change, why):
    wheel = lab.extension_wheel()
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("demo/liar", b"x" * 1000, zipfile.ZIP_DEFLATED)
        for field, value in change.items():
            setattr(archive.getinfo("demo/liar"), field, value)
    assert_refused(lab, wheel, "demo/liar", why)


def test_a_member_that_expands_past_its_stated_size(lab):
    wheel = lab.wheel({"demo/bomb": bytes(10**7), "ext.so": lab.library("ext.so")})
    sizes = struct.pack("<I", 10**7), struct.pack("<I", 10)
    wheel.write_bytes(wheel.read_bytes().replace(*sizes))
    assert_refused(lab, wheel, "demo/bomb", "more than its stated size")


def test_truncation_and_flipped_bits(lab):
    wheel = lab.extension_wheel()
    data = bytearray(wheel.read_bytes())
    wheel.write_bytes(data[:500])
    assert_refused(lab, wheel, "cut short inside member demo/ext.so")
    data[500] ^= 0x10
    wheel.write_bytes(data)
    assert_refused(lab, wheel, "demo/ext.so", "damaged")


def test_damage_deep_in_a_member_that_is_read_in_parts(lab):
    wheel = lab.wheel({"demo/ext.so": large_library(lab, "ext.so", 22)})
    data = bytearray(wheel.read_bytes())
    data[15_000_000] ^= 1
    wheel.write_bytes(data)
    assert "demo/ext.so" in lab.refused("repair", wheel)


def test_a_truncated_library(lab):
    wheel = lab.wheel({"demo/ext.so": lab.library("ext.so").read_bytes()[:3000]})
    assert "demo/ext.so" in lab.refused("repair", wheel)
