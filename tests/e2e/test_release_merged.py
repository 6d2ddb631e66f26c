"""`release --merge`, the other ways to choose a wheel, and an index's upkeep. pip and uv judge."""

import json

import pytest
from check_judges import gencode
from merge_lab import TORCHES, merge_lab_fixture  # noqa: F401
from release_lab import errors, evaluate, links, listed, run_installer, serve, wheel
from tiny_project import make_venv

INSTALLERS = ["pip --python {} install", "uv pip install --python {}"]


@pytest.fixture
def release(kernelwheel, merge_lab):
    def run(*flags, **options):
        environments = [f"--env={merge_lab.environment('3.12', torch)}" for torch in TORCHES[:2]]
        flags = [*flags, *environments * ("--merge" in flags)]
        return kernelwheel("release", "in", "--no-plan", "--json", *flags, **options)

    return run


def who(python):
    return evaluate(python, "demo._C", "demo._C.who()[:2]")


@pytest.mark.parametrize("installer", INSTALLERS)
def test_install_by_name_then_upgrade_torch(merge_lab, release, kernelwheel, tmp_path, installer):
    merge_lab.matrix(tmp_path / "in", pythons=["3.12"])
    report = json.loads(release("--merge", "--index=index", "--pypi=pypi").stdout)
    assert [one["variant"] for one in report["wheels"]] == ["cu130"]
    assert not [one for one in report["findings"] if one["code"].startswith(("merged-", "torch-"))]
    assert [path.name.split("-")[1] for path in tmp_path.glob("pypi/*")] == ["1.0"]
    assert len(listed(tmp_path / "index")) == 1
    assert json.loads(release("--merge", "--index=index").stdout)["added"] == 0

    python = make_venv(tmp_path / "env")
    install, torches = installer.format(python), merge_lab.torch_index(tmp_path / "torches")
    run_installer(f"{install} torch==2.11.0", torches)
    with serve(tmp_path / "index") as (url, _):
        run_installer(f"{install} demo --extra-index-url {url}/cu130/", torches)
        assert who(python) == "(12, 11)"
        run_installer(f"{install} -U demo torch<9 --extra-index-url {url}/cu130/", torches)
        assert who(python) == "(12, 12)"
    assert "demo==1.0+cu130" in kernelwheel("select", "index", "--env", python).stdout
    newer = merge_lab.environment("3.12", TORCHES[2])
    assert "it requires torch" in kernelwheel("select", "index", "--env", newer, status=1).stderr


def test_the_tests_of_a_merged_wheel_reach_its_release(merge_lab, release, kernelwheel, tmp_path):
    def codes(status):
        return [error["code"] for error in errors(release("--index=index", status=status))]

    kernelwheel("merge", *merge_lab.matrix(tmp_path / "cells", pythons=["3.12"]), "-w", "in")
    test = ["test", "in", "--env", merge_lab.environment("3.12", TORCHES[0]), "--only=*torch2.11*"]
    kernelwheel(*test, "--test-command=false", status=1)
    assert codes(1) == ["test-failed"]
    (kept,) = tmp_path.glob("in/*.tests.json")
    failed = kept.read_text()
    kept.write_text(failed[:40])
    assert f"{kept.name} cannot be read" in release("--index=index", status=1).stderr
    kept.write_text(json.dumps(json.loads(failed) | {"wheel_sha256": "another wheel's"}))
    assert codes(0) == []
    kernelwheel(*test, "--test-command=true")
    release("--index=index")
    (released,) = json.loads((tmp_path / "index/kernelwheel-index.json").read_text())["wheels"]
    assert [(run["ok"], run["command"]) for run in released["tests"]] == [(True, True)]


def test_a_merged_wheel_that_does_not_import_is_not_published(merge_lab, release, tmp_path):
    code = b"import os; assert not [x for x in os.listdir(__path__[0]) if x.startswith('.')]"
    merge_lab.matrix(tmp_path / "in", pythons=["3.12"], files={"demo/__init__.py": code})
    result = release("--merge", "--index=index", status=1)
    assert {error["code"] for error in errors(result)} == {"merged-import-failed"}
    assert not list(tmp_path.glob("index/*"))


def test_over_a_limit_it_says_what_would_fit_and_can_split(merge_lab, release, tmp_path):
    merge_lab.matrix(tmp_path / "in", pythons=["3.12"])
    (error,) = errors(release("--merge", "--pypi=pypi", "--pypi-limit=200KB", status=1))
    assert "--split-gpus` would leave sm8x about" in error["hint"]
    report = json.loads(release("--merge", "--split-gpus", "--index=index").stdout)
    assert sorted(one["variant"] for one in report["wheels"]) == ["cu130.sm8x", "cu130.sm9x"]


