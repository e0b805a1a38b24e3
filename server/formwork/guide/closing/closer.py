"""Keeps track of where an answer could still be ended within its budget, and goes back there when it must."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from formwork.errors import RequestError
from formwork.guide.closing.ending import Ending
from formwork.guide.closing.endings import JsonEndings, TextEndings
from formwork.guide.cursor import path_of
from formwork.guide.runaways import Runaway
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Adjustment
from formwork.verdict.dialect import json_pointer

STRIDE = 4  # the fewest tokens between two looks for an exit
LOOKS_PER_ENDING = 16  # a long ending is sought less often, or the work would grow with its square
# Processor time for one answer's endings, and for one of them. With less than that left, a cut ends the answer whole.
SECONDS, SECONDS_PER_TOKEN, SECONDS_PER_ENDING = 4.0, 0.0005, 1.0
HELD_STRIDES = 2  # kept back from a stream, so that a cut can move to the end of the last whole item
LONGEST_ENDING = 1 << 14  # bytes
BYTES_PER_TOKEN = 16  # more than an ending averages
FIRST_WISH = 12  # tokens of the spare budget that are never set aside for later values


class Exit(NamedTuple):
    """After the answer's first `kept` tokens, these `tokens` end it within the budget."""

    kept: int
    tokens: list[int]
    ending: Ending


class BudgetError(RequestError):
    """Not even the shortest answer fits."""

    def __init__(self, needed: int, budget: int) -> None:
        super().__init__(
            f"The shortest valid answer needs at least {needed} tokens, and the budget is {budget}.", "max_tokens"
        )
        self.needed = needed


class Closer:
    """Until its time runs out, what it decides depends on the tokens alone, and not on how many come at a time."""

    def __init__(self, endings: JsonEndings | TextEndings, vocabulary: Vocabulary, budget: int) -> None:
        self.tokens: list[int] = []
        self.adjusted: dict[str, Adjustment] = {}
        self.is_complete = False  # whether a cut has ended the answer
        self._endings, self._vocabulary, self._budget = endings, vocabulary, budget
        self._text = bytearray()
        self._stride = self._next_look = STRIDE
        self._seconds_left = SECONDS
        self._is_short = False  # whether the answer is known not to fit
        self._exits: list[Exit] = []
        self._share = 0.0  # of its wish, which is set aside for each value still to come
        if ending := self._find(b"", LONGEST_ENDING):
            tokens = vocabulary.encode(ending.text)
            if len(tokens) > budget:
                raise BudgetError(len(tokens), budget)
            self._share = min(1, (budget - len(tokens)) / (sum(ending.wishes.values()) + FIRST_WISH))
            self._exits = [Exit(0, tokens, ending)] if ending.is_whole else []

    @property
    def has_exit(self) -> bool:
        return bool(self._exits)

    @property
    def settled(self) -> int:
        """How many tokens no cut will take back."""
        return self._exits[0].kept if self._exits else 0

    def take(self, tokens: Sequence[int]) -> bool:
        """Take the model's tokens. False means that it has to stop, and some may have been left."""
        for token in tokens:
            self.tokens.append(token)
            self._seconds_left += SECONDS_PER_TOKEN
            self._text += self._vocabulary.pieces[token]
            if len(self.tokens) == self._next_look:
                found = self._exit_at(len(self.tokens))
                self._next_look += self._stride
                if found:
                    self._exits = [*self._exits[-HELD_STRIDES:], found]
                elif self._is_short:  # until then, the model may know a shorter ending than the search does
                    return False
        return True

    def cut(self, cause: str, runaway: Runaway | None) -> int:
        """Go back to an exit, and follow it past the runaway, or else up to the next value that the model may write.

        Gives how many of the tokens were kept.
        """
        count, tokens, ending = self._best_exit()
        start = len(self._vocabulary.decode(self.tokens[:count]))
        end = ending.ends.get(runaway.start) if runaway else None
        if end:
            tokens = self._split(tokens, end - start, self._budget - count)
        offsets = list(accumulate((len(self._vocabulary.pieces[token]) for token in tokens), initial=start))
        if runaway and end:
            turns = [at for at in [bisect_left(offsets, end, 1)] if at < len(tokens)]
            self._note(runaway.pointer, f"shortened {cause}")
        else:
            wishes = ending.wishes if self._seconds_left > SECONDS_PER_ENDING else ()
            turns = [bisect_right(offsets, wish) - 1 for wish in wishes]
            self._is_short = True
        turn = next((at for at in turns if 0 < at < self._budget - count), None)
        forced, self.is_complete = turn or len(tokens), turn is None
        own, closed = self._text, self._text[:start] + self._vocabulary.decode(tokens)
        for touch in ending.touches:
            if (self.is_complete or touch.start < offsets[forced]) and not touch.agrees(own, closed):
                self._note(json_pointer(path_of(touch.frame)), f"{touch.verb} {cause}")
        self.tokens[count:], self._text = tokens[:forced], closed[: offsets[forced]]
        self._next_look = len(self.tokens) + STRIDE
        self._exits = [Exit(len(self.tokens), tokens[forced:], ending)]
        return count

    def _split(self, tokens: list[int], offset: int, room: int) -> list[int]:
        """One token for `"}` would end the object along with its string, though the model may have more to say."""
        text = self._vocabulary.decode(tokens)
        split = self._vocabulary.encode(text[:offset]) + self._vocabulary.encode(text[offset:])
        return split if len(split) <= room else tokens

    def _note(self, pointer: str, reason: str) -> None:
        self.adjusted.setdefault(pointer, Adjustment(pointer, reason))

    def _best_exit(self) -> Exit:
        """The latest of those near the last one that do the least damage."""
        latest = min(self._exits[-1].kept + STRIDE - 1, len(self.tokens))
        known = {found.kept: found for found in self._exits}
        counts = range(latest, self.settled - 1, -1)[: (HELD_STRIDES + 1) * STRIDE]
        judged: list[tuple[int, Exit]] = []
        for found in filter(None, (known.get(count) or self._exit_at(count) for count in counts)):
            judged.append((self._damage(found), found))
            if judged[-1][0] > judged[0][0] + 2:  # further back, it only gets worse
                break
        return min(judged, key=lambda entry: entry[0])[1]

    def _damage(self, found: Exit) -> int:
        closed = self._vocabulary.decode([*self.tokens[: found.kept], *found.tokens])
        return found.ending.damage + sum(not touch.agrees(self._text, closed) for touch in found.ending.touches)

    def _find(self, text: bytes, limit: int) -> Ending | None:
        if self._seconds_left <= 0:
            return None
        started = time.thread_time()
        ending = self._endings.find(text, limit, started + min(self._seconds_left, SECONDS_PER_ENDING))
        self._seconds_left -= time.thread_time() - started
        return ending

    def _exit_at(self, count: int) -> Exit | None:
        room = self._budget - count
        text = bytes(self._text[: len(self._text) - len(self._vocabulary.decode(self.tokens[count:]))])
        ending = self._find(text, min(LONGEST_ENDING, BYTES_PER_TOKEN * room))
        if not ending:
            return None
        tokens = self._vocabulary.encode(ending.text)
        self._stride = max(STRIDE, len(tokens) // LOOKS_PER_ENDING)
        set_aside = int(self._share * sum(ending.wishes.values()))
        return Exit(count, tokens, ending) if ending.is_whole and len(tokens) + set_aside <= room else None
