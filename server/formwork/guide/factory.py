"""Builds guides inside an engine's process."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Condition

from cachetools import LRUCache, cached

from formwork.errors import EngineError
from formwork.guide.barring import Barring
from formwork.guide.drafts.drafter import Drafter
from formwork.guide.drafts.memory import DraftMemory
from formwork.guide.files_matcher import FilesMatcher
from formwork.guide.guide import Guide
from formwork.guide.lexers import Lexers
from formwork.guide.llguidance_matcher import LLGuidanceMatcher
from formwork.guide.matcher import AnyText, Matcher
from formwork.guide.metered import Metered
from formwork.guide.outlines.compiler import compile_index
from formwork.guide.outlines.matcher import OutlinesMatcher
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary

COMPILE_CACHE_BYTES = 256 << 20
# An estimate of a compiled matcher's size: a fixed part, and a part for each character of its grammar.
MATCHER_BYTES, BYTES_PER_CHARACTER = 1 << 20, 100
INDEX_GROWTH = 3  # an Outlines index in memory, against its packed form

Compiled = tuple[Callable[[], Matcher], int]  # what makes a grammar's matchers, and its size


class GuideFactory:
    """One to a model. It holds what requests share: compiled grammars and the draft memory."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._memory = DraftMemory()
        cache: LRUCache[object, Compiled] = LRUCache(COMPILE_CACHE_BYTES, getsizeof=lambda entry: entry[1])
        self._compiled = cached(cache, condition=Condition())(self._compile)

    def build(self, spec: GuideSpec, prompt: Sequence[int]) -> Guide:
        """This may compile, so call it off the decoding loop. It is safe on several threads."""
        matcher = AnyText() if spec.grammar is None else self._compiled(spec.grammar, spec.outlines)[0]()
        if spec.grammar and not (spec.is_json or spec.outlines):  # it is in the caller's own words
            matcher = Metered(matcher)
        if spec.is_files:
            matcher = FilesMatcher(matcher, self.vocabulary)
        if spec.bars:
            matcher = Barring(matcher, self.vocabulary, [bar.encode("latin-1") for bar in spec.bars])
        drafter = Drafter(self.vocabulary, self._memory, spec, prompt) if spec.drafts else None
        guide = Guide(self.vocabulary, matcher, drafter)
        if not all(map(guide.accept, spec.written)):
            raise EngineError("The beginning of the answer does not fit its grammar.")
        return guide

    def _compile(self, grammar: str, outlines: str | None) -> Compiled:
        if outlines:
            index, size = compile_index(outlines, grammar, self.vocabulary.pieces, min(self.vocabulary.end_tokens))
            return partial(OutlinesMatcher, self.vocabulary, index), INDEX_GROWTH * size
        lexers = Lexers(grammar, self.vocabulary.tokenizer)
        return partial(LLGuidanceMatcher, self.vocabulary, lexers), MATCHER_BYTES + BYTES_PER_CHARACTER * len(grammar)
