"""Tags and bundled sets, with auditwheel as the judge."""

import json
from importlib import resources

import pytest
from wheel_lab import INFO, bundled, members, run

pytest_plugins = ["wheel_lab"]

SOURCES = {
    "nothing": "",
    "GLIBC_2.14": "#include <string.h>\nvoid f(void* a, void* b, int n) { memcpy(a, b, n); }",
    "GLIBC_2.25": "#include <sys/random.h>\nint f(void* a) { return getrandom(a, 1, 0); }",
    "GLIBC_2.34": "#include <dlfcn.h>\nvoid* f() { return dlopen(0, 1); }",
}


def assert_same_as_auditwheel(lab, wheel, *flags):
    ours, theirs = lab.repair(wheel, *flags), lab.auditwheel(wheel, *flags)
    assert ours.name == theirs.name
    assert bundled(ours) == bundled(theirs)
    tags = [sorted(members(each)[f"{INFO}/WHEEL"].split()) for each in (ours, theirs)]
    assert tags[0] == tags[1]
    return ours


@pytest.mark.parametrize("place", ["extension", "library"])
@pytest.mark.parametrize("needs", SOURCES)
def test_symbol_versions(lab, needs, place):
    source = {place: SOURCES[needs]}
    library = lab.library("x/liba.so.1.2", source=source.get("library", ""))
    extension = lab.library("ext.so", needs=[library], source=source.get("extension", ""))
    repaired = assert_same_as_auditwheel(lab, lab.wheel({"demo/ext.so": extension}))
    judged = json.loads(run("auditwheel", "show", "--json", repaired).stdout)
    assert lab.report("show", repaired)["tag"] == judged["overall_tag"]


@pytest.mark.parametrize(
    "flags",
    [
        "--plat manylinux_2_28_x86_64",
        "--plat manylinux2014_x86_64 --only-plat",
        "--plat manylinux1_x86_64",
        "--no-update-tags -L _vendor.libs",
        "--exclude liba.so.*",
        "--exclude */x/libb.so -z 9 --strip",
    ],
)
def test_flags(lab, flags):
    library = lab.library("x/liba.so.1", needs=[lab.library("x/libb.so")])
    wheel = lab.extension_wheel(library, lab.library("x/libexpat.so.1"))
    assert_same_as_auditwheel(lab, wheel, *flags.split())


def test_cxx_and_forbidden_symbols(lab):
    source = "int uncompress2(); int f() { return uncompress2(); }"
    zlib = lab.library("x/libz.so.1", source="int uncompress2() { return 0; }")
    extension = lab.library("ext.so", source=source, flags=[zlib])
    assert "2_34" in assert_same_as_auditwheel(lab, lab.wheel({"ext.so": extension})).name
    (lab.root / "s.cpp").write_text("#include <string>\nstd::string f(char* s) { return s; }")
    extension = lab.library("ext.so", flags=[lab.root / "s.cpp", "-lstdc++"])
    assert "2_24" in assert_same_as_auditwheel(lab, lab.wheel({"ext.so": extension})).name


def test_every_version_in_auditwheels_policies_gets_its_tag(lab):
    policies = json.loads(
        (resources.files("auditwheel.policy") / "manylinux-policy.json").read_text()
    )
    for cpu, compiler in [("x86_64", "gcc"), ("aarch64", "aarch64-linux-gnu-gcc")]:
        lab.compiler = [compiler, "-nostdlib"]
        (lab.root / "versions").write_text(f"{'V' * 24} {{ global: *; }};")
        library = lab.library("x/libm.so.6", flags=[f"-Wl,--version-script,{lab.root}/versions"])
        template = lab.library("ext.so", needs=[library]).read_bytes()
        expected = {}
        for policy in sorted(policies, key=lambda policy: policy["priority"]):
            for family, numbers in policy["symbol_versions"].get(cpu, {}).items():
                expected |= {f"{family}_{n}": f"{policy['name']}_{cpu}" for n in numbers}
        expected |= {"GLIBC_PRIVATE": f"linux_{cpu}", "GLIBC_2.99": f"linux_{cpu}"}
        for version, tag in expected.items():
            extension = template.replace(b"V" * 24, version.encode().ljust(24, b"\0"))
            wheel = lab.wheel({"ext.so": extension}, f"linux_{cpu}")
            assert lab.report("show", wheel)["tag"] == tag, version


def test_a_platform_that_is_not_met_names_the_binary_and_the_version(lab):
    wheel = lab.wheel({"demo/ext.so": lab.library("ext.so", source=SOURCES["GLIBC_2.34"])})
    error = lab.refused("repair", wheel, env={"AUDITWHEEL_PLAT": "manylinux_2_28_x86_64"})
    assert "demo/ext.so needs GLIBC_2.34" in error
    assert "manylinux_2_34" in error


@pytest.mark.parametrize("platform", ["manylinux_2_30", "windows", "manylinux_2_28_aarch64"])
def test_a_wrong_platform_is_a_usage_error(lab, platform):
    assert platform in lab.refused("repair", lab.extension_wheel(), "--plat", platform, status=2)


def test_a_false_tag_is_dropped_and_a_true_one_kept(lab):
    files = {"ext.so": lab.library("ext.so", source=SOURCES["GLIBC_2.25"])}
    report = lab.report("repair", lab.wheel(files, "manylinux2014_x86_64.manylinux_2_28_x86_64"))
    assert report["platform_tags"] == ["manylinux_2_26_x86_64", "manylinux_2_28_x86_64"]
    assert "manylinux2014_x86_64 is dropped" in report["warnings"][0]


def test_declared_instruction_sets(lab):
    wheel = lab.wheel({"ext.so": lab.library("ext.so", flags=["-Wl,-z,x86-64-v3"])})
    assert "ext.so needs x86-64-v3" in lab.refused("repair", wheel)
    assert lab.report("show", wheel)["tag"] == "linux_x86_64"
    assert_same_as_auditwheel(lab, wheel, "--disable-isa-ext-check")


def test_show_tells_the_tag_now_from_the_tag_after_repair(lab):
    wheel = lab.extension_wheel(lab.library("x/liba.so", source=SOURCES["GLIBC_2.14"]))
    text = lab.kernelwheel("show", wheel).stdout
    assert "as it is, it meets linux_x86_64" in text
    assert "repaired, it would meet manylinux_2_17_x86_64" in text


def test_wheels_without_binaries(lab):
    pure = lab.wheel({"demo.py": b""}, "any")
    assert "pure Python" in lab.refused("repair", pure)
    assert lab.repair(pure, "--allow-pure-python-wheel").name == pure.name
    assert lab.report("show", pure, "--allow-pure-python-wheel")["pure"]
    assert "no binaries" in lab.refused("repair", lab.wheel({}), "--allow-pure-python-wheel")


def test_a_wheel_tagged_any_that_has_binaries(lab):
    assert lab.report("repair", lab.extension_wheel(platform="any"))["platform_tags"] == [
        "manylinux1_x86_64",
        "manylinux_2_5_x86_64",
    ]
