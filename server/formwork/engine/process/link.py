"""The messages between the front end and an engine's process, and the process's end of the connection."""

import logging
import pickle
import socket
from dataclasses import dataclass
from struct import Struct
from threading import Lock
from typing import Any, TypeAlias

from formwork.engine.decoder import DecodeRequest, Update
from formwork.errors import EngineError, FormworkError
from formwork.logs import trace

log = logging.getLogger(__name__)

LENGTH = Struct("!I")  # before each message


@dataclass(frozen=True)
class Ready:
    """The first message from a process whose model has loaded."""

    context_length: int
    summary: str  # for the log: engine, device and dtype


@dataclass(frozen=True)
class Submit:
    id: int
    request: DecodeRequest


@dataclass(frozen=True)
class Cancel:
    id: int


Command: TypeAlias = Submit | Cancel
# News by request id. It may be empty: a process sends one after every pass and every `Cancel`, to show life.
Progress: TypeAlias = dict[int, Update | FormworkError]


def packed(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._incoming = connection.makefile("rb")
        self._sending = Lock()

    def receive(self) -> Command | None:
        """Block for the next command. None means that the front end has gone, and the process must end."""
        try:
            command: Command = self.read()
        except (EOFError, OSError, pickle.UnpicklingError):
            return None
        return command

    def read(self) -> Any:
        self._incoming.read(LENGTH.size)  # a pickle knows its own end
        return pickle.load(self._incoming)

    def send(self, message: Ready | Progress | FormworkError) -> None:
        with self._sending:
            self._connection.sendall(packed(message))


def reportable(error: BaseException) -> FormworkError:
    """What the caller is told of an error. Of an unforeseen one only the type, as it may quote a prompt."""
    if isinstance(error, FormworkError):
        return error
    log.error("A request failed inside the engine: %s", "; ".join(trace(error)))
    return EngineError(f"The engine failed with {type(error).__name__}.")
