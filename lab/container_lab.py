"""A small builder image made from Debian's packages, and container engines private to one test."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from dev_cache import dev_cache, install

IMAGE = "localhost/builder:test"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

BOOTSTRAP = """
set -e
export PATH=$3
[ "$2" = "$(dpkg --print-architecture)" ] || foreign=--foreign
debootstrap $foreign --variant=minbase --arch="$2" --include="$5" "$4" \
  "$1/tree" >/dev/null
cd "$1/tree"
if [ -n "$foreign" ]; then
  # Its programs cannot run here, so the packages are only unpacked.
  for deb in var/cache/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink
  done
  ln -s gcc usr/bin/cc && ln -s g++ usr/bin/c++
  rm -rf proc && mkdir proc
fi
rm -rf var/cache/apt/archives/*.deb var/lib/apt/lists/*_* usr/share/doc/* usr/share/locale/*
rm -f usr/lib/gcc/*/*/lto1 usr/bin/*lto-dump* usr/lib/gcc/*/*/lib*san.a
tar -cf ../root.tar .
cd .. && rm -rf tree
"""


def root_archive(arch: str = "", release: str = "bookworm", packages: Sequence[str] = ()) -> Path:
    """A Debian with GCC, git, Python and `packages`. `arch` is as Debian names it."""
    arch = arch or subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    folder = dev_cache() / "-".join(["debian", release, arch, *packages])
    included = ",".join(["g++", "git", "python3-dev", *packages])
    arguments: list[str | Path] = [folder, arch, SYSTEM_PATH, release, included]
    install(f"Debian {release} for {arch}", folder, "sh", "-c", BOOTSTRAP, "sh", *arguments)
    return folder / "root.tar"


@dataclass
class Engine:
    """`variables` lead a client, and so kernelwheel, to this engine and to no other."""

    name: str
    variables: dict[str, str]
    # Whom the client runs as; this process's user by default.
    user: int | None = None

    def __call__(self, *arguments: str | Path, stdin: IO[bytes] | None = None) -> str:
        result = subprocess.run(
            [f"/usr/bin/{self.name}", *arguments],
            env={**os.environ, **self.variables},
            stdin=stdin,
            capture_output=True,
            text=True,
            cwd="/",
            user=self.user,
            group=self.user,
        )
        if result.returncode != 0:
            raise RuntimeError(f"{self.name} {arguments} failed: {result.stderr}")
        return result.stdout

    def builders(self) -> dict[str, str]:
        """The ids of the dependency images, by tag."""
        rows = self("images", "--format={{.Repository}}:{{.Tag}} {{.ID}}").splitlines()
        return {tag: id for tag, id in map(str.split, rows) if "kernelwheel-builder" in tag}


def storage_folder(name: str) -> Path:
    """In memory where there is room, as unpacking and removing an image is most of a test's time.

    The path is short, since sockets lie below it.
    """
    usable = not os.statvfs("/dev/shm").f_flag & (os.ST_NOEXEC | os.ST_NODEV)
    in_memory = usable and shutil.disk_usage("/dev/shm").free > 8e9
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir="/dev/shm" if in_memory else "/var/tmp"))


def search_path(folder: Path, name: str) -> str:
    """This process's PATH, with Debian's build of the engine first and its programs last."""
    (folder / "bin").mkdir()
    (folder / "bin" / name).symlink_to(f"/usr/bin/{name}")
    return f"{folder}/bin:{os.environ['PATH']}:{SYSTEM_PATH}"


@contextlib.contextmanager
def private_podman(user: int | None = None, arch: str = "") -> Iterator[Engine]:
    """With a `user` it is rootless, and its containers have no user but root."""
    folder = storage_folder("podman")
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{folder}/images"\nrunroot = "{folder}/run"\n'
        f'rootless_storage_path = "{folder}/images"\n'
        '[storage.options.overlay]\nignore_chown_errors = "true"\n'
    )
    (folder / "containers.conf").write_text(
        f'[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
        f'tmp_dir = "{folder}/tmp"\nlock_type = "file"\nimage_copy_tmp_dir = "{folder}"\n'
    )
    variables = {
        "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
        "CONTAINERS_CONF": f"{folder}/containers.conf",
        "DOCKER_HOST": f"unix://{folder}/none",
        "PATH": search_path(folder, "podman"),
    }
    if user is not None:
        os.chown(folder, user, user)
        variables |= {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    engine = Engine("podman", variables, user)
    try:
        with open(root_archive(arch), "rb") as archive:
            engine("import", *([f"--arch={arch}"] if arch else []), "-", IMAGE, stdin=archive)
        yield engine
    finally:
        engine("rm", "--all", "--force", "--time=0")
        if user is not None:
            engine("system", "migrate")  # Ends the process that holds the user's namespace.
        subprocess.run(["umount", folder / "images/overlay"], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def private_docker() -> Iterator[Engine]:
    """Needs root, and Debian's docker.io."""
    folder = storage_folder("docker")
    socket = f"unix://{folder}/socket"
    variables = {
        "DOCKER_HOST": socket,
        "DOCKER_CONFIG": f"{folder}/client",
        "PATH": search_path(folder, "docker"),
    }
    engine = Engine("docker", variables)
    (folder / "daemon.json").write_text(f'{{"deprecated-key-path": "{folder}/key.json"}}')
    command = ["/usr/sbin/dockerd", f"--host={socket}", f"--config-file={folder}/daemon.json"]
    command += [f"--data-root={folder}/data", f"--exec-root={folder}/run"]
    command += [f"--pidfile={folder}/pid", "--bridge=none", "--iptables=false"]
    command += ["--ip-forward=false", "--ip-masq=false"]
    with open(folder / "log", "w") as log:
        daemon = subprocess.Popen(command, env={"PATH": SYSTEM_PATH}, stdout=log, stderr=log)
    try:
        while "API listen on" not in (said := (folder / "log").read_text()):
            if daemon.poll() is not None:
                raise RuntimeError(f"dockerd did not start:\n{said}")
            time.sleep(0.2)
        engine("import", root_archive(), IMAGE)
        yield engine
    finally:
        daemon.terminate()
        daemon.wait()
        subprocess.run(["umount", folder / "run/netns/default"], capture_output=True)
        shutil.rmtree(folder, ignore_errors=True)


def toolkit_mount() -> str:
    """This machine's CUDA toolkit, where an image would have its own."""
    said = subprocess.run(
        ["nvcc", "--dryrun", "-x", "cu", "-E", "/dev/null"], capture_output=True, text=True
    ).stderr
    here = said.split("#$ _HERE_=")[1].splitlines()[0]
    return f"{Path(here).resolve().parent}:/usr/local/cuda"


def python_mounts(version: str) -> list[str]:
    """One of this machine's Pythons, where a manylinux image has its own."""
    ask = [f"python{version}", "-c", "import sys; print(sys.base_prefix)"]
    prefix = subprocess.check_output(ask, text=True).strip()
    # It looks for its library where it was installed.
    return [prefix, f"{prefix}:/opt/python/{version}"]
