"""Starts a server on loopback for as long as it is needed."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

START_SECONDS = 1800


class StartError(RuntimeError):
    pass


@dataclass(frozen=True)
class Server:
    root: str
    process: subprocess.Popen
    log: Path

    @property
    def url(self) -> str:
        return f"{self.root}/v1"


@contextmanager
def running(*command: str, environment: Mapping[str, str] = {}) -> Iterator[Server]:
    """The command must take `--port`, and answer 200 at /health once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            [*command, "--port", str(port)], stdout=log, stderr=log, env={**os.environ, **environment}
        ) as process,
    ):
        try:
            server = Server(f"http://127.0.0.1:{port}", process, Path(log.name))
            _wait_until_healthy(server)
            yield server
        finally:
            process.terminate()


@contextmanager
def formwork(*flags: str, environment: Mapping[str, str] = {}, python: str = sys.executable) -> Iterator[Server]:
    """`formwork serve`, with a ledger of its own."""
    with (
        tempfile.TemporaryDirectory() as data,
        running(python, "-m", "formwork", "serve", "--data-dir", data, *flags, environment=environment) as server,
    ):
        yield server


def _wait_until_healthy(server: Server) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{server.root}/health").is_success:
                return
        time.sleep(0.5)
    raise StartError(f"The server did not start:\n{server.log.read_text()[-4000:]}")