@pytest.mark.parametrize(("driver", "gpu", "minor"), [("13.0", "9.0", 1), ("13.0", "8.6", 0)])
def test_uv_chooses_a_variant_by_gpu(merge_lab, release, tmp_path, monkeypatch, driver, gpu, minor):
    inputs = [merge_lab.kernels("first", *gencode("sm_80", "sm_90"))]
    merge_lab.matrix(tmp_path / "in", *inputs, pythons=["3.12"])
    assert (
        errors(release("--wheel-variants", "--index=index", status=1))[0]["code"]
        == "variant-by-torch"
    )
    release("--merge", "--split-gpus", "--wheel-variants", "--index=index")
    monkeypatch.setenv("NV_VARIANT_PROVIDER_FORCE_CUDA_DRIVER_VERSION", driver)
    monkeypatch.setenv("NV_VARIANT_PROVIDER_FORCE_SM_ARCH", gpu)
    python, torches = make_venv(tmp_path / "env"), merge_lab.torch_index(tmp_path / "torches")
    with serve(tmp_path / "index") as (url, asked):
        install = f"uv pip install --preview-features wheel-variants --python {python}"
        run_installer(f"{install} demo --index {url}/variants/", torches)
    assert [path for path in asked if path.endswith(".whl")][-1].endswith(
        f"-cu130.sm{8 + minor}x.whl"
    )
    assert who(python) == "(12, 12)"


@pytest.mark.parametrize("installer", INSTALLERS)
def test_one_index_for_a_toolkit_chooses_by_the_pin(merge_lab, release, tmp_path, installer):
    merge_lab.matrix(tmp_path / "in", pythons=["3.12"])
    assert (
        errors(release("--toolkit-index", "--index=index", status=1))[0]["code"]
        == "toolkit-index-unpinned"
    )
    for torch in TORCHES[:2]:
        merge_lab.wheel(tmp_path / "in", "3.12", torch, needs=[f"torch=={torch[:4]}.*"])
    release("--toolkit-index", "--index=index")
    python, torches = make_venv(tmp_path / "env"), merge_lab.torch_index(tmp_path / "torches")
    with serve(tmp_path / "index") as (url, _):
        run_installer(
            f"{installer.format(python)} demo torch==2.11.0 --extra-index-url {url}/cu130/", torches
        )
    assert who(python) == "(12, 11)"


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_yanked_release_is_passed_over(kernelwheel, tmp_path, installer):
    for version in ["1.0", "1.1"]:
        kernelwheel("release", wheel(tmp_path / version, version).parent, "--index=index")
    kernelwheel("index", "index", "--yank=1.1", '--reason=<b> & "c"')
    page = tmp_path / "index/default/demo/index.html"
    assert [link.get("data-yanked") for link in links(page)] == [None, '<b> & "c"']
    python = make_venv(tmp_path / "env")
    run_installer(f"{installer.format(python)} demo", (tmp_path / "index/default").as_uri())
    assert evaluate(python, "demo", "demo.WHO").startswith("1.0 ")
    assert "demo-1.0-" in kernelwheel("select", "index", "--env", python).stdout
    kernelwheel("index", "index", "--unyank=demo==1.1")
    assert "yanked" not in page.read_text()
    assert "it has 1.0, 1.1" in kernelwheel("index", "index", "--yank=2", status=1).stderr


def test_old_nightlies_go_and_dead_links_are_told(kernelwheel, tmp_path):
    for version in ["1.0+a", "1.1.dev9+b", "1.1.dev10+a", "1.1.dev11+a"]:
        folder = wheel(tmp_path / version, version).parent
        kernelwheel("release", folder, "--index=index", "--keep-nightlies=2")
    kept = ["1.0+a", "1.1.dev10+a", "1.1.dev11+a"]
    assert sorted(name.split("-")[1] for name in listed(tmp_path / "index")) == kept
    assert not (tmp_path / "index/b").exists()
    next(tmp_path.glob("index/a/demo/demo-1.0+*.whl")).unlink()
    assert "files that are gone: a/demo/demo-1.0+a" in kernelwheel("index", "index").stderr


def test_a_host_is_asked_for_its_files(kernelwheel, tmp_path):
    with serve(tmp_path / "assets") as (url, _):
        folder = wheel(tmp_path / "in", "1.0").parent
        kernelwheel("release", folder, "--index=index", "--assets=assets", "--base-url", url)
        assert kernelwheel("index", "index", "--ask-hosts").stderr == ""
        next(tmp_path.glob("assets/*.whl")).unlink()
        assert "its host answers 404" in kernelwheel("index", "index", "--ask-hosts").stderr
