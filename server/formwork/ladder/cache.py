"""Earlier answers, for an outage or for a request that is bound to get the same answer again."""

import hashlib
from dataclasses import dataclass, replace

from cachetools import TTLCache

from formwork.ask import Ask
from formwork.ladder.clock import now
from formwork.ladder.settings import CacheSettings
from formwork.outcome import Answer
from formwork.parts import transcript

_ENTRY_OVERHEAD = 500  # counted as characters, so that tiny answers cannot fill memory
_SCORE_SIZE = 150


@dataclass(frozen=True)
class _Entry:
    answer: Answer
    stored: float


class AnswerCache:
    def __init__(self, settings: CacheSettings) -> None:
        self._settings = settings
        self._seconds = max(settings.outage_seconds, settings.result_seconds)
        self._entries = TTLCache[bytes, _Entry](settings.max_characters, self._seconds, timer=now, getsizeof=_size)

    def keep(self, ask: Ask, answer: Answer) -> None:
        if not (self._seconds and ask.store and answer.finish_reason == "stop"):
            return
        key, entry = _key(ask), _Entry(answer, now())
        better_is_kept = answer.level != "primary" and key in self._entries
        if _size(entry) <= self._entries.maxsize and not better_is_kept:
            self._entries[key] = entry

    def for_outage(self, ask: Ask) -> Answer | None:
        return self._younger_than(self._settings.outage_seconds, ask)

    def for_repeat(self, ask: Ask) -> Answer | None:
        """Only the primary's answers repeat: one from the fallback would outlast the outage."""
        if ask.job.sampling.temperature > 0 and ask.job.sampling.seed is None:
            return None
        answer = self._younger_than(self._settings.result_seconds, ask)
        return answer if answer and answer.level == "primary" else None

    def _younger_than(self, seconds: float, ask: Ask) -> Answer | None:
        entry = self._entries.get(_key(ask)) if seconds else None
        return entry.answer if entry and now() - entry.stored < seconds else None


def _size(entry: _Entry) -> int:
    answer, parts = entry.answer, entry.answer.parts
    scores = sum(1 + len(logprob.rivals) for logprob in parts.logprobs)
    return len(transcript(answer.text, parts.calls)) + len(parts.thinking) + scores * _SCORE_SIZE + _ENTRY_OVERHEAD


def _key(ask: Ask) -> bytes:
    """All but the way of delivery. The job holds the tenant, so API keys never see each other's answers."""
    request = replace(ask, id="", stream=False, store=True, ladder=None, deadline_ms=None, fail_rungs=frozenset())
    return hashlib.sha256(repr(replace(request, user=None, trial=None, warning="")).encode()).digest()
