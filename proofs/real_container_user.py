"""Builds as an ordinary user: in rootless podman, in docker, and in an emulated aarch64 image.

It needs root, to become that user; `./dev real docker` installs docker. The aarch64 case also needs
Linux 6.7, as it registers qemu in a user namespace of its own and not for the whole machine.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from container_lab import IMAGE, Engine, private_docker, private_podman, root_archive
from dev_cache import dev_cache, install
from sdists import BINARY

NOBODY = 65534
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\n'
    'build-backend = "setuptools.build_meta"\n',
    "setup.py": "from setuptools import Extension, setup\n"
    'setup(name="probe", version="1", ext_modules=[Extension("probe", ["probe.c"])])\n',
    "probe.c": '#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, "probe"};\n'
    "PyMODINIT_FUNC PyInit_probe(void) { return PyModuleDef_Init(&m); }\n",
}
FETCH_QEMU = """
set -e
mkdir -p "$0" && cd "$0" && apt-get download -qq qemu-user-static
dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/qemu-aarch64-static ./usr/lib/binfmt.d
rm ./*.deb
"""


def build_as_nobody(engine: Engine, cpu: str = "x86_64") -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        os.chown(home, NOBODY, NOBODY)
        (home / "project").mkdir()
        for file, text in PROJECT.items():
            (home / "project" / file).write_text(text)
        for program in (str(BINARY), shutil.which("uv") or "uv"):
            shutil.copy(program, home)
        command = ["./kernelwheel", "build", "project", "--json", "--python=3.11", "--toolkit=cpu"]
        command += [f"--container={engine.name}", f"--container-image={IMAGE}", f"--cpu-arch={cpu}"]
        command += ["--cache-dir=cache", "--container-setup=uname -m > /cpu"]
        command.append(f"--test-command=grep {cpu} /cpu")
        variables = {**os.environ, "HOME": name, **engine.variables}
        variables["PATH"] = f"{home}:{variables['PATH'].split(':')[0]}:/usr/bin:/usr/sbin"
        result = subprocess.run(
            command, cwd=home, env=variables, user=NOBODY, group=NOBODY, stdout=subprocess.PIPE
        )
        if result.returncode != 0:
            raise SystemExit(f"the build in {engine.name} failed")
        wheel = Path(json.loads(result.stdout)["cells"][0]["wheel"])
        written = [*home.glob("wheelhouse/**/*"), *home.glob("cache/**/*")]
        if strangers := [path for path in written if path.lstat().st_uid != NOBODY]:
            raise SystemExit(f"these do not belong to the caller: {strangers[:5]}")
        if f"probe.cpython-311-{cpu}-linux-gnu.so" not in zipfile.ZipFile(wheel).namelist():
            raise SystemExit(f"{wheel.name} has no module for {cpu}")
        print(f"{engine.name}: {wheel.name}; all {len(written)} files belong to the caller")


def in_podman() -> None:
    with private_podman(NOBODY) as engine:
        build_as_nobody(engine)


def in_docker() -> None:
    with private_docker() as engine:
        socket = Path(engine.variables["DOCKER_HOST"].removeprefix("unix://"))
        socket.parent.chmod(0o711)
        os.chown(socket, NOBODY, NOBODY)
        build_as_nobody(engine)


def in_own_namespace() -> None:
    root_archive("arm64")
    install(
        "qemu", dev_cache() / "qemu-static", "sh", "-c", FETCH_QEMU, dev_cache() / "qemu-static"
    )
    command = ["unshare", "--user", "sh", "-c", 'read -r _; exec unshare --mount "$@"', "sh"]
    child = subprocess.Popen(
        [*command, sys.executable, __file__, "emulated"], stdin=subprocess.PIPE
    )
    while os.readlink(f"/proc/{child.pid}/ns/user") == os.readlink("/proc/self/ns/user"):
        time.sleep(0.01)
    for ids in ("uid_map", "gid_map"):
        Path(f"/proc/{child.pid}/{ids}").write_text("0 0 65536")
    child.communicate(b"\n")
    if child.returncode != 0:
        raise SystemExit(child.returncode)


def emulated() -> None:
    with tempfile.TemporaryDirectory() as formats:
        subprocess.run(["mount", "-t", "binfmt_misc", "none", formats], check=True)
        try:
            qemu = dev_cache() / "qemu-static/usr"
            rule = (qemu / "lib/binfmt.d/qemu-aarch64.conf").read_text().strip().split(":")
            rule[-2:] = [f"{qemu}/bin/qemu-aarch64-static", "F"]
            Path(formats, "register").write_text(":".join(rule))
            with private_podman(NOBODY, "arm64") as engine:
                build_as_nobody(engine, "aarch64")
        finally:
            subprocess.run(["umount", formats])


def main() -> None:
    cases = {"podman": in_podman, "docker": in_docker, "aarch64": in_own_namespace}
    for name in sys.argv[1:] or cases:
        {**cases, "emulated": emulated}[name]()


if __name__ == "__main__":
    main()
