"""A cache that several machines share, and verifying what a cache gives."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time

import pytest
from cc_lab import Cell, Project, run, toolkit, value_of, wait_until

PASSWORD = "s3cret@/%"
FILES = {
    "a.cpp": '#include "a.h"\n',
    "a.cu": '#include "a.h"\n__global__ void k() {}\n',
    "a.h": "int value() { return 1; }\n",
}


@pytest.fixture
def listener():
    """A port of our own on loopback, on which nothing answers."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound


class Redis:
    def __init__(self, port, folder):
        self.port, self.folder = port, folder
        self.env = {
            "KERNELWHEEL_CACHE_TEAM": f"redis://localhost:{port}/2",
            "KERNELWHEEL_CACHE_TEAM_PASSWORD": PASSWORD,
        }

    def ask(self, *words):
        command = ["redis-cli", "-h", "127.0.0.1", "-p", self.port, "-n", 2, *words]
        return run(command, self.folder, {"REDISCLI_AUTH": PASSWORD}, status=None).stdout.split()


@pytest.fixture
def redis(tmp_path, listener):
    port = listener.getsockname()[1]
    listener.close()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", PASSWORD]
    server = subprocess.Popen(["redis-server", *options], cwd=tmp_path, stdout=subprocess.DEVNULL)
    try:
        client = Redis(port, tmp_path)
        wait_until(lambda: client.ask("PING") == ["PONG"])
        yield client
    finally:
        server.kill()
        server.wait()


