"""Notices when a request that should be repeatable gets another answer than last time."""

from cachetools import LRUCache

from formwork.outcome import Outcome

REMEMBERED = 10_000


class Repeats:
    """Holds hashes and request ids, and no text."""

    def __init__(self) -> None:
        self._seen: LRUCache[int, tuple[int, str]] = LRUCache(REMEMBERED)

    def differs_from(self, outcome: Outcome) -> str | None:
        """The id of the last request with the same input, if the same model answered it differently."""
        ask, answer, job = outcome.ask, outcome.answer, outcome.ask.job
        repeatable = job.sampling.temperature == 0 or job.sampling.seed is not None
        if not repeatable or answer is None or answer.level not in ("primary", "fallback"):
            return None
        prompt = (job.tenant, job.messages, job.constraint, ask.fallback_messages, ask.show_schema, ask.prompt_version)
        decoding = (repr(job.sampling), job.max_tokens, job.stop, job.on_length, ask.mode)
        extras = (job.toolbox, job.thinking, repr(job.template_options), job.raw, ask.grammar, ask.grammar_hash)
        key, digest = (
            hash((answer.model, answer.level, prompt, decoding, extras)),
            hash((answer.text, answer.parts.calls)),
        )
        earlier_digest, earlier_id = self._seen.get(key, (digest, None))
        self._seen[key] = (digest, ask.id)
        return earlier_id if earlier_digest != digest else None
