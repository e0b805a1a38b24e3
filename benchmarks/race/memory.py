"""The memory of a server with all its processes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

# A reading walks the server's page tables, so frequent ones would slow it.
SAMPLE_SECONDS = 5


def tree_bytes(pid: int) -> int:
    """The proportional set size, which counts a page that processes share once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total


@contextmanager
def sampled(pid: int) -> Iterator[list[int]]:
    """Readings taken while the block runs, and one at its end."""
    readings: list[int] = []
    ended = Event()

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            readings.append(tree_bytes(pid))

    Thread(target=sample).start()
    try:
        yield readings
    finally:
        ended.set()
    readings.append(tree_bytes(pid))
