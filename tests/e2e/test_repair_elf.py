"""Patched binaries load, whoever linked them, for either CPU and either C library."""

import re
import shutil
import struct

import pytest
from wheel_lab import LINKERS, bundled, dynamic, run

pytest_plugins = ["wheel_lab"]

MAIN = """
#include <stdio.h>
int a(void);
char big[1 << 20];
int main() { printf("%d", a() + big[9]); }
"""
# Thread-local and zeroed data, and unwinding, depend on the program headers that a patch rewrites.
BUSY = """
#include <unwind.h>
static __thread int counter = 3;
static char zeroed[100000];
static _Unwind_Reason_Code step(struct _Unwind_Context* c, void* n) { return ++*(int*)n, 0; }
int busy(void) {
  int frames = 0;
  _Unwind_Backtrace(step, &frames);
  return counter++ + zeroed[99999] + (frames > 2);
}
"""


def drop_section_headers(path):
    data = bytearray(path.read_bytes())
    struct.pack_into("<Q", data, 40, 0)
    struct.pack_into("<HH", data, 60, 0, 0)
    path.write_bytes(data)


def make_wheel(lab, platform="linux_x86_64", before=lambda path: None, value="busy() + 6"):
    script = lab.root / "versions"
    script.write_text("V1 { global: *; };")
    source = BUSY if "busy" in value else ""
    flags = ["-g", f"-Wl,--version-script,{script}"]
    library = lab.library("x/liba.so.1", value, source=source, flags=flags)
    files = {
        "demo/ext.so": lab.library("ext.so", needs=[library], flags=["-g"], rpath=False),
        "demo/pie": lab.compile("pie", MAIN, library, "-g"),
        "demo/fixed": lab.compile("fixed", MAIN, library, "-no-pie"),
    }
    for path in [library, *files.values()]:
        before(path)
    return lab.wheel(files, platform)


def assert_loads(lab, folder):
    assert lab.call(folder / "demo/ext.so") == 11
    for program in ["pie", "fixed"]:
        assert run(*lab.emulator, folder / "demo" / program).stdout == "10"


@pytest.mark.parametrize("strip", ["never", "before", "during", "after"])
@pytest.mark.parametrize("linker", LINKERS)
def test_every_linker_stripped_or_not(lab, linker, strip):
    lab.compiler += LINKERS[linker]
    wheel = make_wheel(lab, before=lambda path: strip == "before" and run("strip", path))
    flags = ["--strip"] if strip == "during" else []
    repaired = lab.repair(wheel, "--ldpaths", lab.build / "x", *flags)
    folder = lab.unpack(repaired)
    for binary in [*folder.glob("demo/*"), *folder.glob("demo.libs/*")]:
        if strip == "after":
            assert run("strip", binary).stderr == ""
        assert "liba.so.1" not in dynamic(binary, "(?:NEEDED|SONAME)")
        sections = run("readelf", "-SW", binary).stdout
        assert (".symtab" in sections) == (strip == "never")
        assert strip == "never" or ".debug_info" not in sections
    assert_loads(lab, folder)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_without_section_headers(lab, linker):
    lab.compiler += LINKERS[linker]
    wheel = make_wheel(lab, before=drop_section_headers)
    assert_loads(lab, lab.unpack(lab.repair(wheel, "--ldpaths", lab.build / "x")))


@pytest.mark.parametrize("strip", [[], ["--strip"]])
def test_after_patchelf(lab, strip):
    wheel = make_wheel(lab, before=lambda path: run("patchelf", "--set-rpath", "/x", path))
    assert_loads(lab, lab.unpack(lab.repair(wheel, "--ldpaths", lab.build / "x", *strip)))


@pytest.mark.parametrize("linker", LINKERS)
def test_patched_again_by_a_later_repair(lab, linker):
    lab.compiler += LINKERS[linker]
    wheel = lab.extension_wheel(lab.library("x/liba.so", 10), lab.library("x/libb.so", 100))
    first = lab.repair(wheel, "--exclude", "libb.so")
    second = lab.repair(first, "--ldpaths", lab.build / "x", "--strip")
    extension = lab.unpack(second) / "demo/ext.so"
    assert dynamic(extension, "RPATH") == ["$ORIGIN/../demo.libs"]
    assert lab.call(extension) == 111


def test_a_symbol_that_shares_the_old_run_paths_tail_survives(lab):
    extension = lab.library("ext.so", 7, flags=["-Wl,-rpath,/build/ext"])
    assert extension.read_bytes().count(b"\0ext\0") == 1, "the dynamic name is not shared"
    assert lab.call(lab.unpack(lab.repair(lab.wheel({"ext.so": extension}))) / "ext.so") == 7


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_aarch64_from_a_sysroot(lab, linker):
    lab.compiler = ["aarch64-linux-gnu-gcc", *LINKERS[linker]]
    lab.emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    wheel = make_wheel(lab, "linux_aarch64")
    root = lab.build / "root"
    shutil.copytree(lab.build / "x", root / "opt/real")
    (root / "etc/ld.so.conf.d").mkdir(parents=True)
    (root / "etc/ld.so.conf").write_text("/wrong-cpu\ninclude /etc/ld.so.conf.d/*.conf\n")
    (root / "etc/ld.so.conf.d/a.conf").write_text("/linked # by an absolute link\n")
    (root / "linked").symlink_to("/opt/real")
    (root / "wrong-cpu").mkdir()
    run("gcc", "-shared", "-xc", "/dev/null", "-o", root / "wrong-cpu/liba.so.1")

    repaired = lab.repair(wheel, "--sysroot", root)
    assert repaired.name.endswith("manylinux_2_34_aarch64.whl")
    folder = lab.unpack(repaired)
    for line in re.findall(r"LOAD.*", run("readelf", "-lW", folder / "demo/ext.so").stdout):
        offset, address = (int(field, 16) for field in line.split()[1:3])
        assert (address - offset) % 0x10000 == 0
    assert_loads(lab, folder)


def test_musl(lab):
    lab.compiler = ["musl-gcc"]
    wheel = make_wheel(lab, value="10")
    repaired = lab.repair(wheel, "--ldpaths", lab.build / "x")
    assert repaired.name == "demo-1.0-py3-none-musllinux_1_2_x86_64.whl"
    assert len(bundled(repaired)) == 1
    assert "for musl" in lab.refused("repair", wheel, "--plat", "manylinux_2_28")
    assert_loads(lab, lab.unpack(repaired))
