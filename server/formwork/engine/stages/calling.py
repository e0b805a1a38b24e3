"""The stages of tool calls: a name from the toolbox, then arguments under that tool's own schema."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from formwork.constraint import NO_ARGUMENTS, Constraint
from formwork.engine.decoder import Decoder
from formwork.engine.stages.framed import Framed
from formwork.engine.stages.reading import opening_among
from formwork.engine.stages.tape import Tape, Unfinished
from formwork.engine.stages.text import TextStream
from formwork.engine.template.call_formats import NAME, CallFormat
from formwork.guide.spec import GuideSpec
from formwork.job import Adjustment, Job, Tool, Toolbox
from formwork.parts import Parts, ToolCall

Steer = Callable[[Decoder, Job, int], tuple[Decoder, GuideSpec]]

MOST_IDENTICAL_CALLS = 8
ROOM_FOR_A_CALL = 48  # tokens; an answer that must be closed begins no further call with less
# How models without a mark begin a call.
_OPENINGS = (NAME, '{"type": "function", "name": "', f"```json{NAME}")


class Calling:
    def __init__(self, tape: Tape, call_format: CallFormat, job: Job, toolbox: Toolbox, steer: Steer) -> None:
        self._tape, self._format, self._job, self._toolbox, self._steer = tape, call_format, job, toolbox, steer
        self._tools = {tool.name: tool for tool in toolbox.tools}
        self._next: Tool | None = None  # where the model has named it already

    async def begins(self, again: str = "") -> bool:
        """Whether the model opens a call here. Without a mark only a tool's name tells one from other JSON."""
        mark = self._format.mark
        if mark:
            return await opening_among(self._tape, [again if again and mark not in again else mark], mark) is not None
        tools = {f'{opening}{name}"': tool for opening in _OPENINGS for name, tool in self._tools.items()}
        self._next = tools.get(await opening_among(self._tape, tools) or "")
        return self._next is not None

    async def run(self) -> None:
        opener, made = self._format.first, Counter[tuple[str, str]]()
        for index in count():
            tool = await self._name(opener)
            start = len(self._tape.tokens)
            self._say(ToolCall(tool.name, "", index))
            arguments, tail = await self._arguments(tool, index)
            made[tool.name, arguments] += 1
            if made[tool.name, arguments] > MOST_IDENTICAL_CALLS:
                raise Unfinished("runaway", f"The call of {tool.name} went round in a cycle")
            if not (self._toolbox.parallel and self._format.again) or self._tape.has_end_token or self._must_close():
                return
            gap = " " if self._format.middle.endswith(":") else ""
            call = self._tape.vocabulary.encode(f"{gap}{arguments}{tail}".encode())
            await self._tape.write(call + self._tape.control(self._format.end), since=start)
            if not await self.begins(self._format.again):
                return
            opener = self._format.again

    def _say(self, piece: ToolCall) -> None:
        self._tape.say(parts=Parts(calls=(piece,)))

    def _must_close(self) -> bool:
        closes = self._job.on_length == "close" and self._tape.room < ROOM_FOR_A_CALL
        if closes:
            self._tape.adjusted.append(Adjustment("/tool_calls", "no further call was begun, to fit the token budget"))
        return closes

    async def _name(self, opener: str) -> Tool:
        tape, start = self._tape, len(self._tape.tokens)
        tool = self._toolbox.tools[0] if len(self._tools) == 1 else self._next
        if tool is None:
            await tape.write(tape.control(opener))
            chosen: list[int] = []
            await tape.steered(tape.engine, self._names(), tape.room, chosen.append)
            tool = self._tools[tape.vocabulary.decode(chosen).decode().removesuffix(self._after_name)]
        await tape.write(tape.control(opener + tool.name + self._format.middle), since=start)
        return tool

    @property
    def _after_name(self) -> str:
        """The text with which the model tells `get` from `get_all`, unless a control token does."""
        middle = self._format.middle
        return "" if self._tape.control_token(middle) else middle.partition(" ")[0]

    def _names(self) -> GuideSpec:
        names = " | ".join(json.dumps(name + self._after_name, ensure_ascii=False) for name in self._tools)
        control = self._tape.control_token(self._format.middle)
        # Optional, because the guide takes a control token that is forced for the text of its name.
        grammar = f"start: NAME {f'<[{control}]>?' if control else ''}\nNAME: {names}"
        _, spec = self._steer(self._tape.engine, replace(self._job, constraint=None), 0)
        return replace(spec, grammar=grammar, fingerprint=Constraint("lark", grammar).fingerprint)

    async def _arguments(self, tool: Tool, index: int) -> tuple[str, str]:
        """Their text, and the tail of the call."""
        tape, pieces, text = self._tape, list[str](), TextStream(())

        def read(token: int) -> None:
            piece = text.push(tape.vocabulary.pieces[token])
            pieces.append("".join(piece.split()) if tool.parameters == NO_ARGUMENTS else piece)
            if pieces[-1]:
                self._say(ToolCall("", pieces[-1], index))

        framed, adjusted = Framed(tape.engine, self._format.tails, tape.vocabulary), len(tape.adjusted)
        job = replace(self._job, constraint=tool.parameters)
        decoder, spec = await asyncio.to_thread(self._steer, framed, job, tape.room)
        await tape.steered(decoder, spec, tape.room, read)
        tape.adjusted[adjusted:] = [change.inside_call(index) for change in tape.adjusted[adjusted:]]
        return "".join(pieces), framed.tail
