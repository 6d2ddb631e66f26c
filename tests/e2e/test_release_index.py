"""The static index: what installers read in it, and that it survives bad runs."""

import fcntl
import json
import os
import random
import shutil
import subprocess

import pytest
from conftest import BINARY
from release_lab import (
    contents,
    digest,
    errors,
    evaluate,
    links,
    listed,
    matrix,
    run_installer,
    serve,
    wheel,
)
from tiny_project import make_venv, snapshot
from wheel_lab import members

STATE = "kernelwheel-index.json"


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def install(installer, env, url, requirement="demo"):
    start = f"uv pip install --python {env}" if installer == "uv" else f"pip --python {env} install"
    run_installer(f"{start} {requirement}", url)
    return evaluate(env, "demo", "demo.WHO")


def test_pages_carry_hashes_metadata_and_requires_python(kernelwheel, site, tmp_path):
    path = wheel(tmp_path / "dist", "1.0+cu130", fields="Requires-Python: >=3.10,<4\n")
    kernelwheel("release", "dist", "--index", site)
    folder = site / "cu130/demo"
    sidecar = folder / f"{path.name}.metadata"
    assert sidecar.read_bytes() == members(path)["demo-1.0+cu130.dist-info/METADATA"]
    assert 'data-requires-python="&gt;=3.10,&lt;4"' in (folder / "index.html").read_text()
    assert links(site / "cu130/index.html") == [{"href": "demo/"}]
    meta = {"api-version": "1.1"}
    root = json.loads((site / "cu130/index.json").read_text())
    assert root == {"meta": meta, "projects": [{"name": "demo"}]}
    file = {
        "filename": path.name,
        "url": path.name.replace("+", "%2B"),
        "hashes": {"sha256": digest(path)},
        "size": path.stat().st_size,
        "core-metadata": {"sha256": digest(sidecar)},
        "requires-python": ">=3.10,<4",
    }
    page = json.loads((folder / "index.json").read_text())
    assert page == {"meta": meta, "name": "demo", "versions": ["1.0+cu130"], "files": [file]}


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_installers_see_every_release(kernelwheel, site, tmp_path, installer, as_json):
    for version, python in [("1.0", "3.10"), ("1.1", "3.10"), ("2.0", "3.99")]:
        matrix(tmp_path / version, version, fields=f"Requires-Python: >={python}\n")
        kernelwheel("release", version, "--index", site)
    env = make_venv(tmp_path / "env", "3.11")
    with serve(site, as_json) as (url, asked):
        assert install(installer, env, f"{url}/cu129/").startswith("1.1+cu129 cp311")
        assert install(installer, env, f"{url}/cu130/", "demo==1.0").startswith("1.0+cu130 cp311")
    assert ("/cu129/demo/index.json" in asked) == as_json
    assert [path for path in asked if "2.0" in path] == []


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_files_under_a_base_url(kernelwheel, site, tmp_path, installer):
    matrix(tmp_path / "dist")
    (tmp_path / "host").mkdir()
    with serve(tmp_path / "host") as (host, asked), serve(site) as (url, _):
        flags = ["--base-url", host + "/v{version}/", "--assets", "host/v1.0"]
        kernelwheel("release", "dist", "--index", site, *flags)
        assert list(site.rglob("*.whl")) == []
        env = make_venv(tmp_path / "env")
        assert install(installer, env, f"{url}/cu130/").startswith("1.0+cu130 cp312")
    assert {path.rsplit(".", 1)[1] for path in asked} == {"whl", "metadata"}


def test_earlier_wheels_are_neither_read_nor_written(kernelwheel, site, tmp_path):
    old = matrix(tmp_path / "old")
    kernelwheel("release", "old", "--index", site)
    files = {path: facts for path, facts in snapshot(site).items() if path.is_file()}
    assert "0 wheels added" in kernelwheel("release", "old", "--index", site).stdout
    assert {path: snapshot(site)[path] for path in files} == files

    # As in a checkout of the pages alone.
    for path in site.rglob("*.whl*"):
        path.unlink()
    new = wheel(tmp_path / "new", "1.1+cu130")
    kernelwheel("release", "new", "--index", site)
    assert len(links(site / "cu130/demo/index.html")) == 3
    kernelwheel("release", "old", "--index", site)
    assert listed(site) == {path.name for path in [*old, new]}


@pytest.mark.parametrize("flags", [[], ["--base-url", "https://example.org/v2"]])
@pytest.mark.parametrize("version", ["1.0", "1.0.0"])
def test_a_published_name_keeps_its_bytes(kernelwheel, site, tmp_path, version, flags):
    wheel(tmp_path / "old", "1.0+cu130")
    kernelwheel("release", "old", "--index", site)
    before = contents(site)
    matrix(tmp_path / "new", version, ["cu130"], body="Other bytes.")
    flags = ["--index", site, "--pypi", "pypi", "--json", *flags]
    result = kernelwheel("release", "new", *flags, status=1)
    assert [error["code"] for error in errors(result)] == ["name-taken"]
    assert (contents(site), contents(tmp_path / "pypi")) == (before, {})


