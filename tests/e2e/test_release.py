"""Which sets of wheels `release` refuses, and the twins that it writes for PyPI."""

import json
import re
import shutil
import subprocess

import pytest
from backend_lab import own_project
from conftest import ROOT
from release_lab import (  # noqa: F401
    PLATFORM,
    contents,
    errors,
    evaluate,
    kernels_fixture,
    listed,
    matrix,
    run_installer,
    serve,
    wheel,
)
from tiny_project import CPU, cells_of, make_project, make_venv
from wheel_lab import assert_sound, members

AXES = ["--python", "3.11,3.12", "--cuda", "12.9,13.0"]


@pytest.fixture
def dist(tmp_path):
    return tmp_path / "dist"


@pytest.fixture
def refused(kernelwheel, tmp_path):
    """The one error of a run that must publish nothing."""

    def run(*arguments, folder="dist"):
        flags = ["--json", "--index", "site", "--pypi", "pypi", *arguments]
        (error,) = errors(kernelwheel("release", folder, *flags, status=1))
        assert contents(tmp_path / "site") == contents(tmp_path / "pypi") == {}
        return error

    return run


def test_built_wheels_install_from_the_index(kernelwheel, build, refused, project, tmp_path):
    config = 'python = ["3.11", "3.12"]\ntoolkit = ["cpu", "cuda-13.0"]\n'
    make_project(project, config)
    build()
    kernelwheel("release", "wheelhouse", "--project", project, "--index", "out", "--strict")
    with serve(tmp_path / "out") as (url, asked):
        for installer in ["pip", "uv"]:
            for python in ["3.11", "3.12"]:
                for variant in ["cpu", "cu130"]:
                    env = make_venv(tmp_path / f"{installer}-{python}-{variant}", python)
                    start = f"pip --python {env} install"
                    start = f"uv pip install --python {env}" if installer == "uv" else start
                    asked.clear()
                    run_installer(f"{start} tiny", f"{url}/{variant}/")
                    facts = "importlib.metadata.version('tiny'), tiny.answer()"
                    assert evaluate(env, "tiny", facts) == f"1.0+{variant} 42"
                    assert any(path.endswith(".whl.metadata") for path in asked)

    cell = tmp_path / "wheelhouse" / f"cp311-cpu-{CPU}"
    record = (cell / "build-record.json").read_text()
    (cell / "build-record.json").write_text(re.sub(r'"source": "\w{9}', '"source": "0', record))
    assert refused("--strict", folder="wheelhouse")["code"] == "sources-mixed"
    (cell / "build-record.json").write_text(record.replace('"sha256": "', '"sha256": "0'))
    error = refused(folder="wheelhouse")
    assert (error["code"], error["member"]) == ("wheel-altered", cell.name)
    (cell / "build-record.json").write_text(record[:50])
    assert (
        "build-record.json cannot be read" in kernelwheel("release", "wheelhouse", status=1).stderr
    )

    # This is what a failed cell leaves.
    for path in [*cell.glob("*.whl"), cell / "build-record.json"]:
        path.unlink()
    for flags in [[], ["--project", project]]:
        error = refused(*flags, folder="wheelhouse")
        assert (error["code"], error["member"]) == ("cell-missing", cell.name)


def test_a_wheel_that_the_plan_shares_is_released_for_each_cell(
    kernelwheel, build, project, tmp_path
):
    own_project(project, "limited-api = true", 'python = ["3.11", "3.13"]\ntoolkit = "cpu"')
    (cell,) = cells_of(build())
    flags = ["--project", project, "--index", "out", "--strict"]
    assert "the plan's 2 cells" in kernelwheel("release", "wheelhouse", *flags).stdout
    assert listed(tmp_path / "out") == {cell["wheel"].rsplit("/")[-1]}
    with serve(tmp_path / "out") as (url, _):
        for python in ["3.11", "3.13"]:
            env = make_venv(tmp_path / python, python)
            run_installer(f"uv pip install --python {env} tiny", f"{url}/cpu/")
            assert evaluate(env, "tiny", "tiny.answer()") == "42"


def test_missing_cells_are_named(kernelwheel, refused, dist, tmp_path):
    wheels = matrix(dist)
    assert "complete for the plan's 4 cells" in kernelwheel("release", dist, *AXES).stdout
    wheels[0].unlink()
    wheels[3].unlink()
    missing = {f"cp311-cu129-{CPU}", f"cp312-cu130-{CPU}"}
    assert set(refused(*AXES)["member"].split(", ")) == missing
    assert "no plan" in kernelwheel("release", dist).stdout

    make_project(tmp_path, 'python = ["3.11", "3.12"]\ntoolkit = ["cu129", "cu130"]\n')
    assert all(cell in kernelwheel("release", dist, status=1).stderr for cell in missing)
    assert (
        set(json.loads(kernelwheel("release", dist, "--json", status=1).stdout)["missing"])
        == missing
    )
    kernelwheel("release", dist, "--no-plan")
    assert kernelwheel("release", dist, "--only", "cp312-cu129-*", "--index", "part").stderr == ""
    assert listed(tmp_path / "part") == {wheels[1].name}


