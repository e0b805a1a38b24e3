"""Which models a request can use."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass

from formwork.ask import Ask, Level
from formwork.engine.protocol import Engine, EngineState
from formwork.errors import EngineUnavailableError, UnknownModelError
from formwork.grammars.version import Version
from formwork.job import Chunk, Job
from formwork.ladder.breaker import Breaker
from formwork.ladder.rung import Rung
from formwork.ladder.settings import BreakerSettings


class Models:
    """Any of them can stand as the primary for a version that pins it."""

    def __init__(
        self, primary: Engine, fallback: Engine | None, others: Sequence[Engine], breaker: BreakerSettings
    ) -> None:
        self._breaker = breaker
        self._primary = Rung("primary", primary, Breaker(breaker))
        self.fallback = Rung("fallback", fallback, Breaker(breaker)) if fallback else None
        self._leads = {primary.model: self._primary}
        if self.fallback:
            lead = Rung("primary", self.fallback.engine, self.fallback.breaker)
            self._leads.setdefault(lead.engine.model, lead)
        for engine in others:
            self._leads.setdefault(engine.model, Rung("primary", engine, Breaker(breaker)))

    def rungs_for(self, ask: Ask, version: Version | None) -> dict[Level, Rung]:
        """A request that names the fallback has no primary. A version's pin comes before any other name."""
        if ask.model is not None and ask.model not in self._leads:
            raise UnknownModelError(f"No model is named {ask.model!r}. These are: {', '.join(self._leads)}.", "model")
        named = self._leads[ask.model] if ask.model is not None else self._primary
        lead = (self._pinned(version) if version else None) or named
        rungs: dict[Level, Rung] = {"fallback": self.fallback} if self.fallback else {}
        names_fallback = self.fallback and named is not self._primary and named.engine is self.fallback.engine
        is_pinned = version is not None and version.definition.model == ask.model
        return rungs if names_fallback and not is_pinned else {"primary": lead, **rungs}

    def _pinned(self, version: Version) -> Rung | None:
        model, revision = version.definition.model, version.definition.revision
        if model is None:
            return None
        rung = self._leads.get(model)
        if rung is None:
            reason = f"{version.id} pins {model}, which this server does not have. Add it under [models]."
        elif revision and not (rung.engine.revision or "").startswith(revision):
            reason = f"{version.id} pins {model} at {revision}, and its revision here is {rung.engine.revision}."
        else:
            return rung
        return Rung("primary", _Absent(model, reason), Breaker(self._breaker))


@dataclass
class _Absent:
    """A pinned model that is not here counts as an outage: the lower levels answer, and say so."""

    model: str
    reason: str
    revision: None = None
    state: EngineState = "failed"

    async def start(self) -> None: ...

    def generate(self, job: Job) -> AsyncGenerator[Chunk]:
        raise EngineUnavailableError(self.reason)

    async def close(self) -> None: ...
