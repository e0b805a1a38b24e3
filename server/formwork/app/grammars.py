"""The registry while serving: kept in step with its files, and asked for each request's version."""

import asyncio
import logging
import os
from contextlib import suppress

from formwork.ask import Ask
from formwork.assignment import Assignment
from formwork.errors import GrammarFileError, UnknownGrammarError
from formwork.grammars.registry import Registry
from formwork.grammars.version import Version
from formwork.ladder.rollout import Rollouts

log = logging.getLogger(__name__)

RELOAD_SECONDS = 1.0


class LiveGrammars:
    def __init__(self, registry: Registry, rollouts: Rollouts) -> None:
        self._registry = registry
        self._rollouts = rollouts
        self._served: dict[str, str] = {}
        self._reported: set[str] = set()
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

    async def choose(self, ask: Ask) -> tuple[Version, Assignment | None]:
        """A file that was saved a moment ago is found too."""
        try:
            return self._choose(ask)
        except (UnknownGrammarError, GrammarFileError):
            await self.reload()
        try:
            return self._choose(ask)
        except GrammarFileError as error:  # where the folder lies is not the caller's business
            folder = f"{self._registry.folder}{os.sep}"
            raise GrammarFileError(error.place.removeprefix(folder), error.reason.replace(folder, "")) from None

    async def reload(self) -> None:
        """Callers who wait together share one reading of the folder."""
        begun = self._reloads
        async with self._reloading:
            if self._reloads == begun:
                self._reloads += 1
                await asyncio.to_thread(self._reload)

    def _choose(self, ask: Ask) -> tuple[Version, Assignment | None]:
        reference, trial = ask.grammar or "", None
        if "@" not in reference:
            label, trial = self._rollouts.choose(reference, self._registry.candidates(reference), ask)
            reference = f"{reference}@{label}"
        version = self._registry.get(reference)
        if self._registry.hold(version):
            self._rollouts.hold(version.id, version.hash, version.content)
        return version, trial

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
