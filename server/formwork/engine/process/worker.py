"""The entry point of an engine's process: `python -m formwork.engine.process.worker FD`."""

import logging
import os
import pkgutil
import socket
import sys
from contextlib import suppress

from formwork.engine.process.link import Link
from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError
from formwork.logs import log_as_json

TORCH_ENVIRONMENT = {
    # By default torch's threads spin for milliseconds after each operation. As soon as another process wants a core,
    # as the fallback's does, they spin in each other's way, and a pass takes thirty times as long.
    "GOMP_SPINCOUNT": "5000",
    "THP_MEM_ALLOC_ENABLE": "1",  # huge pages for the weights and the KV store
    # oneDNN keeps most of a megabyte for each size of product it has seen, and makes it anew in half a millisecond.
    "LRU_CACHE_CAPACITY": "256",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
}


def main() -> None:
    for name, value in TORCH_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    connection = socket.socket(fileno=int(sys.argv[1]))
    # A process that inherited the connection would hide this one's death from the front end.
    connection.set_inheritable(False)
    link = Link(connection)
    with suppress(ConnectionError, EOFError):  # the front end has gone
        if failure := _run(link, *link.read()):
            link.send(failure)


def _run(link: Link, entry_point: str, settings: ModelSettings) -> StartupError | None:
    log_as_json(model=settings.model)
    try:
        serve = pkgutil.resolve_name(entry_point)
        log_as_json(model=settings.model)  # again, as the engine's libraries have now set up logs of their own
        serve(settings, link)
    except StartupError as error:
        return error
    except MemoryError:
        return StartupError("there is too little memory for it")
    except ImportError as error:
        return StartupError(" ".join(str(error).split()))
    except ConnectionError:
        raise
    except Exception as error:
        logging.getLogger(__spec__.name).exception("The engine's process failed")
        # Until the model is ready no caller's text has come, and from then on the front end shows none of this.
        return StartupError(f"{type(error).__name__}: {' '.join(str(error).split())}")
    return None


if __name__ == "__main__":
    main()
