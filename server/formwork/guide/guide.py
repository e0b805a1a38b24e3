"""Steers one request: says which tokens may come next, and which probably will."""

from formwork.guide.drafts.drafter import Drafter
from formwork.guide.llguidance_matcher import MaskQueue
from formwork.guide.matcher import AnyText, Matcher
from formwork.guide.vocabulary import Mask, Vocabulary, allow_only
from formwork.job import Finish


class Guide:
    """Its whole state is a function of `tokens`, so a rollback is exact."""

    def __init__(self, vocabulary: Vocabulary, matcher: Matcher, drafter: Drafter | None) -> None:
        self.vocabulary = vocabulary
        self.tokens: list[int] = []
        self.constrains = not isinstance(matcher, AnyText)
        self._matcher = matcher
        self._drafter = drafter

    @property
    def finish(self) -> Finish | None:
        """Why the answer is over, if it is. A finished document needs no end token."""
        return "stop" if self._has_end_token or self._matcher.is_finished() else None

    def fill_mask(self, mask: Mask) -> None:
        if self.finish:
            allow_only(mask, self.vocabulary.end_tokens)
        else:
            self._matcher.fill_mask(mask)

    def queue_mask(self, queue: MaskQueue, row: int) -> None:
        if self.finish:
            self.fill_mask(queue.masks[row])
        else:
            queue.add(self._matcher, row)

    def accept(self, token: int) -> bool:
        """Take the token, or refuse it and stay as before."""
        if self._has_end_token:
            return False
        if token in self.vocabulary.end_tokens:
            fits = self._matcher.is_accepting()
        else:
            fits = not self.finish and self._matcher.accept(token)
        if fits:
            self.tokens.append(token)
        return fits

    def rollback(self, count: int) -> None:
        if count:
            self._matcher.rollback(count - self._has_end_token)
            del self.tokens[-count:]

    def learn(self) -> None:
        """Let later drafts profit from the tokens so far. Call it only where none of them will be rolled back."""
        if self._drafter:
            self._drafter.learn(self.tokens)

    def draft(self, limit: int, threshold: float) -> list[int]:
        """Propose up to `limit` legal tokens, stopping where the chance that all hold falls below `threshold`.

        It learns first, so the same rule holds as for `learn`.
        """
        if not self._drafter or self.finish:
            return []
        self.learn()
        start = len(self.tokens)
        with self._drafter.looking_ahead():
            self._extend(self._drafter, start + limit, threshold)
        # The position before the last token of an answer predicts it, and nothing need be computed after it.
        draft = self.tokens[start : -1 if self.finish else None]
        self.rollback(len(self.tokens) - start)
        return draft

    def _extend(self, drafter: Drafter, length: int, threshold: float) -> None:
        chance = 1.0
        while len(self.tokens) < length and not self.finish:
            forced = self._matcher.forced_tokens()
            guesses = [(1.0, forced[0])] if forced else drafter.guesses()
            chance *= self._accept_likeliest(guesses, threshold / chance)
            if not chance:
                return
            drafter.step(self.tokens[-1])

    def _accept_likeliest(self, guesses: list[tuple[float, int]], least: float) -> float:
        """Accept the first legal guess if its chance is at least `least`, and return that chance, or else 0."""
        legal = 1.0
        for chance, token in guesses:
            if self.accept(token):
                if chance >= least * legal:
                    return min(1.0, chance / legal)
                self.rollback(1)
                break
            legal -= chance
        return 0.0

    @property
    def _has_end_token(self) -> bool:
        return bool(self.tokens) and self.tokens[-1] in self.vocabulary.end_tokens
