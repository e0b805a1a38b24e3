"""The server as an operator sees it: its log, its end, and why it did not start."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.api.rig import CHAT, events_of

ROOT = Path(__file__).parents[2]


class Running:
    def __init__(self, data_dir, **variables):
        environment = os.environ | {"FORMWORK_PORT": "0", "FORMWORK_DATA_DIR": str(data_dir), **variables}
        command = [sys.executable, "-m", "tests.api.scripted_server"]
        self.process = subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True)

    def __enter__(self):
        root = json.loads(self.process.stderr.readline())["message"].removeprefix("Serving on ").removesuffix("/v1")
        self.http = httpx.AsyncClient(base_url=root, timeout=120, headers={"authorization": "Bearer secret-key"})
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.log = self.process.communicate(timeout=120)[1]

    def request(self, text, **fields):
        return self.http.build_request("POST", CHAT, json={"messages": [{"role": "user", "content": text}], **fields})


async def test_log_lines_are_json_with_the_request_id_and_hold_no_key_or_text(tmp_path):
    with Running(tmp_path, FORMWORK_API_KEY="secret-key") as server:
        requests = [server.request("secret"), server.request("Crash on a secret"), server.request("Hi", secret=1)]
        requests.append(server.http.build_request("GET", "/secret?key=secret"))
        replies = [await server.http.send(request) for request in requests]
    assert "secret" not in server.log
    lines = [json.loads(line) for line in server.log.splitlines()]
    ids = [reply.headers["x-request-id"] for reply in replies]
    logged = [(line["request_id"], line["status"]) for line in lines if line["message"] == "request"]
    assert logged == list(zip(ids, [200, 502, 400, 404], strict=True)) and ids[0] == replies[0].json()["id"]
    [crash] = [line for line in lines if "trace" in line]
    assert (crash["request_id"], crash["level"], crash["trace"][-1]) == (ids[1], "error", "KeyError")


async def test_sigterm_finishes_what_is_in_flight_and_refuses_what_outlasts_the_time_for_that(tmp_path):
    with Running(tmp_path, FORMWORK_HTTP__SHUTDOWN_SECONDS="5") as server:
        endless = asyncio.create_task(server.http.send(server.request("Never")))
        stream = await server.http.send(server.request("Slowly", stream=True), stream=True)
        server.process.terminate()
        await stream.aread()
        assert "".join(event["choices"][0]["delta"].get("content", "") for event in events_of(stream)) == "abcdefgh"
        assert ((await endless).status_code, (await endless).json()["error"]["code"]) == (503, "shutting_down")
        assert server.process.wait(120) == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--port", "BUSY"], "Address already in use"),
        (["--model", "./no/such/folder"], "there is no folder"),
        (["--model", "nobody/never-downloaded"], "cannot be reached"),
    ],
)
def test_what_keeps_the_server_from_starting_is_one_line(tmp_path, flags, cause):
    with socket.create_server(("127.0.0.1", 0)) as busy, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        flags = [flag.replace("BUSY", str(busy.getsockname()[1])) for flag in flags]
        ended = subprocess.run(
            [sys.executable, "-m", "formwork", "serve", "--port", "0", "--data-dir", tmp_path, *flags],
            env=os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"},
            capture_output=True,
            text=True,
            timeout=300,
        )
    [line] = ended.stderr.splitlines()
    assert (ended.returncode, line.startswith("formwork: "), cause in line) == (1, True, True), line
