"""The registry while serving: kept in step with its files, and asked for each request's version."""

import asyncio
import logging
import os
from contextlib import suppress
from dataclasses import replace

from cachetools import TTLCache

from formwork.ask import Ask
from formwork.errors import GrammarFileError, UnknownGrammarError
from formwork.grammars.registry import Registry
from formwork.grammars.version import Version
from formwork.ladder.rollout import Rollouts

log = logging.getLogger(__name__)

RELOAD_SECONDS = 1.0
REMIND_SECONDS = 10.0  # or the one line would be lost among those of the requests


class LiveGrammars:
    def __init__(self, registry: Registry, rollouts: Rollouts) -> None:
        self._registry = registry
        self._rollouts = rollouts
        self._served: dict[str, str] = {}
        self._reported: set[str] = set()
        self._reminded: TTLCache[str, bool] = TTLCache(maxsize=1024, ttl=REMIND_SECONDS)
        self._reloading = asyncio.Lock()
        self._reloads = 0
        self._watching: asyncio.Task[None] | None = None
        self._remember()
        self._report()

    def start(self) -> None:
        self._watching = asyncio.create_task(self._watch())

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            with suppress(asyncio.CancelledError):
                await self._watching

    async def choose(self, ask: Ask) -> tuple[Version, Ask]:
        """With the ask's `trial` and `warning` filled in. A file that was saved a moment ago is found too."""
        try:
            return self._choose(ask)
        except (UnknownGrammarError, GrammarFileError):
            await self.reload()
        try:
            return self._choose(ask)
        except GrammarFileError as error:
            raise self._for_callers(error) from None

    async def reload(self) -> None:
        """Callers who wait together share one reading of the folder."""
        begun = self._reloads
        async with self._reloading:
            if self._reloads == begun:
                self._reloads += 1
                await asyncio.to_thread(self._reload)

    def _choose(self, ask: Ask) -> tuple[Version, Ask]:
        registry, reference = self._registry, ask.grammar or ""
        if is_bare := "@" not in reference:
            if not self._rollouts.knows(reference):
                self._rollouts.adopt(reference, registry.get(reference).label)
            label, trial = self._rollouts.choose(reference, ask)
            reference, ask = f"{reference}@{label}", replace(ask, trial=trial)
        if content := self._rollouts.content_of(reference):  # promoted since the last reload, perhaps from another file
            registry.remember({reference: content})
        version = registry.recall(reference) if is_bare else registry.get(reference)
        if registry.hold(version):
            self._rollouts.hold(version.id, version.hash, version.content)
        problem = registry.problem_of(version)
        return version, replace(ask, warning=self._warn(version, problem)) if problem else ask

    def _warn(self, version: Version, problem: GrammarFileError) -> str:
        opening = f"{version.id} is not served from its file."
        if version.id not in self._reminded:
            self._reminded[version.id] = True
            log.warning("%s %s", opening, problem)
        return f"{opening} {self._for_callers(problem)}"

    def _for_callers(self, error: GrammarFileError) -> GrammarFileError:
        """Where the folder lies is not their business."""
        folder = f"{self._registry.folder}{os.sep}"
        return GrammarFileError(error.place.removeprefix(folder), error.reason.replace(folder, ""))

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(RELOAD_SECONDS)
            try:
                await self.reload()
            except Exception:  # one fault must not end all later reloads
                log.exception("The grammars in %s could not be read", self._registry.folder)

    def _reload(self) -> None:
        if self._remember() | self._registry.reload():
            self._report()

    def _remember(self) -> bool:
        """Take over what any server has served, and say whether that is news."""
        before, self._served = self._served, self._rollouts.served()
        self._registry.remember(self._served)
        return self._served != before

    def _report(self) -> None:
        problems = [str(problem) for problem in self._registry.problems()]
        for problem in problems:
            if problem not in self._reported:
                log.error("%s", problem)
        self._reported = set(problems)
