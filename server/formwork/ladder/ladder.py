"""Answers each request from the best level that can, and records what that took."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from copy import copy
from dataclasses import replace

from cachetools import LRUCache

from formwork.ask import Ask, Level
from formwork.constraint import Constraint
from formwork.engine.protocol import Engine
from formwork.errors import FormworkError, GrammarFileError, InvalidAnswerError, RequestError, UnknownGrammarError
from formwork.grammars.version import Version
from formwork.job import Tool
from formwork.ladder.brief import BULKY, Brief
from formwork.ladder.cache import AnswerCache
from formwork.ladder.climb import Climb
from formwork.ladder.clock import now
from formwork.ladder.drills import Drills
from formwork.ladder.models import Models
from formwork.ladder.rung import Rung
from formwork.ladder.settings import LadderSettings
from formwork.ladder.versioned import under
from formwork.outcome import Answer, Delta, Drill, Outcome
from formwork.verdict.formats import mismatch
from formwork.verdict.schema import validator_for
from formwork.verdict.tools import compile_each

_ALL_LEVELS: tuple[Level, ...] = ("primary", "fallback", "cache", "default")
_DRILLED = ("primary", "stop")


async def _no_grammars(ask: Ask) -> tuple[Version, Ask]:
    raise UnknownGrammarError("There are no grammars here.", "formwork.grammar")


class Ladder:
    """`record` must not block. `choose` gives the version for a request that names a grammar.

    The engines stay their owner's to start and close. `others` answer only what names them or is pinned to them.
    """

    def __init__(
        self,
        primary: Engine,
        fallback: Engine | None,
        settings: LadderSettings,
        record: Callable[[Outcome | Drill], None],
        *,
        fallback_is_local: bool = False,
        others: Sequence[Engine] = (),
        choose: Callable[[Ask], Awaitable[tuple[Version, Ask]]] = _no_grammars,
    ) -> None:
        self._settings = settings
        self._record = record
        self._choose = choose
        self._models = Models(primary, fallback, others, settings.breaker)
        self._cache = AnswerCache(settings.cache)
        self._compiled = LRUCache[str, bool](maxsize=512)
        self._drills = None
        if self._models.fallback and fallback_is_local and settings.drills.share:
            self._drills = Drills(self._models.fallback, settings.drills, record)

    async def answer(self, ask: Ask, version: Version | None = None) -> AsyncGenerator[Delta | Answer]:
        """Yield text deltas if `ask.stream`, then the whole answer. Closing the generator frees the engine's work.

        A `version` takes the place of the one that `ask.grammar` would be given.
        """
        began, climb, error = now(), None, None
        try:
            if ask.grammar and version is None:
                version, ask = await self._choose(ask)
            ask = under(version, ask) if version else ask
            brief, rungs = Brief(ask, self._settings, version), self._models.rungs_for(ask, version)
            levels = self._levels_for(brief, rungs)
            climb = Climb(brief, rungs, self._cache)
            await self._check(ask)
            async with aclosing(climb.run(levels)) as deltas:
                async for delta in deltas:
                    yield delta
        except BaseException as failure:
            error = _code_of(failure)
            if not isinstance(failure, GrammarFileError):  # a name that is not known is no tag
                ask = replace(ask, grammar=version.id if version else None)
            if ask.warning and isinstance(failure, RequestError | InvalidAnswerError):
                raise _with_warning(failure, ask.warning) from None
            raise
        finally:
            attempts, answer = (climb.attempts, climb.answer) if climb else ((), None)
            self._record(Outcome(ask, attempts, (now() - began) * 1000, answer, error))
        assert climb and answer
        if self._drills and "fallback" in levels and ask.retry and (answer.level, answer.finish_reason) == _DRILLED:
            self._drills.consider(brief, answer)
        if ask.stream and ((rest := climb.unsent(answer)) or rest.parts):
            yield rest
        yield replace(answer, warning=ask.warning) if ask.warning else answer

    async def close(self) -> None:
        if self._drills:
            await self._drills.close()

    def _levels_for(self, brief: Brief, rungs: Mapping[Level, Rung]) -> tuple[Level, ...]:
        ask = brief.ask
        if "primary" not in rungs:
            return ("fallback",)
        # A call that leads to a write must not get a stale or made-up answer.
        usable = {
            "cache": ask.retry and self._settings.cache.outage_seconds > 0,
            "default": ask.retry and brief.policy.default is not None and not ask.job.must_call,
        }
        wanted = dict.fromkeys(_ALL_LEVELS if ask.ladder is None else ask.ladder)
        levels = tuple(level for level in wanted if usable.get(level, level in rungs))
        if not levels:
            raise RequestError("formwork.ladder names no level that this request can use.", "formwork.ladder")
        return levels

    async def _check(self, ask: Ask) -> None:
        """Refuse a bad request before any model is paid for it."""
        if ask.mode == "outlines" and not self._settings.allow_outlines:
            raise RequestError("The outlines mode is off. Set allow_outlines under [ladder].", "formwork.mode")
        constraint, tools = ask.job.constraint, ask.job.toolbox.tools if ask.job.toolbox else ()
        every = [tool.parameters for tool in tools] + ([constraint] if constraint else [])
        if any(len(each.source) > BULKY or not self._compiled.get(each.fingerprint) for each in every):
            await asyncio.to_thread(_compile, constraint, tools)
            self._compiled.update((each.fingerprint, True) for each in every)


def _compile(constraint: Constraint | None, tools: tuple[Tool, ...]) -> None:
    compile_each(tools, validator_for)
    if constraint and constraint.is_json:
        validator_for(constraint)
    elif constraint:
        mismatch(constraint, "")


def _with_warning(failure: FormworkError, warning: str) -> FormworkError:
    """The edit that is not served may be the very mend for it. A copy, as refusals are cached."""
    told = copy(failure)
    told.args = (f"{failure} {warning}",)
    return told


def _code_of(failure: BaseException) -> str:
    if isinstance(failure, FormworkError):
        return failure.code
    return FormworkError.code if isinstance(failure, Exception) else "cancelled"
