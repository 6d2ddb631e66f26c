"""What the tests of `check` share: small libraries, and reports that are easy to ask."""

import json
import subprocess
import sys

import pytest
from check_judges import pack_wheel

ABI = f"cp3{sys.version_info.minor}"
SUFFIX = f".cpython-3{sys.version_info.minor}-x86_64-linux-gnu.so"
TAG = f"{ABI}-{ABI}-linux_x86_64"


def library(path, source="int f(void) { return 1; }", *flags, compiler="gcc", language="c"):
    """Compiles a shared library whose soname is its file name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [compiler, "-shared", "-fPIC", "-x", language, "-", "-x", "none", "-o", path]
    command += [f"-Wl,-soname,{path.name},--no-as-needed", *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return path


class Report(dict):
    def found(self, code, severity=None):
        """The one finding of that code."""
        (finding,) = [finding for finding in self["findings"] if finding["code"] == code]
        assert severity in (None, finding["severity"]), finding
        return finding

    def codes(self, *severities):
        wanted = severities or ("error", "warning")
        return {finding["code"] for finding in self["findings"] if finding["severity"] in wanted}

    def gpu(self, name):
        (row,) = [row for row in self["gpus"] if name in [row["arch"], *row["names"]]]
        return row

    def support(self, *names):
        return [self.gpu(name)["support"] for name in names]


@pytest.fixture(name="check")
def check_fixture(kernelwheel, tmp_path):
    """Checks a wheel, or packs these members first. The exit code must agree with the report."""

    def run(wheel, *arguments, **packing):
        if isinstance(wheel, dict):
            wheel = pack_wheel(tmp_path / "wheels", wheel, **packing)
        result = kernelwheel("check", "--json", wheel, *arguments, status=None)
        assert result.stdout, result.stderr
        document = json.loads(result.stdout)
        (report,) = map(Report, document["wheels"])
        assert document["schema"] == 1
        assert result.returncode == (0 if report["ok"] else 1)
        failing = ["error", "warning"] if "--strict" in arguments else ["error"]
        assert report["ok"] == (not report.codes(*failing))
        return report

    return run
