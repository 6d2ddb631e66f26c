"""A team's cache in S3, behind HTTPS and in Redis with TLS. rclone and Redis serve on loopback."""

import contextlib
import http.server
import socket
import ssl
import subprocess
import threading

import pytest
from cc_lab import Cell, run, wait_until
from dev_cache import conda_prefix

SECRET = "v3ry/s3cret+value"
FILES = {"a.cpp": "int value() { return 1; }\n"}
# Nothing of the machine's own may lead a test elsewhere.
NO_AWS = {
    f"AWS_{name}": ""
    for name in [
        "ACCESS_KEY_ID",
        "SECRET_ACCESS_KEY",
        "SESSION_TOKEN",
        "ENDPOINT_URL_S3",
        "CA_BUNDLE",
    ]
}


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    run(
        [
            *request.split(),
            "-addext",
            "subjectAltName=DNS:localhost",
            "-keyout",
            "key",
            "-out",
            "cert",
        ],
        folder,
    )
    return folder / "cert", folder / "key"


@contextlib.contextmanager
def started(*command):
    """Yields the port that it put for PORT."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([str(word).replace("PORT", str(port)) for word in command]) as server:
        try:
            wait_until(answers)
            yield port
        finally:
            server.kill()


def rclone(kind, folder, tls, *flags):
    (folder / "bucket").mkdir(parents=True)
    program = conda_prefix("rclone", ["rclone"]) / "bin/rclone"
    return started(
        program,
        "serve",
        kind,
        folder,
        "--config=",
        "--addr=127.0.0.1:PORT",
        "--cert",
        tls[0],
        "--key",
        tls[1],
        *flags,
    )


@pytest.fixture
def compile_on(tmp_path, tls):
    def run(machine, address, **env):
        cell = Cell(tmp_path / machine, "cell", FILES, cache=tmp_path / f"cache-{machine}")
        env = {**NO_AWS, "KERNELWHEEL_CACHE_TEAM": address, "SSL_CERT_FILE": tls[0], **env}
        (outcome,) = cell.run("g++", "-c", "a.cpp", env=env)
        said = cell.last.stderr
        assert SECRET not in said
        return outcome, said

    return run


def test_s3(compile_on, tmp_path, tls):
    with rclone("s3", tmp_path / "s3", tls, f"--auth-key=KEY,{SECRET}") as port:
        env = {
            "AWS_ENDPOINT_URL": f"https://localhost:{port}/",
            "AWS_ACCESS_KEY_ID": "KEY",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }
        assert compile_on("a", "s3://bucket/my team", **env) == ("compiled", "")
        assert compile_on("b", "s3://bucket/my team/", **env) == ("shared", "")
        assert (
            "SignatureDoesNotMatch"
            in compile_on("c", "s3://bucket", **env | {"AWS_SECRET_ACCESS_KEY": "x"})[1]
        )
        env["AWS_ENDPOINT_URL"] = f"https://127.0.0.1:{port}"
        assert "certificate is not trusted" in compile_on("e", "s3://bucket", **env)[1]


def test_webdav_with_a_password(compile_on, tmp_path, tls):
    with rclone("webdav", tmp_path / "dav", tls, "--user=me", f"--pass={SECRET}") as port:
        address, env = (
            f"https://me:x@localhost:{port}/bucket",
            {"KERNELWHEEL_CACHE_TEAM_PASSWORD": SECRET},
        )
        assert [compile_on(name, address, **env) for name in "ab"] == [
            ("compiled", ""),
            ("shared", ""),
        ]
        assert "it answers 401" in compile_on("c", address)[1]


def test_redis_with_tls(compile_on, tls):
    flags = "--bind 127.0.0.1 --port 0 --tls-port PORT --tls-auth-clients no"
    flags += f" --tls-cert-file {tls[0]} --tls-key-file {tls[1]}"
    with started("redis-server", *flags.split(), "--save", "", "--requirepass", SECRET) as port:
        env = {"KERNELWHEEL_CACHE_TEAM_PASSWORD": SECRET}
        assert [compile_on(name, f"rediss://localhost:{port}", **env) for name in "ab"] == [
            ("compiled", ""),
            ("shared", ""),
        ]
        assert (
            "certificate is not trusted" in compile_on("c", f"rediss://127.0.0.1:{port}", **env)[1]
        )


@pytest.fixture
def server(tls):
    """It closes each connection, and hides missing keys as AWS does from those who may not list."""
    stored, seen, release = {}, [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body=b""):
            seen.append((self.command, self.headers["Authorization"]))
            if "/hang/" in self.path:
                release.wait()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(
                *(
                    (200, stored[self.path])
                    if self.path in stored
                    else (403, b"<Code>AccessDenied</Code>")
                )
            )

        def do_PUT(self):
            stored[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(201)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*tls)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.socket = context.wrap_socket(made.socket, server_side=True)
        threading.Thread(target=made.serve_forever, args=[0.02], daemon=True).start()
        yield f"https://localhost:{made.server_port}", seen
        release.set()
        made.shutdown()


def test_a_token_writes_and_a_pull_request_only_reads(compile_on, server):
    url, seen = server
    assert compile_on("a", "s3://bucket", AWS_ENDPOINT_URL=url) == ("compiled", "")
    assert set(seen) == {("GET", None)}
    assert compile_on("b", f"{url}/bucket", KERNELWHEEL_CACHE_TEAM_TOKEN=f"{SECRET}\n") == (
        "compiled",
        "",
    )
    assert ("PUT", f"Bearer {SECRET}") in seen
    assert compile_on("c", "s3://bucket", AWS_ENDPOINT_URL=url) == ("shared", "")


def test_a_server_that_hangs_costs_only_the_deadline(compile_on, server):
    outcome, said = compile_on("a", f"{server[0]}/hang", KERNELWHEEL_CACHE_TEAM_TIMEOUT="0.5s")
    assert (outcome, "did not answer within" in said) == ("compiled", True)
