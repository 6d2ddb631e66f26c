"""The workflow of `init --github`, played job by job in folders of their own.

Its scripts run as they are. Copies stand in for the actions that check out, upload and download.
"""

import fnmatch
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from dev_cache import conda_prefix
from release_lab import evaluate, run_installer
from tiny_project import CPU, KERNEL, make_project, make_venv

SKIPPED = "runner.environment == 'github-hosted'"


@pytest.fixture
def workflow(kernelwheel, project):
    files = {
        f"csrc/k{n}.cu": KERNEL.replace("fill", f"fill{n}").replace("launch", f"launch{n}")
        for n in range(2)
    }
    config = 'python = ["3.11", "3.12"]\ntoolkit = "cu130"\ngpu-arch = "9.0"\ntest-command = "true"'
    make_project(project, config, files=files)
    kernelwheel("init", project, "--github")
    return project / ".github/workflows/wheels.yml"


class Player:
    def __init__(self, folder, project, variables):
        self.folder, self.project = folder, project
        self.known = {f"vars.{name}": value for name, value in variables.items()}
        self.known |= {"github.run_id": 1, "github.run_attempt": 1}
        self.artifacts = folder / "artifacts"
        self.artifacts.mkdir(parents=True)

    def fill(self, text, known):
        def value(match):
            options = [word.strip() for word in match[1].split("||")]
            return str(known.get(options[0]) or options[-1].strip("'"))

        return re.sub(r"\$\{\{(.*?)\}\}", value, str(text))

    def play(self, workflow):
        for name, job in workflow["jobs"].items():
            matrix = job.get("strategy", {}).get("matrix")
            source = matrix and self.known[re.search(r"fromJSON\((.*)\)", matrix)[1]]
            for place, entry in enumerate(json.loads(source)["include"] if matrix else [{}]):
                self.run_job(name, job, entry, workflow["env"], self.folder / f"{name}-{place}")

    def run_job(self, name, job, entry, shared, home):
        work, temp, output = home / "work", home / "temp", home / "output"
        temp.mkdir(parents=True)
        output.touch()
        known = {**self.known, "runner.temp": temp}
        known |= {f"matrix.{key}": value for key, value in entry.items()}
        for step in job["steps"]:
            given = {key: self.fill(text, known) for key, text in step.get("with", {}).items()}
            if "uses" in step:
                self.act(step["uses"].split("@")[0], given, work)
            elif step.get("if") != SKIPPED:
                named = shared | job.get("env", {}) | step.get("env", {})
                env = {**os.environ, **{key: self.fill(text, known) for key, text in named.items()}}
                env |= {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": output, "RUNNER_ENVIRONMENT": "test"}
                env |= {"UV_TOOL_DIR": home / "tools", "UV_TOOL_BIN_DIR": home / "bin"}
                env |= {
                    "KERNELWHEEL_CACHE_DIR": home / "cache",
                    "PATH": f"{home}/bin:{env['PATH']}",
                }
                subprocess.run(["bash", "-e", "-c", step["run"]], cwd=work, env=env, check=True)
        for line in output.read_text().splitlines():
            key, value = line.split("=", 1)
            assert key in job["outputs"]
            self.known[f"needs.{name}.outputs.{key}"] = value

    def act(self, action, given, work):
        path = work / given.get("path", "")
        if action == "actions/checkout":
            shutil.copytree(self.project, work)
        elif action == "actions/upload-artifact":
            # What lies after the first wildcard keeps its folders.
            root, glob = re.fullmatch(r"([^*]*)/(.*)", f"{path}{'/*' * path.is_dir()}").groups()
            files = [file.relative_to(root) for file in Path(root).glob(glob)]
            (to := self.artifacts / given["name"]).mkdir()
            subprocess.run(["cp", "-r", "--parents", *files, to], cwd=root, check=True)
        elif action == "actions/download-artifact":
            for name in fnmatch.filter(os.listdir(self.artifacts), given["pattern"]):
                shutil.copytree(self.artifacts / name, path, dirs_exist_ok=True)
        elif action == "actions/cache/save":
            assert list(path.iterdir())


def test_it_passes_actionlint_and_replaces_no_other(workflow, kernelwheel, project):
    actionlint = conda_prefix("actionlint", ["actionlint"]) / "bin/actionlint"
    assert shutil.which("shellcheck"), "actionlint would leave the scripts unchecked"
    subprocess.run([actionlint, workflow], check=True)
    workflow.write_text("mine")
    assert "is there already" in kernelwheel("init", project, "--github", status=1).stderr
    assert workflow.read_text() == "mine"


def test_it_ends_in_one_wheel_that_installs(workflow, project, own_wheel, tmp_path):
    variables = {"KERNELWHEEL_SOURCE": own_wheel.replace(CPU, "{cpu}"), "KERNELWHEEL_SPREAD": 2}
    player = Player(tmp_path / "runners", project, variables | {"KERNELWHEEL_PROVIDE": "auto"})
    player.play(yaml.safe_load(workflow.read_text()))

    records = [
        json.loads(path.read_text())
        for path in player.artifacts.glob("wheels-*/*/build-record.json")
    ]
    steps = [
        step["name"] for record in records for unit in record["compiles"] for step in unit["steps"]
    ]
    assert (len(records), [name for name in steps if "cicc" in name or "ptxas" in name]) == (2, [])
    index = player.artifacts / "index"
    assert len(list(index.rglob("*.whl"))) == 1
    (released,) = json.loads((index / "kernelwheel-index.json").read_text())["wheels"]
    assert sorted(run["cell"][:5] for run in released["tests"] if run["command"]) == [
        "cp311",
        "cp312",
    ]
    for version in ["3.11", "3.12"]:
        python = make_venv(tmp_path / version, version)
        run_installer(f"uv pip install --python {python} tiny", (index / "cu130").as_uri())
        assert evaluate(python, "tiny._C", "tiny._C.answer()") == "42"
