"""Keeps what compiling a constraint gave, a refusal included."""

from collections.abc import Callable
from copy import copy
from threading import Condition, Lock
from typing import TypeVar

from cachetools import LRUCache, TTLCache, cached

from formwork.constraint import Constraint
from formwork.errors import ConstraintError

CACHED_CHARACTERS = 2 << 20  # of schemas and grammars
CACHED_REFUSALS = 1024
REFUSAL_SECONDS = 60  # a time limit may have been passed only because the machine was busy

Compiled = TypeVar("Compiled")


def compiled_once(
    compile_it: Callable[[Constraint], Compiled], weight: Callable[[Compiled], int]
) -> Callable[[Constraint], Compiled]:
    """Threads that bring the same constraint wait for the first of them."""
    refusals: TTLCache[str, ConstraintError] = TTLCache(CACHED_REFUSALS, REFUSAL_SECONDS)
    lock = Lock()

    @cached(LRUCache(CACHED_CHARACTERS, getsizeof=weight), condition=Condition())
    def compiled(constraint: Constraint) -> Compiled:
        with lock:
            if refusal := refusals.get(constraint.fingerprint):
                raise copy(refusal)
        try:
            return compile_it(constraint)
        except ConstraintError as error:
            with lock:
                refusals[constraint.fingerprint] = copy(error)  # without its traceback, which holds all the work
            raise

    return compiled
