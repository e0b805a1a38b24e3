"""Which side of a rollout a request falls on."""

import hashlib
import hmac
import secrets

from formwork.ask import Ask
from formwork.assignment import Assignment
from formwork.ladder.rollout.release import Release

_SECRET = secrets.token_bytes(16)


def assign(release: Release, ask: Ask) -> Assignment:
    """The same on every server. A wider share keeps those who had the candidate, and a new candidate draws anew."""
    said = ["user", ask.user] if ask.user else [part for turn in ask.job.messages for part in (turn.role, turn.content)]
    hashed = hashlib.sha256(f"{release.grammar}@{release.candidate}".encode())
    for part in said:
        hashed.update(b"\0" + part.encode(errors="surrogatepass"))
    digest = hashed.digest()
    on_candidate = int.from_bytes(digest[:8]) < release.share * 2**64
    # The unit is stored, and a plain digest would confirm a guess at the user or the input.
    unit = digest[8:15] if ask.store else hmac.digest(_SECRET, digest, "sha256")[:7]
    return Assignment(release.grammar, release.number, on_candidate, int.from_bytes(unit))
