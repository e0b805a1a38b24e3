"""What the latest comparison of two versions found, kept for `promote`."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from formwork.bench.errors import RunError
from formwork.grammars.golden import Golden
from formwork.grammars.version import Version


class _Result(BaseModel):
    time: datetime
    primary: str
    fallback: str | None
    obstacles: list[str]
    cases: str | None = None  # a digest of the golden cases, unless a suite took their place


def record(
    data_dir: Path,
    old: Version,
    new: Version,
    primary: str,
    fallback: str | None,
    obstacles: Sequence[str],
    cases: Sequence[Golden] = (),
) -> None:
    """Results only ever get added, so that two commands at once lose nothing."""
    result = _Result(
        time=datetime.now(UTC),
        primary=primary,
        fallback=fallback,
        obstacles=list(obstacles),
        cases=_digest(cases, old, new) if cases else None,
    )
    path = _path(data_dir, old, new)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(f"\n{result.model_dump_json()}".encode())
    except OSError as error:
        raise RunError(f"Cannot keep the result in {path}: {error.strerror}") from None


def obstacles(
    data_dir: Path, old: Version, new: Version, primary: str, fallback: str | None, cases: Sequence[Golden]
) -> list[str]:
    """Why `new` may not take the place of `old` on these models. None, if their latest comparison passed."""
    path, advice = _path(data_dir, old, new), f"Run `formwork grammar compare {old.id} {new.id}`"
    try:
        lines = path.read_bytes().split(b"\n")[:0:-1]
        results = map(_Result.model_validate_json, lines)
        if result := next((each for each in results if (each.primary, each.fallback) == (primary, fallback)), None):
            is_stale = result.cases not in (None, _digest(cases, old, new))
            return [f"The golden cases have changed since the comparison. {advice}."] if is_stale else result.obstacles
        other = _Result.model_validate_json(lines[0])
    except FileNotFoundError:
        return [f"{old.id} and {new.id} have not been compared as they now stand. {advice}."]
    except (OSError, ValidationError, IndexError):
        return [f"The result in {path} cannot be read. {advice}."]
    return [
        f"{old.id} and {new.id} were compared on {_models(other.primary, other.fallback)}, but the settings name "
        f"{_models(primary, fallback)}. {advice} with the settings that you serve with, and use them here too."
    ]


def folder_of(data_dir: Path, version: Version) -> Path:
    return data_dir / "comparisons" / version.name


def _path(data_dir: Path, old: Version, new: Version) -> Path:
    """The labels count too, since a version may stamp its own into its prompt."""
    return folder_of(data_dir, new) / f"{old.id}-{old.hash}-{new.label}-{new.hash}.jsonl"


def _digest(cases: Sequence[Golden], *versions: Version) -> str:
    """Of what these versions are asked and scored on, so that labels for a later one call for no new comparison."""
    scored = sorted(repr((case.conversation, [case.expected_of(each) for each in versions])) for case in cases)
    return hashlib.sha256("\n".join(scored).encode()).hexdigest()[:16]


def _models(primary: str, fallback: str | None) -> str:
    return f"{primary} with {f'the fallback {fallback}' if fallback else 'no fallback'}"
