"""Wires the engines, the ladder and the ledger together."""

import asyncio
import logging
from fnmatch import fnmatchcase
from typing import Self

from formwork.app.grammars import LiveGrammars
from formwork.app.settings import Settings
from formwork.engine.protocol import Engine
from formwork.engine.remote.engine import RemoteEngine
from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError
from formwork.grammars.registry import Registry
from formwork.ladder import Ladder
from formwork.ladder.rollout import Rollouts
from formwork.ledger.metrics import Metrics
from formwork.ledger.writer import Ledger
from formwork.outcome import Drill, Outcome

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, engines: list[Engine] | None = None) -> None:
        """`engines`, the primary first, take the place of those that the settings name."""
        self.settings = settings
        self.grammars = Registry.open(settings.grammars)
        self.engines = engines or _engines(settings)
        on_ladder = len(self.engines) - len(settings.models)
        self.fallback = self.engines[1] if on_ladder > 1 else None
        self.started = False
        self.metrics = Metrics()
        self.ledger = Ledger(settings.ledger, settings.data_dir, self.metrics)
        self.rollouts = Rollouts(self.ledger, settings.data_dir)
        self._live = LiveGrammars(self.grammars, self.rollouts)
        self.ladder = Ladder(
            self.engines[0],
            self.fallback,
            settings.ladder,
            self._record,
            fallback_is_local=isinstance(settings.fallback, ModelSettings),
            others=self.engines[on_ladder:],
            choose=self._live.choose,
        )

    @property
    def can_answer(self) -> bool:
        return self.started and any(engine and engine.state == "ready" for engine in (self.engines[0], self.fallback))

    def model_for(self, name: str | None) -> str | None:
        """The model that an alias stands for. A model's own name comes first, then an exact alias, then a pattern."""
        aliases = self.settings.aliases
        if name is None or any(engine.model == name for engine in self.engines):
            return name
        rung = aliases.get(name) or next((aliases[alias] for alias in aliases if fnmatchcase(name, alias)), None)
        return name if rung is None else self.engines[rung == "fallback"].model

    async def start(self) -> None:
        """Load the models, one at a time as each measures the free memory. It is enough that one of them loads."""
        self._live.start()
        errors = []
        for engine in self.engines:
            try:
                await engine.start()
            except StartupError as error:
                errors.append(str(error))
        if len(errors) == len(self.engines):
            raise StartupError("\n".join(errors))
        for message in errors:
            log.error("%s", message)
        self.started = True

    async def close(self) -> None:
        await self._live.close()
        await self.ladder.close()
        await asyncio.gather(*(engine.close() for engine in self.engines))
        await asyncio.to_thread(self.rollouts.close)
        await asyncio.to_thread(self.ledger.close)

    def _record(self, event: Outcome | Drill) -> None:
        self.ledger.record(event)
        self.rollouts.observe(event)

    async def __aenter__(self) -> Self:
        try:
            await self.start()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _engines(settings: Settings) -> list[Engine]:
    rungs = [rung for rung in (settings.primary, settings.fallback, *settings.models.values()) if rung]
    local: list[Engine] = []
    if models := [rung for rung in rungs if isinstance(rung, ModelSettings)]:
        from formwork.engine.placement import local_engines  # imports transformers, which takes seconds

        local += local_engines(models)
    return [local.pop(0) if isinstance(rung, ModelSettings) else RemoteEngine(rung) for rung in rungs]