@pytest.mark.parametrize(
    ("tag", "fields", "missing"),
    [
        (f"cp310-abi3-{PLATFORM}", "", ["cp313t"]),
        (f"cp312-abi3-{PLATFORM}", "", ["cp311", "cp313t"]),
        (f"py3-none-{PLATFORM}", "", []),
        (f"py3-none-{PLATFORM}", "Requires-Python: >=3.12.2\n", ["cp311"]),
        ("py3-none-manylinux_2_28_s390x", "", ["cp311", "cp312", "cp313t"]),
    ],
)
def test_one_wheel_serves_the_cells_that_its_tags_allow(kernelwheel, dist, tag, fields, missing):
    wheel(dist, "1.0+cu130", tag=tag, fields=fields)
    flags = ["--python", "3.11,3.12,3.13t", "--cuda", "13.0", "--json"]
    result = json.loads(kernelwheel("release", dist, *flags, status=int(bool(missing))).stdout)
    assert result["missing"] == [f"{python}-cu130-{CPU}" for python in missing]


@pytest.mark.parametrize(
    ("label", "alone", "planned"),
    [
        ("+cu130torch2.11", "cu130torch2.11", True),
        ("+git1a2b3c4.cu130torch2.11", "cu130torch2.11", True),
        ("+cu13torch2.11cxx11abiTRUE", "cu13torch2.11cxx11abitrue", True),
        ("+cu13.0.pt211", "cu13.0.pt211", True),
        ("", "default", True),
        ("+cu129torch2.11", "cu129torch2.11", False),
        ("+cu130torch2.10", "cu130torch2.10", False),
    ],
)
def test_other_tools_labels(kernelwheel, dist, label, alone, planned):
    wheel(dist, f"1.0{label}")

    def variants(*flags):
        result = kernelwheel("release", dist, "--json", *flags, status=None)
        return [found["variant"] for found in json.loads(result.stdout)["wheels"]]

    assert variants() == [alone]
    flags = ["--python", "3.12", "--cuda", "13.0", "--torch", "2.11.0"]
    assert variants(*flags) == ["cu130torch2.11"] * planned


def test_an_unlabelled_wheel_serves_neither_of_two_variants(refused, dist):
    wheel(dist, "1.0")
    assert refused("--python", "3.12", "--cuda", "12.9,13.0")["member"].count("cp312") == 2


@pytest.mark.parametrize(
    ("first", "second"), [("1.0+cu130", "1.1+cu130"), ("1.0+g1234abc.cu130", "1.0+g9876fed.cu130")]
)
def test_mixed_versions_are_refused(refused, dist, first, second):
    wheel(dist, first, "311")
    wheel(dist, second, "312")
    error = refused("--python", "3.11,3.12", "--cuda", "13.0")
    assert error["code"] == "versions-mixed"
    assert re.search(rf"\(cp311-cu130-{CPU}\); \S+ \(cp312-cu130-{CPU}\)", error["message"])


def test_a_wheel_that_fails_check_is_refused(kernelwheel, refused, kernels, dist):
    wheel(dist, "1.0+cu130", files=kernels("sm_80"))
    flags = ["--python", "3.12", "--cuda", "13.0", "--gpu-arch"]
    error = refused(*flags, "8.0,9.0")
    assert (error["code"], error["member"]) == ("gpu-unsupported", f"cp312-cu130-{CPU}")
    kernelwheel("release", dist, *flags, "8.0,9.0", "--ignore", "gpu-unsupported")
    kernelwheel("release", dist, *flags, "8.0")

    mislabelled = wheel(dist, "1.0+cu129", files=kernels("sm_80"))
    assert (refused()["code"], refused()["member"]) == ("label-wrong", mislabelled.name)
    mislabelled.write_bytes(mislabelled.read_bytes()[:300])
    assert refused()["code"] == "archive-damaged"


def test_copies_are_one_wheel_and_namesakes_are_a_fault(kernelwheel, refused, dist):
    original = wheel(dist / "a", "1.0+cu130")
    shutil.copytree(dist / "a", dist / "b")
    assert "1 wheel in 1 variant" in kernelwheel("release", dist).stdout
    other = wheel(dist / "b", "1.0+cu130", body="Other bytes.")
    message = refused(folder=dist)["message"]
    assert f"{original} and {other} differ" in message


