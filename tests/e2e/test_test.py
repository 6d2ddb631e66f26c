"""`kernelwheel test`, and what `release` makes of it. nvidia-smi is a script."""

import json
import os
import shutil

from tiny_project import KERNEL, cells_of, make_project, make_venv, statuses, write

CONFIG = """
toolkit = "cuda-13.0"
gpu-arch = "9.0"
defer-tests = "all"
test-command = "sh {project}/test.sh"
"""
FILES = {
    "csrc/kernel.cu": KERNEL,
    "tiny/__init__.py": "import subprocess\nsubprocess.run(['nvidia-smi'], check=True)\n",
    "test.sh": "exit ${FAIL:-0}",
}
H100 = "NVIDIA H100, 9.0, 580.65.06"


def test_wheels_are_tested_elsewhere_and_released_on_that(build, project, tmp_path, kernelwheel):
    make_project(project, CONFIG, files=FILES)
    build()
    far = tmp_path / "far"
    shutil.copytree(tmp_path / "wheelhouse", far / "wheels")
    write(far, {"kernelwheel.toml": CONFIG, "test.sh": FILES["test.sh"]})
    shutil.rmtree(project)

    def test(gpu, *flags, status=0, **env):
        write(far, {"bin/nvidia-smi": f"#!/bin/sh\necho '{gpu}'\n"})
        (far / "bin/nvidia-smi").chmod(0o755)
        env |= {"PATH": f"{far}/bin:{os.environ['PATH']}", "KERNELWHEEL_CACHE_DIR": far / "cache"}
        return kernelwheel("test", "wheels", "--json", *flags, cwd=far, env=env, status=status)

    def release(*flags, status=0):
        return kernelwheel("release", far / "wheels", *flags, status=status)

    assert "warning[wheel-untested]" in release().stderr
    assert "error[wheel-untested]" in release("--require-tests", status=1).stderr
    (skipped,) = cells_of(test("Tesla T4, 7.5, 580.65.06", status=1))
    assert "no code for this machine's Tesla T4" in skipped["error"]["message"]
    assert statuses(test(H100, "--env", make_venv(far / "other", "3.13"), status=1)) == ["skipped"]

    assert statuses(test(H100, FAIL=3, status=1)) == ["failed"]
    assert "had a test-command" in test(H100, "--test-command", "").stderr
    assert "[test-failed]" in release(status=1).stderr
    assert statuses(test(H100, "--env", make_venv(far / "env"))) == ["passed"]
    assert (
        "1 cell passed on NVIDIA H100 (sm_90)" in release("--require-tests", "--index=site").stdout
    )
    (wheel,) = json.loads((tmp_path / "site/kernelwheel-index.json").read_text())["wheels"]
    (run,) = wheel["tests"]
    assert (run["ok"], run["driver"], run["command"]) == (True, "580.65.06", True)

    next(far.glob("wheels/*/*.whl")).write_bytes(b"")
    assert "missing or altered" in test(H100, status=1).stderr


def test_a_pass_without_a_gpu_does_not_meet_the_demand(build, project, kernelwheel):
    make_project(project, "toolkit = 'cuda-13.0'\ncheck.compiles-at-run-time = true")
    build()
    assert "no GPU for CUDA 13.0" in kernelwheel("test", "wheelhouse").stderr
    assert "on a GPU" in kernelwheel("release", "wheelhouse", "--require-tests", status=1).stderr
    assert (
        "--project"
        in kernelwheel("test", "wheelhouse", "--test-command={project}", status=2).stderr
    )
    assert "no cell to test" in kernelwheel("test", project, status=1).stderr
