"""A wheel that loaded before a repair loads after it, and the repair says what it changed."""

import sys

import pytest
from wheel_lab import METADATA, bundled, dynamic, members, run

pytest_plugins = ["wheel_lab"]

OPENER = """
#include <dlfcn.h>
#include <stdio.h>
int opened(void) {{
  char name[99];
  snprintf(name, sizeof name, "{}", 13);
  return dlopen(name, RTLD_NOW) != 0;
}}
"""


def opener(lab, path, name, *flags):
    """A library whose function gives 1 if it can open `name`."""
    return lab.library(path, "opened()", source=OPENER.format(name), flags=flags)


@pytest.mark.parametrize(
    ("entry", "folder"),
    [("$ORIGIN/../../..", "lib"), ("$ORIGIN/../../../../opt/x", "opt/x"), ("$ORIGIN/../o", None)],
)
@pytest.mark.parametrize("is_opened", [False, True])
def test_a_run_path_into_the_environment_stays(lab, entry, folder, is_opened):
    other = lab.library("elsewhere/libmath.so.2", 5)
    data, flag = other.read_bytes(), f"-Wl,-rpath,{entry}:/build/machine"
    if is_opened:
        module = opener(lab, "ext.so", other.name, flag)
    else:
        module = lab.library("ext.so", needs=[other], flags=[flag], rpath=False)
    wheel = lab.repair(lab.wheel({"demo/ext.so": module}), "--exclude=libmath.so*")
    site = lab.install(wheel)
    place = lab.prefix / folder if folder else site / "o"
    place.mkdir(parents=True, exist_ok=True)
    (place / other.name).write_bytes(data)
    assert lab.call(site / "demo/ext.so") == (1 if is_opened else 6)
    assert "/build/machine" not in str(dynamic(site / "demo/ext.so", "R(?:UN)?PATH"))


def test_a_full_path_into_an_environment_becomes_a_relative_one(lab):
    run(sys.executable, "-m", "venv", "--without-pip", lab.build / "env")
    other = lab.library("env/lib/libmath.so.2", 5)
    data = other.read_bytes()
    site = lab.install(lab.repair(lab.extension_wheel(other), "--exclude=libmath.so*"))
    (lab.prefix / "lib" / other.name).write_bytes(data)
    assert lab.call(site / "demo/ext.so") == 6


@pytest.mark.parametrize("name", ["libjit-builtins.so.13", "libjit-builtins.so.%d"])
def test_what_a_bundled_library_opens_by_name_comes_with_it(lab, name):
    lab.library("kit/libjit-builtins.so.13", needs=[lab.library("kit/libdeep.so.1")])
    lab.library("kit/libstranger.so.13")
    jit = opener(lab, "kit/libjit.so.13", name, "-Wl,-rpath,$ORIGIN")
    assert lab.call(jit) == 1
    wheel = lab.repair(lab.extension_wheel(jit))
    assert len(bundled(wheel)) == 3 and "demo.libs/libjit-builtins.so.13" in bundled(wheel)
    assert lab.call(lab.install(wheel) / "demo/ext.so") == 2


def test_what_a_member_opens_through_the_build_machines_run_path_is_bundled(lab):
    plugin = lab.library("kit/libplugin.so")
    module = opener(lab, "ext.so", plugin.name, f"-Wl,-rpath,{plugin.parent}")
    wheel = lab.repair(lab.wheel({"demo/ext.so": module}))
    assert lab.call(lab.install(wheel) / "demo/ext.so") == 1


@pytest.mark.parametrize("name", ["libfabric.so.1", "libucp.so.0", "libmpi.so.40", "libcxi.so.1"])
def test_fabric_libraries_stay_the_hosts(lab, name):
    wheel = lab.extension_wheel(lab.library(f"sys/{name}"))
    assert bundled(lab.repair(wheel)) == []
    assert len(bundled(lab.repair(wheel, f"--include={name}"))) == 1


@pytest.mark.parametrize("flag", ["--exclude", "--include"])
def test_a_pattern_that_matches_nothing_is_named_with_one_that_would(lab, flag):
    wheel = lab.extension_wheel(lab.library("sys/libblas9.so.5"))
    [warning] = lab.report("repair", wheel, f"{flag}=libblas9.so")["warnings"]
    assert "`libblas9.so` matches no library" in warning and "`libblas9.so*` would" in warning
    warnings = lab.report("repair", wheel, f"{flag}=libblas9.so*")["warnings"]
    assert "matches no library" not in str(warnings)


