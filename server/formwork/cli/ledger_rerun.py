"""`formwork ledger rerun`. It goes through the running server, as a GPU cannot hold the primary twice."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import httpx
import typer
from sqlalchemy import Connection

from formwork.cli.ledger_options import View
from formwork.cli.ledger_output import open_output, printable
from formwork.errors import FormworkError, GrammarFileError, UnknownGrammarError
from formwork.ledger import reruns
from formwork.ledger.export import json_line
from formwork.ledger.rows import Row

_HOW_TO_KEEP = "To keep prompts from now on, set `keep_prompts = true` under [ledger] in formwork.toml."
# These speak of the server and not of one request, so the rest would fare no better.
_GIVE_UP = (401, 403, 404, 429, 503)
_OF_ONE_GRAMMAR = (UnknownGrammarError.code, GrammarFileError.code)  # whatever their status


def make_good(view: View, out: Path | None, url: str | None, parallel: int, dry_run: bool) -> None:
    with view.connect(alone_as=None if dry_run else "formwork ledger rerun") as connection:
        keys = reruns.keys_to_rerun(connection, view.selection)
        if without := reruns.count_without_prompt(connection, view.selection):
            why = (
                "They had `store: false`, or predate keep_prompts."
                if view.settings.ledger.keep_prompts
                else _HOW_TO_KEEP
            )
            notice = f"Degraded or failed requests with no kept prompt, which cannot be rerun: {without:,}. {why}"
            if not keys:
                raise FormworkError(notice)
            _tell(notice)
        if dry_run or not keys:
            _tell(f"Requests to rerun: {len(keys):,}.")
            return
        with open_output(out, append=True) as file:
            run = _Run(connection, iter(keys), file)
            asyncio.run(run.through(_client(view, url), parallel))
    report = f"Made good {run.made_good:,} of {len(keys):,}."
    if run.made_good < len(keys):
        raise FormworkError(f"{report} {run.gave_up}The rest are left for another run.")
    _tell(report)


@dataclass
class _Run:
    connection: Connection
    keys: Iterator[str]
    out: TextIO
    made_good: int = 0
    gave_up: str = ""

    async def through(self, client: httpx.AsyncClient, parallel: int) -> None:
        async with client:
            await asyncio.gather(*(self._work(client) for _ in range(parallel)))

    async def _work(self, client: httpx.AsyncClient) -> None:
        while not self.gave_up and (key := next(self.keys, None)):
            request = reruns.load_request(self.connection, key)
            self.connection.commit()  # no transaction stays open while the model works
            if request is None:
                continue
            try:
                route = "/v1/completions" if request["prompt"].get("raw") else "/v1/chat/completions"
                reply = await client.post(route, json=_body(request))
            except httpx.HTTPError as error:
                self.gave_up = f"The server at {client.base_url.netloc.decode()} did not answer ({error}). "
                return
            made_good = self._deliver(request, reply)
            reruns.note_rerun(self.connection, key, reply.headers.get("x-request-id"), made_good)
            self.connection.commit()

    def _deliver(self, request: Row, reply: httpx.Response) -> bool:
        """The answer is out before the ledger says so: an interruption can repeat one, but never lose one."""
        if "x-formwork-level" not in reply.headers:
            code, message = _cause(reply)
            _tell(f"{request['request_id']}: {reply.status_code} {message}")
            if (reply.status_code in _GIVE_UP and code not in _OF_ONE_GRAMMAR) or reply.is_success:
                self.gave_up = f"Stopped at a {reply.status_code}. "
            return False
        self.out.write(json_line(_answer(request, reply)))
        self.out.flush()
        self.made_good += 1
        return True


def _client(view: View, url: str | None) -> httpx.AsyncClient:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(view.settings.host, view.settings.host)
    base_url = (
        url.rstrip("/").removesuffix("/v1") if url else httpx.URL(scheme="http", host=host, port=view.settings.port)
    )
    # The admin key has caches of its own, so one caller's prompts stay out of another's.
    key = view.settings.admin_key or next(iter(view.settings.api_key), None)
    headers = {"authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    # The server has its own limits on an answer's time. Prompts bound for this machine must not go by a proxy.
    timeout = httpx.Timeout(None, connect=10)
    return httpx.AsyncClient(base_url=base_url, headers=headers, timeout=timeout, trust_env=bool(url))


def _body(request: Row) -> Row:
    prompt = request["prompt"]
    options = {name: prompt[name] for name in ("on_length", "show_schema", "retry")}
    tags = {name: request[name] for name in ("task", "prompt_version", "mode")} | {"grammar": prompt.get("grammar")}
    body: Row = _asked(prompt) | {name: prompt[name] for name in ("max_tokens", "stop")} | prompt["sampling"]
    constraint = None if tags["grammar"] else prompt["constraint"]
    return body | _constraint(constraint) | {"formwork": {"ladder": ["primary"], **options, **tags}}


def _asked(prompt: Row) -> Row:
    if prompt.get("raw"):
        return {"prompt": prompt["messages"][0]["content"]}
    thinking = prompt.get("thinking", {})
    switch = {} if thinking.get("on") is None else {"enable_thinking": thinking["on"]}
    extras = {
        "reasoning_effort": thinking.get("effort"),
        "thinking_token_budget": thinking.get("budget"),
        "chat_template_kwargs": prompt.get("template_options", {}) | switch or None,
    }
    given = {name: value for name, value in extras.items() if value is not None}
    return {"messages": prompt["messages"], **(prompt.get("tools") or {}), **given}


def _constraint(constraint: Row | None) -> Row:
    if constraint is None:
        return {}
    kind, source = constraint["kind"], constraint["source"]
    match kind:
        case "json_schema":
            spelled = {"json": json.loads(source)}
        case "choice" | "files":
            spelled = {kind: json.loads(source) or True}  # no paths lets the model choose them
        case "lark" | "gbnf":
            spelled = {"grammar": source}
        case _:
            spelled = {kind: source}
    return {"structured_outputs": spelled}


def _cause(reply: httpx.Response) -> tuple[str, str]:
    """The error's code and message."""
    try:
        error = reply.json()["error"]
        return error["code"], error["message"]
    except (ValueError, LookupError, TypeError):
        return "", f"This is no reply of Formwork's. Is the server at {reply.url.netloc.decode()}?"


def _answer(request: Row, reply: httpx.Response) -> Row:
    completion = reply.json()
    choice = completion["choices"][0]
    message = choice.get("message") or {"content": choice["text"]}
    return {
        "request_id": request["request_id"],
        "time": request["time"].isoformat(),
        "tenant": request["tenant"],
        "task": request["task"],
        "was": request["result"],
        "rerun_id": reply.headers["x-request-id"],
        "model": completion["model"],
        "finish_reason": choice["finish_reason"],
        "adjusted": completion["formwork"]["adjusted"],
        **{name: message[name] for name in ("content", "tool_calls") if name in message},
    }


def _tell(text: str) -> None:
    typer.echo(printable(text), err=True)
