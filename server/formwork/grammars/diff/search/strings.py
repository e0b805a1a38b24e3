"""A string that matches some patterns and formats and not others. llguidance decides whether one exists."""

import json
from collections.abc import Callable, Iterator
from itertools import chain

from formwork.grammars.diff.search.demands import FAILS, failed
from formwork.grammars.diff.search.finds import MAX_SIZE, Find, Finder, Found, Miss
from formwork.guide.closing.samples import sample_of
from formwork.guide.closing.walker import Walker
from formwork.guide.lowering.case import Case
from formwork.guide.lowering.characters import spelled
from formwork.guide.lowering.formats import EXACT
from formwork.guide.lowering.nodes import UNMASKED, Node
from formwork.guide.lowering.strings import quoted, string_terms
from formwork.verdict.patterns import pattern_test

MAX_REJECTIONS = 200  # of texts that a grammar allowed and the validator did not
STRETCHED_PLACES = 40
PLAIN_SAMPLES = ["a", "", "b", "0", "A", "a b", "(", "{", "é"]
# The walk tries printable ASCII by itself, and would come to these last.
RARE_CHARACTERS = ["é", "中", "\n", "\t", "\\"]
FORMAT_SAMPLES = {
    "date": "2000-01-01",
    "time": "00:00:00Z",
    "date-time": "2000-01-01T00:00:00Z",
    "duration": "P1D",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "email": "a@example.com",
    "idn-email": "é@example.com",
    "hostname": "example.com",
    "idn-hostname": "é.example.com",
    "uri": "https://example.com/a",
    "iri": "https://example.com/é",
    "json-pointer": "/a",
}
WIDER_FORMATS = {
    "email": {"idn-email"},
    "uri": {"uri-reference", "iri", "iri-reference"},
    "uri-reference": {"iri-reference"},
    "iri": {"iri-reference"},
}


def find_string(case: Case, finder: Finder) -> Find:
    least, most = case.span("Length")
    wider = {name for format_ in case.every("format") for name in WIDER_FORMATS.get(format_, ())}
    if (
        (most is not None and most < least)
        or not wider.isdisjoint(failed(case, "format"))
        or not set(case.every("pattern")).isdisjoint(case.every("notPattern"))
    ):
        return Miss.EMPTY
    fits = _test_of(case, finder)
    samples = [FORMAT_SAMPLES[name] for name in case.every("format") if name in FORMAT_SAMPLES]
    samples += map(sample_of, case.every("pattern"))
    text = next(filter(fits, _guesses(samples, least)), None) if least <= MAX_SIZE else None
    if text is None:
        unlike = [Node({"notPattern": f"^({EXACT[name]})$"}) for name in failed(case, "format") if name in EXACT]
        terms, _ = string_terms(case.joined(tuple(unlike)))
        if not terms:  # where they are not exact they allow too much, so this is a proof all the same
            return Miss.EMPTY
        pieces = [spelled(sample).encode(errors="ignore") for sample in (*samples, *RARE_CHARACTERS) if sample]
        written = least <= MAX_SIZE and walk(f"start: T\nT: {quoted(terms)}", _reading(fits), pieces, finder.tick)
        text = json.loads(written) if written else None
    return Miss.UNKNOWN if text is None else Found(text, 1 + len(text))


def walk(grammar: str, wanted: Callable[[str], bool], samples: list[bytes], tick: Callable[[], None]) -> str | None:
    """A short text of the grammar that is wanted."""
    walker, rejections = Walker(grammar), 0

    def is_over() -> bool:
        nonlocal rejections
        tick()
        if not walker.may_end:
            return False
        if wanted(walker.text.decode()):
            return True
        rejections += 1
        return rejections == MAX_REJECTIONS

    return walker.text.decode() if walker.reach(is_over, samples) and rejections < MAX_REJECTIONS else None


def _reading(fits: Callable[[str], bool]) -> Callable[[str], bool]:
    return lambda written: fits(json.loads(written))


def _test_of(case: Case, finder: Finder) -> Callable[[str], bool]:
    least, most = case.span("Length")
    excluded = set(case.excluded("string"))
    validated = [part for part in case.parts if part.keywords.keys() & {"format", UNMASKED}]

    def fits(text: str) -> bool:
        finder.tick()
        return (
            least <= len(text) <= (len(text) if most is None else most)
            and text not in excluded
            and all(pattern_test(pattern)(text) for pattern in case.every("pattern"))
            and not any(pattern_test(pattern)(text) for pattern in case.every("notPattern"))
            and all(finder.accepts(part, text) for part in validated)
            and not any(finder.accepts(failure.part, text) for failure in case.every(FAILS))
        )

    return fits


def _guesses(samples: list[str], least: int) -> Iterator[str]:
    """Most strings need no automaton. One that is too short is stretched at each of its characters in turn."""
    for sample in chain(samples, PLAIN_SAMPLES):
        if (missing := least - len(sample)) <= 0:
            yield sample
            continue
        for place in reversed(range(len(sample))[-STRETCHED_PLACES:]):
            yield sample[:place] + sample[place] * missing + sample[place:]
        yield sample + "a" * missing
