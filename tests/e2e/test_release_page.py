"""The index's page, in Chromium."""

import json
import shlex

import pytest
from release_lab import (  # noqa: F401
    digest,
    evaluate,
    kernels_fixture,
    matrix,
    run_installer,
    serve,
    wheel,
)
from selenium import webdriver
from selenium.webdriver.support.select import Select
from tiny_project import CPU, make_venv

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!-- {{data}} &amp; "


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    for flag in ["headless", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as driver:
        yield driver


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url, width=1280):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.get(url)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return [" ".join(element.text.split()) for element in self.all(selector)]

    def pick(self, **choices):
        for name, value in choices.items():
            select = Select(self.all(f"#{name}")[0])
            (select.select_by_value if name == "gpu" else select.select_by_visible_text)(value)
        return self.texts("#answer")[0]


@pytest.fixture
def page(chromium):
    yield Page(chromium)
    # Errors of the script, and anything that the page's own policy had to block.
    assert chromium.get_log("browser") == []


def add_record(path, cell, variant, started, steps):
    """As `build` writes it; test_release.py releases real ones."""
    record = {
        "schema": 1,
        "cell": {"name": cell, "variant": variant, "toolkit": "cuda-13.0", "torch": None}
        | {"gpu_arch": [], "gpu_arch_is_default": True},
        "wheel": {"file": path.name, "sha256": digest(path), "size": 1, "platform": ""},
        **{"inputs": {}, "tools": {}, "packages": {}, "warnings": [], "compiles": []},
        "started": started,
        "tests": [
            {
                "cell": cell,
                "ok": True,
                "time": 1,
                "gpus": [MARKUP],
                "driver": "580",
                "command": True,
            }
        ],
        "steps": [{"name": name, "seconds": seconds} for name, seconds in steps.items()],
    }
    (path.parent / "build-record.json").write_text(json.dumps(record))


def test_a_visitor_gets_the_command_that_select_gives(kernelwheel, kernels, page, tmp_path):
    matrix(tmp_path / "old", "0.9", ["cu129torch2.10"])
    matrix(tmp_path / "dist", labels=["cu129torch2.10"], pythons=["311"])
    matrix(tmp_path / "dist", labels=["cu130torch2.11"], files=kernels("sm_80"))
    for folder in ["dist", "old"]:
        kernelwheel("release", folder, "--index", "my site (1)")
    env = make_venv(tmp_path / "env", "3.11")
    with serve(tmp_path) as (root, asked):
        url = f"{root}/my%20site%20%281%29"
        page.open(f"{url}/")
        assert asked == ["/my site (1)/"]
        assert page.texts("#command") == [
            f"pip install demo==1.0+cu130torch2.11 --extra-index-url {url}/cu130torch2.11/"
        ]
        answer = page.pick(python="3.11", gpu="8.6", installer="uv")
        assert "Runs natively on A10, A40, RTX 3090 (sm_86). It needs driver 580" in answer
        commands = page.texts("#torch-command") + page.texts("#command")
        flags = ["--env", env, "--gpu-arch", "A10", "--installer", "uv", "--url", url]
        selected = kernelwheel("select", "my site (1)", *flags).stdout
        assert selected.replace(f" --python {env}", "").splitlines() == commands
        run_installer(f"{commands[1]} --python {shlex.quote(str(env))}", f"{root}/none/")
        assert evaluate(env, "demo", "demo.WHO").startswith("1.0+cu130torch2.11 cp311")

    assert "no code for H100" in page.pick(gpu="9.0")
    assert page.all("#command") == []
    answer = page.pick(gpu="", python="3.12", torch="2.10", toolkit="CUDA 12.9")
    assert f"No wheel was built for Python 3.12, torch 2.10, CUDA 12.9, {CPU}." in answer
    assert "There is one with Python 3.11." in answer
    answer = page.pick(release="0.9")
    assert "demo==0.9+cu129torch2.10" in answer
    assert "torch==2.10.0 --index-url https://download.pytorch.org/whl/cu129" in answer


@pytest.mark.parametrize("width", [360, 1280])
def test_a_maintainer_sees_the_release(kernelwheel, kernels, page, tmp_path, width):
    for python, started, targets in [
        ("311", 100, ["sm_80"]),
        ("312", 9000, ["sm_90", "compute_90"]),
    ]:
        path = wheel(tmp_path / "dist" / python, "1.0+cu130", python, files=kernels(*targets))
        add_record(path, f"cp{python}", "cu130", started, {"compile": 30, "test": 10})
    wheel(tmp_path / "dist", "1.0+cpu")
    kernelwheel("release", "dist", "--index", "site", "--url", "https://example.org/whl")
    page.open((tmp_path / "site/index.html").as_uri(), width)
    assert page.texts("#command")[0].endswith(" https://example.org/whl/cu130/")
    assert page.texts("#matrix thead th") == ["Variant", "3.11 Python", "3.12 Python"]
    assert page.texts("#matrix td")[0] == "–"  # noqa: RUF001
    assert len(page.all("#matrix td a")) == 3

    def text(element):
        return element.get_attribute("textContent")

    gpus = [text(small) for small in page.all("#coverage thead small")]
    rows = {text(row.find_element("tag name", "th")): row for row in page.all("#coverage tbody tr")}
    cells = rows[f"cu130{CPU}, Python 3.12"].find_elements("tag name", "td")
    support = dict(zip(gpus, map(text, cells), strict=True))
    assert (support["H100"], support["B200"]) == ("native", "JIT")
    assert support["A100"] not in ("native", "JIT")
    assert "sm_90" in page.texts("#sizes .legend")[-1]
    assert page.texts("#timeline .lead")[0].startswith("2 cells in 1m 20s")
    first, second = (bar.rect for bar in page.all("#timeline .track .shade0"))
    whole = page.all("#timeline .track")[0].rect["width"]
    assert first["width"] == pytest.approx(whole * 3 / 8, abs=1)
    assert second["x"] - first["x"] == pytest.approx(whole / 2, abs=1)
    overflow = "const page = document.documentElement; return page.scrollWidth - page.clientWidth"
    assert page.driver.execute_script(overflow) == 0


def test_text_from_wheels_stays_text(kernelwheel, page, tmp_path):
    loose = {
        "demo/<img src=x>.cubin": b"\x7fELF\x02\x01\x01"
        + bytes(9)
        + b"\x02\x00\xbe\x00"
        + bytes(44)
    }
    fields = f'Summary: {MARKUP}end\nRequires-Python: >=3"><img src=x>\n'
    path = wheel(tmp_path / "dist", "1.0+cu130", fields=fields, files=loose)
    add_record(path, MARKUP, "cu130", 1, {MARKUP: 1})
    kernelwheel("release", "dist", "--index", "site")
    page.open((tmp_path / "site/index.html").as_uri())
    assert page.all("#summary")[0].get_attribute("textContent") == MARKUP + "end"
    assert "demo/<img src=x>.cubin" in page.texts("#findings")[0]
    assert page.texts("#timeline")[0].count("<img src=x") == 2
    assert page.texts("#tests p") == [
        f"Passed the project's tests on {MARKUP.strip()} , with driver 580: {MARKUP.strip()}"
    ]
    assert (page.all("img"), page.driver.title) == ([], "demo wheels")
    page.open((tmp_path / "site/cu130/demo/index.html").as_uri())
    assert page.all("img") == []