@pytest.fixture(params=["folder", "redis"])
def team(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis").env
    (tmp_path / "team").mkdir()
    return {"KERNELWHEEL_CACHE_TEAM": tmp_path / "team"}


def machine(tmp_path, name):
    return Cell(tmp_path, name, FILES, cuda=toolkit(), cache=tmp_path / f"cache-{name}")


def build(cell, env):
    return cell.run("g++", "-c", "a.cpp", env=env)


def test_another_checkout_with_an_empty_cache_compiles_nothing(tmp_path, team):
    first, second = machine(tmp_path, "a"), machine(tmp_path, "b")
    script = "g++ -c a.cpp && nvcc -c a.cu"
    assert first.run("sh", "-c", script, env=team) == ["compiled"] * 2
    assert second.run("sh", "-c", script, env=team) == ["shared"] * 2
    assert (value_of(second.source, "a.o"), second.last.stderr) == (1, "")
    assert second.run("sh", "-c", script) == ["shared"] * 2


def test_a_reader_takes_but_does_not_give(tmp_path, team):
    reader = {**team, "KERNELWHEEL_CACHE_TEAM_READ_ONLY": "1"}
    assert build(machine(tmp_path, "a"), reader) == ["compiled"]
    assert build(machine(tmp_path, "b"), team) == ["compiled"]
    assert build(machine(tmp_path, "c"), reader) == ["shared"]


def test_a_corrupt_entry_is_replaced(tmp_path, redis):
    build(machine(tmp_path, "a"), redis.env)
    keys = redis.ask("KEYS", "kernelwheel:*")
    assert keys
    for key in keys:
        redis.ask("SETRANGE", key, 20, "damage")
    cell = machine(tmp_path, "b")
    assert (build(cell, redis.env), value_of(cell.source, "a.o")) == (["compiled"], 1)
    assert cell.last.stderr.count("warning:") == 1
    assert build(machine(tmp_path, "c"), redis.env) == ["shared"]


def test_a_full_server_fails_no_compile(tmp_path, redis):
    assert redis.ask("CONFIG", "SET", "maxmemory", 1) == ["OK"]
    cell = machine(tmp_path, "a")
    assert build(cell, redis.env) == ["compiled"]
    assert cell.last.stderr.count("warning:") == 1


@pytest.mark.parametrize("fault", ["closed", "silent", "unmounted"])
def test_a_cache_that_is_down_warns_once(tmp_path, listener, fault):
    address = f"redis://:hunter2@127.0.0.1:{listener.getsockname()[1]}"
    if fault == "silent":
        listener.listen()
    project = Project(tmp_path, FILES)
    project.env["KERNELWHEEL_CACHE_TEAM"] = tmp_path / "gone" if fault == "unmounted" else address
    assert (project.cc("g++", "-c", "a.cpp"), project.value()) == ("misses", 1)
    assert project.last.stderr.count("warning:") == 1
    assert "hunter2" not in project.last.stderr
    assert (project.cc("g++", "-O1", "-c", "a.cpp"), project.last.stderr) == ("misses", "")


def test_the_password_is_written_nowhere(tmp_path, redis):
    right = {"KERNELWHEEL_CACHE_TEAM": f"redis://:s3cret%40%2F%25@127.0.0.1:{redis.port}/2"}
    wrong = {**redis.env, "KERNELWHEEL_CACHE_TEAM_PASSWORD": "s3cret-not"}
    assert build(machine(tmp_path, "a"), right) == ["compiled"]
    assert build(machine(tmp_path, "b"), redis.env) == ["shared"]
    cell = machine(tmp_path, "c")
    assert build(cell, wrong) == ["compiled"]
    assert "refuses the password" in cell.last.stderr
    assert "s3cret" not in cell.last.stderr
    run(["grep", "-r", "s3cret", "."], tmp_path, status=1)


@pytest.mark.parametrize("address", ["share", "redis://:s3cret@", "redis://:s3cret@127.0.0.1:x"])
def test_a_wrong_address_is_a_usage_error(tmp_path, address):
    project = Project(tmp_path, FILES)
    env = {"KERNELWHEEL_CACHE_TEAM": address}
    error = project.kernelwheel("cc", "g++", "-c", "a.cpp", env=env, status=2).stderr
    assert "redis://HOST" in error
    assert "s3cret" not in error


def test_verifying_passes_a_right_object_and_catches_a_wrong_one(tmp_path):
    # This assembler reads a variable that no compiler does, so the cache cannot know of it.
    script = f'#!/bin/sh\nexec {shutil.which("as")} --defsym hidden=${{HIDDEN:-1}} "$@"\n'
    project = Project(tmp_path, {**FILES, "tools/as": script})
    verify = {"KERNELWHEEL_CACHE_VERIFY": "1"}
    for command in [["g++", "-Btools", "a.cpp"], ["nvcc", "-Xcompiler=-Btools", "a.cu"]]:
        assert project.cc(*command, "-c") == "misses"
        assert (project.cc(*command, "-c", env=verify), project.last.stderr) == ("hits", "")
        assert project.cc(*command, "-c", env={**verify, "HIDDEN": 2}, status=1) == "failures"
        assert "differs from a fresh compile" in project.last.stderr


def compile_with(kernelwheel, tmp_path, team):
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    (tmp_path / "a.c").write_text("int a;")
    variables = {"KERNELWHEEL_CACHE_TEAM": team, "KERNELWHEEL_CACHE_TEAM_TIMEOUT": "2s"}
    result = kernelwheel("cc", "gcc", "-c", "a.c", env=variables)
    (tmp_path / "a.o").unlink()
    return result.stderr


def test_a_server_that_trickles_is_given_up(kernelwheel, tmp_path, listener):
    def trickle():
        with listener.accept()[0] as peer, contextlib.suppress(OSError):
            peer.sendall(b"$100000\r\n")
            while peer.send(b"x"):
                time.sleep(0.2)

    listener.listen()
    threading.Thread(target=trickle, daemon=True).start()
    team = f"redis://127.0.0.1:{listener.getsockname()[1]}"
    assert "did not answer within 2.0s" in compile_with(kernelwheel, tmp_path, team)


def test_a_folder_that_hangs_is_given_up(kernelwheel, tmp_path):
    (team := tmp_path / "team").mkdir()
    compile_with(kernelwheel, tmp_path, team)
    for entry in list(team.glob("entries/*/*")):
        entry.unlink()
        os.mkfifo(entry)
    assert "did not answer within 2.0s" in compile_with(kernelwheel, tmp_path, team)
