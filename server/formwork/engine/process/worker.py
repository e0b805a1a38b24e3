"""The entry point of an engine's process: `python -m formwork.engine.process.worker FD`."""

import os
import pkgutil
import socket
import sys
from contextlib import suppress

from formwork.engine.process.link import Link
from formwork.errors import StartupError
from formwork.logs import log_as_json


def main() -> None:
    # By default torch's threads spin for milliseconds after each operation. As soon as another process wants a core,
    # as the fallback's does, they spin in each other's way, and a pass takes thirty times as long.
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    connection = socket.socket(fileno=int(sys.argv[1]))
    # A process that inherited the connection would hide this one's death from the front end.
    connection.set_inheritable(False)
    link = Link(connection)
    with suppress(ConnectionError):  # the front end has gone
        entry_point, settings = link.read()
        try:
            serve = pkgutil.resolve_name(entry_point)
            log_as_json(model=settings.model)
            serve(settings, link)
        except StartupError as error:
            link.send(error)
        except MemoryError:
            link.send(StartupError("there is too little memory for it"))


if __name__ == "__main__":
    main()