def test_outputs_inside_the_folder_are_not_inputs(kernelwheel, dist):
    matrix(dist, labels=["cu130"])
    for _ in range(2):
        result = kernelwheel("release", dist, "--index", dist / "site", "--pypi", dist / "pypi")
        assert "2 wheels in 1 variant" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("nowhere", 1, "nowhere is not a folder"),
        ("empty", 1, "there is no wheel in empty"),
        ("dist --index dist/", 2, "named twice"),
        ("dist --index out --pypi ./out", 2, "named twice"),
        ("dist --base-url https://example.org", 2, "--base-url needs --index"),
        ("dist --index out --url example.org", 2, "does not begin with"),
        ("dist --index out --url https://me:secret@example.org", 2, "***@example.org"),
        ("dist --index out --base-url https://example.org/{tag}", 2, "unknown placeholder"),
        ("dist --pypi out --variant cu118", 2, "choose one of cu130"),
        ("dist --project empty", 2, "not a Python project"),
    ],
)
def test_wrong_usage(kernelwheel, dist, tmp_path, arguments, status, message):
    wheel(dist, "1.0+cu130")
    (tmp_path / "empty").mkdir()
    assert message in kernelwheel("release", *arguments.split(), status=status).stderr
    assert not (tmp_path / "out").exists()


def test_twins_pass_twine_and_install(kernelwheel, kernels, dist, tmp_path):
    matrix(dist, labels=["cpu"])
    matrix(dist, labels=["cu130"], files=kernels("sm_80"), body="Version: 1.0+cu130 stays.")
    before = contents(dist)
    for _ in range(2):
        assert kernelwheel("release", dist, "--pypi", "pypi", "--variant", "cu130").stderr == ""
    twins = sorted((tmp_path / "pypi").iterdir())
    assert [twin.name for twin in twins] == [
        f"demo-1.0-cp{python}-cp{python}-{PLATFORM}.whl" for python in (311, 312)
    ]
    assert contents(dist) == before
    subprocess.run(["twine", "check", "--strict", *twins], check=True)
    assert_sound(twins[1])
    assert b"Version: 1.0+cu130 stays." in members(twins[1])["demo-1.0.dist-info/METADATA"]
    env = make_venv(tmp_path / "env")
    run_installer(f"uv pip install --python {env} {twins[1]}", dist.as_uri())
    facts = "importlib.metadata.version('demo'), demo.WHO"
    assert evaluate(env, "demo", facts).startswith("1.0 1.0+cu130 cp312")

    published = contents(tmp_path / "pypi")
    result = kernelwheel("release", dist, "--pypi", "pypi", "--variant", "cpu", status=1)
    assert "with other bytes" in result.stderr
    assert contents(tmp_path / "pypi") == published


def test_two_inputs_may_not_become_one_twin(kernelwheel, dist, tmp_path):
    first, second = matrix(dist, pythons=["312"])
    result = kernelwheel("release", dist, "--pypi", "pypi", "--index", "site", status=2)
    assert f"{first} and {second} would both become demo-1.0-cp312" in result.stderr

    first.unlink()
    wheel(dist, "1.0+cu130.g1234abc")
    assert "would both become" in kernelwheel("release", dist, "--pypi", "pypi", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["dist"]


@pytest.mark.parametrize(
    ("options", "flags", "objection"),
    [
        ({"tag": f"cp312-cp312-linux_{CPU}"}, [], "its platform tag is linux_"),
        ({"fields": "Requires-Dist: a @ https://example.org/a.whl\n"}, [], "requires a by URL"),
        ({"fields": f"Summary: {'é' * 513}\n"}, [], "summary is over 512"),
        ({"fields": f"Project-URL: {'a' * 33}, https://example.org\n"}, [], "URL label"),
        ({"fields": "Classifier: Private :: Do Not Upload\n"}, [], "Private ::"),
        ({}, ["--pypi-limit", "100"], "over the limit of 100 B"),
    ],
)
def test_what_pypi_would_refuse(kernelwheel, refused, dist, options, flags, objection):
    wheel(dist, "1.0+cu130", **options)
    error = refused(*flags)
    assert error["code"] == "pypi-refuses"
    assert objection in error["message"]
    kernelwheel("release", dist, "--index", "site", "--strict")


def test_doubts_about_twins_are_warnings(kernelwheel, dist):
    wheel(dist, "1.0+cu129torch2.11", fields="Requires-Dist: torch==2.11.0+cu129\n", body="")
    kernelwheel("release", dist, "--pypi", "pypi", "--strict", status=1)
    findings = json.loads(kernelwheel("release", dist, "--pypi", "pypi", "--json").stdout)[
        "findings"
    ]
    codes = [finding["code"] for finding in findings]
    assert codes == ["pypi-description", "pypi-requirement", "pypi-torch"]


@pytest.mark.parametrize("command", ["release", "select"])
def test_every_flag_is_documented(kernelwheel, command):
    flags = set(re.findall(r"^ +(--[a-z-]+)", kernelwheel(command, "--help").stdout, re.M))
    manual = (ROOT / "docs/release.md").read_text()
    assert len(flags) > 5
    assert {flag for flag in flags if not re.search(f"`{flag}[` ]", manual)} == set()
