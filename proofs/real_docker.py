"""Runs the container tests in docker, with a daemon of their own. It needs root.

Further arguments are pytest's.
"""

import os
import subprocess
import sys


def main() -> int:
    if not os.path.exists("/usr/sbin/dockerd"):
        install = ["apt-get", "-o", "DPkg::Lock::Timeout=600", "install", "-y", "-qq"]
        variables = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(
            [*install, "--no-install-recommends", "docker.io"], env=variables, check=True
        )
    command = ["pytest", "-q", "tests/e2e/test_container.py", *sys.argv[1:]]
    return subprocess.run(
        command, env={**os.environ, "KERNELWHEEL_TEST_ENGINE": "docker"}
    ).returncode


if __name__ == "__main__":
    sys.exit(main())
