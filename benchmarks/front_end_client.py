"""An HTTP client that costs a fraction of what the server does. httpx would be the slower of the two."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from typing import Self

import httptools

from benchmarks.servers import Server


@dataclass
class Reply:
    status: int = 0  # 0 if the connection ended first
    seconds: float = 0.0
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)

    def pieces(self) -> list[str]:
        """The content of a chat completion, or of each event of its stream that has any."""
        if not self.body.startswith(b"data: "):
            return [json.loads(self.body)["choices"][0]["message"]["content"]]
        events = [json.loads(line[6:]) for line in self.body.splitlines() if line.startswith(b"data: {")]
        return [text for event in events if (text := event["choices"][0]["delta"].get("content"))]


def head(length: int) -> bytes:
    return b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n" % length


class Client(asyncio.Protocol):
    """One connection, for one request at a time."""

    transport: asyncio.Transport

    @classmethod
    async def connect(cls, server: Server) -> Self:
        port = int(server.root.rpartition(":")[2])
        transport, client = await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port)
        client.transport = transport
        return client

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._reply, self._over = Reply(), asyncio.Event()

    async def post(self, body: bytes) -> Reply:
        return await self.send(head(len(body)) + body)

    async def send(self, data: bytes) -> Reply:
        self._reply, began = Reply(), time.perf_counter()
        self._over.clear()
        self.transport.write(data)
        await self._over.wait()
        self._reply.seconds = time.perf_counter() - began
        return self._reply

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._over.set()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._reply.headers[name] = value

    def on_body(self, part: bytes) -> None:
        self._reply.body += part

    def on_message_complete(self) -> None:
        self._reply.status = self._parser.get_status_code()
        self._over.set()


async def send_once(server: Server, data: bytes) -> Reply:
    client = await Client.connect(server)
    try:
        return await client.send(data)
    finally:
        client.transport.abort()


async def post_once(server: Server, body: bytes) -> Reply:
    return await send_once(server, head(len(body)) + body)
