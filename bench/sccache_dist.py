"""A cluster of sccache-dist on loopback. It needs root, and sccache-dist and bwrap on PATH."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from sharing import launched_by
from usual_loop import offline_loop


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextlib.contextmanager
def running(*command: str | Path, **variables: str) -> Iterator[None]:
    env = {**os.environ, "SCCACHE_NO_DAEMON": "1", **variables}
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


def start_cluster(work: Path, cores: list[str], stack: contextlib.ExitStack) -> Path:
    """A server for each list of cores. Returns the client's config."""
    scheduler, auth = free_address(), f'{{type = "token", token = "{secrets.token_hex()}"}}'
    config = work / "scheduler.toml"
    config.write_text(f'public_addr = "{scheduler}"\nclient_auth = {auth}\nserver_auth = {auth}')
    stack.enter_context(running("sccache-dist", "scheduler", "--config", config))
    time.sleep(1)
    for place, own in enumerate(cores):
        config, bwrap = work / f"{place}.toml", shutil.which("bwrap")
        config.write_text(f"""cache_dir = "{work}/toolchains-{place}"
            public_addr = "{free_address()}"
            scheduler_url = "http://{scheduler}"
            scheduler_auth = {auth}
            builder = {{type = "overlay", build_dir = "{work}/{place}", bwrap_path = "{bwrap}"}}""")
        server = ["taskset", "-c", own, "sccache-dist", "server", "--config", str(config)]
        stack.enter_context(running(*server))
    (work / "client.toml").write_text(
        f'[dist]\nscheduler_url = "http://{scheduler}"\ncache_dir = "{work}/dist"\nauth = {auth}'
    )
    return work / "client.toml"


def send_toolchains(work: Path, count: int, env: dict[str, str]) -> None:
    """A cluster keeps them, so that is not timed."""
    processes = []
    for number in range(count):
        for compiler, suffix in [("nvcc", "cu"), ("c++", "cpp")]:
            (work / f"{number}.{suffix}").write_text(f"int n{number};")
            command = [compiler, "-c", f"{number}.{suffix}", "-o", f"{number}.{suffix}.o"]
            processes.append(subprocess.Popen(command, cwd=work, env=env))
    if {process.wait() for process in processes} != {0}:
        raise SystemExit("sccache-dist does not compile")


def time_sccache_dist(project: Path, work: Path, cores: list[str]) -> float:
    """Seconds for the backend alone. The client, which preprocesses and links, may use any core."""
    source = shutil.copytree(project, work / "source")
    sccache = Path(shutil.which("sccache-dist") or "sccache-dist").with_name("sccache")
    with contextlib.ExitStack() as stack:
        variables = launched_by(sccache, work) | {"TORCH_NO_COMPILER_WRAPPER": "1"}
        variables["SCCACHE_CONF"] = str(start_cluster(work, cores, stack))
        own = {**variables, "PATH": os.environ["PATH"]}
        stack.enter_context(running(sccache, SCCACHE_START_SERVER="1", **own))

        def ask(*words: str) -> str:
            return subprocess.check_output([sccache, *words], env=os.environ | own, text=True)

        for _ in range(30):
            time.sleep(1)
            if f'"num_servers":{len(cores)}' in ask("--dist-status"):
                break
        else:
            raise SystemExit(f"the servers have not come up: {ask('--dist-status')}")
        jobs = len(os.sched_getaffinity(0))
        send_toolchains(work, jobs, os.environ | variables)
        ask("--zero-stats")
        start = time.monotonic()
        offline_loop(source, work, [sys.executable], MAX_JOBS=str(jobs), **variables)
        seconds = time.monotonic() - start
        stats = json.loads(ask("--show-stats", "--stats-format=json"))["stats"]
    sent = sum(stats["dist_compiles"].values())
    print(f"  {sent} steps ran on its servers; {stats['dist_errors']} failed there, and ran here")
    return seconds
