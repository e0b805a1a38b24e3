"""Log lines as JSON. Each carries the id of the request that it is about, and none holds a caller's text."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def log_as_json(**constant: str) -> None:
    """Send this process's log to standard error. Call it once the libraries that set up their own are imported."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(**constant))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("formwork").setLevel(logging.INFO)
    for library in map(logging.getLogger, ("transformers", "huggingface_hub")):
        library.handlers, library.propagate = [], True


class JsonLines(logging.Formatter):
    """A record's own fields come as `extra={"fields": {...}}`."""

    def __init__(self, **constant: str) -> None:
        super().__init__()
        self._constant = constant

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().strip(),
            **self._constant,
            **getattr(record, "fields", {}),
        }
        if request := request_id.get():
            line["request_id"] = request
        if record.exc_info and record.exc_info[1]:
            line["trace"] = trace(record.exc_info[1])
        return json.dumps(line)


def trace(error: BaseException) -> list[str]:
    """The frames and the type of an error and of its causes. Their messages are left out: they may quote a prompt."""
    chain = [error]
    while (cause := chain[0].__cause__ or chain[0].__context__) and cause not in chain:
        chain.insert(0, cause)
    lines = []
    for link in chain:
        frames = traceback.walk_tb(link.__traceback__)
        lines += [f"{frame.f_code.co_filename}:{number} in {frame.f_code.co_name}" for frame, number in frames]
        lines.append(type(link).__name__)
    return lines