def test_a_need_that_is_bound_to_a_renamed_member_is_reported(lab):
    library = lab.library("sys/liba.so.1", 5)
    module = lab.library("ext.so", needs=[library], rpath=False)
    wheel = lab.wheel({"demo/ext.so": module, "demo.libs/liba.0a1b2c3d.so.1": library})
    result = lab.kernelwheel("repair", wheel, "-w", "out")
    assert "rebound liba.so.1 to demo.libs/liba.0a1b2c3d.so.1, for demo/ext.so" in result.stdout
    assert lab.call(lab.install(*lab.root.glob("out/*.whl")) / "demo/ext.so") == 6


def test_a_need_that_torch_serves_is_not_bound_to_a_private_copy(lab):
    runtime = lab.library("kit/libcudart.so.13")
    module = lab.library("ext.so", needs=[runtime], rpath=False)
    files = {"demo/ext.so": module, "demo.libs/libcudart.0a1b2c3d.so.13": runtime}
    wheel = lab.wheel(files, metadata=METADATA + "Requires-Dist: torch==2.11.0\n")
    needs = dynamic(lab.unpack(lab.repair(wheel)) / "demo/ext.so", "NEEDED")
    assert "libcudart.so.13" in needs


def test_a_module_named_for_musl_is_tagged_for_musl(lab):
    module = lab.library("ext.so", flags=["-nostdlib"])
    files = {"demo/ext.cpython-312-x86_64-linux-musl.so": module}
    assert "musllinux" in lab.repair(lab.wheel(files)).name


def test_packed_relocations_raise_the_tag(lab):
    flags = ["-nostdlib", "-fuse-ld=lld", "-B/usr/lib/llvm-19/bin", "-Wl,--pack-dyn-relocs=relr"]
    module = lab.library("ext.so", source="static int x; int* p[] = {&x, &x, &x};", flags=flags)
    assert "RELR" in run("readelf", "-d", module).stdout
    assert lab.repair(lab.wheel({"demo/ext.so": module})).name.endswith(
        "-manylinux_2_36_x86_64.whl"
    )


@pytest.mark.parametrize(
    "saved",
    ["{}%2Bcpu{}.whl", "{}+cpu{} (1).whl", "{}+cpu{}(2).whl", "{}+cpu{}.whl.1", "{} cpu{}.whl?x=1"],
)
@pytest.mark.parametrize("command", [["repair"], ["retag", "--local=cpu"]])
def test_names_as_downloads_save_them(lab, saved, command):
    metadata, info = METADATA.replace("1.0\n", "1.0+cpu\n"), "demo-1.0+cpu.dist-info"
    wheel = lab.extension_wheel(metadata=metadata, info=info)
    expected = lab.repair(wheel, *command[1:], command=command[0])
    wheel = wheel.rename(wheel.with_name(saved.format("demo-1.0", "-py3-none-linux_x86_64")))
    output = lab.repair(wheel, *command[1:], command=command[0])
    assert (output.name, members(output)) == (expected.name, members(expected))
    assert lab.call(lab.install(output, installer="pip") / "demo/ext.so") == 1


@pytest.mark.parametrize("command", [["repair"], ["retag", "--local=x"]])
def test_two_inputs_never_become_one_output(lab, command):
    inputs = []
    for value in (1, 2):
        (folder := lab.fresh_folder()).mkdir()
        wheel = lab.wheel({"demo/ext.so": lab.library("ext.so", value)})
        inputs.append(wheel.rename(folder / wheel.name))
    result = lab.kernelwheel(*command, *inputs, "-w", "both", status=1)
    assert "would both become" in result.stderr
    assert lab.call(lab.install(*lab.root.glob("both/*.whl")) / "demo/ext.so") == 1


def test_a_name_that_installers_refuse_is_not_written(lab):
    wheel = lab.extension_wheel()
    wheel = wheel.rename(wheel.with_name(wheel.name.replace("demo-1.0", "demo-2.0")))
    assert "installers would refuse" in lab.refused("repair", wheel)
