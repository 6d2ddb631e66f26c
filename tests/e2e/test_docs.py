"""The manual's commands, links and chart."""

import os
import re
import shutil
import subprocess
import sys

from conftest import BINARY, ROOT


def test_the_tutorial_runs_as_written(tmp_path):
    shutil.copytree(ROOT / "examples/saxpy", tmp_path / "checkout/examples/saxpy")
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.M | re.S)
    variables = {
        **os.environ,
        "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
        "KERNELWHEEL_CACHE_DIR": str(tmp_path / "cache"),
    }
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", "".join(blocks)],
        cwd=tmp_path / "checkout",
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout
    for promised in [
        "1 of 2",
        "saxpy.cu: the source changed",
        "not for a T4",
        "[12.0, 24.0, 36.0]",
    ]:
        assert promised in result.stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
    links = [
        (page, page.parent / (file or page.name), anchor)
        for page in pages
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text())
    ]
    assert len(links) > 50
    assert not [
        (page.name, target.name, anchor)
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_the_chart_shows_the_table():
    drawn = subprocess.check_output([sys.executable, ROOT / "bench/chart.py"], text=True)
    current = drawn == (ROOT / "docs/sharing.svg").read_text()
    assert current, "run python bench/chart.py > docs/sharing.svg"
