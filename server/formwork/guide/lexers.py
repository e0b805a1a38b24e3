"""The compiled forms of one grammar.

Despite its name, llguidance's `deep_copy` shares the lexer. That keeps the lexer warm from answer to answer. But its
limits count all those answers together, passing one ruins it for all, and it computes one mask at a time.
"""

import os
from dataclasses import dataclass, field
from weakref import WeakSet

from llguidance import LLMatcher, LLTokenizer

from formwork.verdict.notations import matcher_of

MASK_THREADS = min(os.cpu_count() or 1, 16)
USERS_PER_LEXER = 16  # past this a grammar gets another, up to one for each thread


@dataclass(eq=False)
class Lexer:
    start: LLMatcher  # which only ever is copied
    users: WeakSet[object] = field(default_factory=WeakSet)
    is_spent: bool = False


class Lexers:
    def __init__(self, grammar: str, tokenizer: LLTokenizer) -> None:
        self._grammar, self._tokenizer = grammar, tokenizer
        self._lexers = [self._compile()]

    def lend(self, user: object) -> Lexer:
        """This may compile. Threads that race here at worst compile one too many."""
        sound = [lexer for lexer in self._lexers if not lexer.is_spent]
        if len(sound) < MASK_THREADS and all(len(lexer.users) >= USERS_PER_LEXER for lexer in sound):
            sound.append(self._compile())
        self._lexers = sound
        lexer = min(sound, key=lambda lexer: len(lexer.users))
        lexer.users.add(user)
        return lexer

    def _compile(self) -> Lexer:
        return Lexer(matcher_of(self._grammar, self._tokenizer))