def test_two_variants_may_not_share_a_url(kernelwheel, site, tmp_path):
    flags = ["--index", site, "--python", "3.12", "--base-url"]
    for cuda, status in [("12.9", 0), ("13.0", 1)]:
        wheel(tmp_path / cuda, "1.0", body=cuda)
        result = kernelwheel(
            "release", cuda, "--cuda", cuda, *flags, "https://a.example", status=status
        )
    assert "another variant's wheel" in result.stderr
    kernelwheel("release", "13.0", "--cuda", "13.0", *flags, "https://a.example/{variant}")
    assert links(site / "cu130/demo/index.html")[0]["href"].startswith(
        "https://a.example/cu130/demo-"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-9], "is damaged"),
        (lambda text: text.replace('"variant":"cu130"', '"variant":"../up"'), "is damaged"),
        (lambda text: text.replace('"size":', '"size":-'), "not a whole number"),
        (lambda text: text.replace('"url":null', '"url":' + "[" * 10**6), "levels deep"),
        (lambda text: text.replace('"schema":1', '"schema":2'), "a later kernelwheel"),
        (lambda text: None, "would be overwritten"),
    ],
)
def test_an_index_that_is_not_understood_is_left_alone(
    kernelwheel, site, tmp_path, change, message
):
    wheel(tmp_path / "old", "1.0+cu130")
    wheel(tmp_path / "new", "1.1+cu130")
    kernelwheel("release", "old", "--index", site)
    text = change((site / STATE).read_text())
    (site / STATE).unlink()
    if text:
        (site / STATE).write_text(text)
    before = contents(site)
    assert message in kernelwheel("release", "new", "--index", site, status=1).stderr
    assert contents(site) == before


def test_a_failed_write_changes_nothing(kernelwheel, site, tmp_path):
    matrix(tmp_path / "old")
    matrix(tmp_path / "new", "1.1")
    kernelwheel("release", "old", "--index", site)
    before = contents(site)
    # Room for the wheels and the installers' pages, but not for the page for people.
    script = 'trap "" XFSZ; ulimit -f 16; exec "$@"'
    command = ["bash", "-c", script, "-", BINARY, "release", "new", "--index", site]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "File too large" in result.stderr) == (1, True)
    assert contents(site) == before


def test_a_killed_run_leaves_a_whole_index_and_a_rerun_finishes(kernelwheel, site, tmp_path):
    labels = [f"cu12{minor}" for minor in range(10)]
    old = {path.name for path in matrix(tmp_path / "old", labels=labels[:5])}
    first = matrix(tmp_path / "new", "1.1", labels)[0]
    kernelwheel("release", "old", "--index", "start")
    shutil.copytree(tmp_path / "start", tmp_path / "finished")
    kernelwheel("release", "new", "--index", "finished")
    # While files are prepared, and while they are moved in.
    signs = [site / f".kernelwheel-staging/{n}" for n in random.Random(1).sample(range(70), 6)]
    signs += [site / "cu120/demo" / first.name, site / "cu125", site / "cu125/index.html"] * 3
    killed = 0
    for sign in signs:
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(tmp_path / "start", site)
        command = [BINARY, "release", "new", "--index", site]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None and not os.path.exists(sign):
                pass
            run.kill()
        killed += run.returncode == -9
        assert listed(site) >= old
        assert (site / "index.html").read_text().endswith("</html>\n")
        kernelwheel("release", "new", "--index", site)
        assert contents(site) == contents(tmp_path / "finished")
    assert killed > 0


def test_runs_at_once_all_land(site, tmp_path):
    versions = [f"1.{minor}" for minor in range(6)]
    names = {path.name for version in versions for path in matrix(tmp_path / version, version)}
    for rival in "ab":
        wheel(tmp_path / rival, "2.0+cu130", body=rival)
    site.mkdir()
    # Holding the lock until all of them wait for it makes them meet.
    lock = os.open(site, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    options = {"cwd": tmp_path, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    runs = [
        subprocess.Popen([BINARY, "release", folder, "--index", site], **options)
        for folder in [*versions, "a", "b"]
    ]
    first_lines = [run.stderr.readline() for run in runs]
    os.close(lock)
    assert all(b"waiting for another run" in line for line in first_lines)
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs] in ([0] * 6 + [0, 1], [0] * 6 + [1, 0])
    (winner,) = (tmp_path / "ab"[runs[-2].returncode]).iterdir()
    assert listed(site) == names | {winner.name}
    assert digest(site / "cu130/demo" / winner.name) == digest(winner)
