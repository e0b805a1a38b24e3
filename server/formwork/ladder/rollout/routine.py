"""A thread that repeats one piece of work on the database."""

import logging
import threading
from collections.abc import Callable

from formwork.errors import LedgerUnavailableError
from formwork.ledger.writer import Ledger

log = logging.getLogger(__name__)

CLOSE_WAIT_S = 5.0


class Routine:
    """It rests while the ledger is known to be away, and runs once more when it is closed."""

    def __init__(self, name: str, work: Callable[[], None], every_s: float, ledger: Ledger) -> None:
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(name, work, every_s, ledger), name=name, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_WAIT_S)

    def _run(self, name: str, work: Callable[[], None], every_s: float, ledger: Ledger) -> None:
        closing, problem = False, None
        while not closing:
            closing = self._closing.wait(every_s)
            if ledger.problem:
                continue
            try:
                work()
                problem = None
            except Exception as error:
                if str(error) != problem:
                    is_expected = isinstance(error, LedgerUnavailableError)
                    log.error("The %s failed; traffic stays as it is. %s", name, error, exc_info=not is_expected)
                problem = str(error)
