"""The front end's handle on one engine process."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from threading import Lock

from formwork.engine.process.link import LENGTH, Command, Progress, Ready, packed
from formwork.engine.settings import ModelSettings
from formwork.errors import FormworkError

GRACE_SECONDS = 10.0


class Child(asyncio.Protocol):
    """The event loop does the reading and writing, and never blocks on a frozen process."""

    _transport: asyncio.Transport | None = None

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # A process group of its own keeps Ctrl-C away from it, and lets one signal reach whatever it starts.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "formwork.engine.process.worker", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                process_group=0,
            )
        self._ending, self._gone = Lock(), False
        self._received = bytearray()
        self._inbox: asyncio.Queue[Ready | Progress | FormworkError | None] = asyncio.Queue()

    async def run(self, entry_point: str, settings: ModelSettings) -> None:
        """`entry_point` names a function of the settings and a `Link`, as `module:function`."""
        self._transport, _ = await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=self._socket)
        self._transport.write(packed((entry_point, settings)))

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, command: Command) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(packed(command))

    async def receive(self) -> Ready | Progress | FormworkError | None:
        """None means that the process has ended."""
        return await self._inbox.get()

    async def close(self) -> int:
        """End the process and all that it started, and return its exit status."""
        status = await asyncio.to_thread(self._end)
        (self._transport or self._socket).close()
        return status

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= LENGTH.size and len(received) >= (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
            self._inbox.put_nowait(pickle.loads(received[LENGTH.size : end]))
            del received[:end]

    def connection_lost(self, exc: Exception | None) -> None:
        self._inbox.put_nowait(None)

    def _end(self) -> int:
        with self._ending:
            # Asked first, vLLM's processes free their shared memory. A frozen one hears only once it is continued.
            self._signal_group(signal.SIGTERM, signal.SIGCONT)
            self._signal_group(signal.SIGKILL)
            status = self._process.wait()
            self._gone = True
            return status

    def _signal_group(self, *signals: signal.Signals) -> None:
        """Then wait a while for the group to empty, as a successor needs its memory."""
        if self._gone:  # its id may be another's by now
            return
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            for number in signals:
                os.killpg(self.pid, number)
            while time.monotonic() < deadline:
                self._process.poll()
                os.killpg(self.pid, 0)
                time.sleep(0.01)
        except (ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies
            self._gone = True
