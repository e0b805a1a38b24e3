"""The grammars in a folder, and the rule that a version never changes once it has been served."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Self

from formwork.errors import GrammarFileError, StartupError, UnknownGrammarError
from formwork.grammars.folder import Folder, Loaded, entries, holds_versions, read_folder, strays_among
from formwork.grammars.golden import Golden, load_cases
from formwork.grammars.loading import restore_version
from formwork.grammars.version import Version

_PACKAGE = Path(__file__).parents[1]
_LOCAL = Path("grammars")
_LISTED = 200
_NEW = Folder()


def bundled_folder() -> Path:
    """A wheel holds them inside the package, and a checkout at its top."""
    packaged = _PACKAGE / "bundled_grammars"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / "grammars"


class Registry:
    """Look-ups touch no file, so no name can reach one. They are safe while another thread reloads."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder or bundled_folder()
        self.is_stand_in = folder is None  # the bundled grammars serve until the working directory has its own
        self._grammars: dict[str, Folder] = {}
        self._served: dict[str, str] = {}  # each one's content, by its id
        self._restored: dict[tuple[str, str], Version] = {}

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        if folder is not None and not folder.is_dir():
            raise StartupError(f"Setting grammars: {folder} is not a folder")
        registry = cls(folder)
        registry.reload()
        return registry

    def names(self) -> list[str]:
        return [name for name, grammar in self._grammars.items() if grammar.files]

    def labels(self, name: str) -> list[str]:
        """Oldest first, with those whose file is broken."""
        return list(self._grammar(name).files)

    def versions(self, name: str) -> list[Version]:
        """Those that can be served, oldest first."""
        grammar = self._grammar(name)
        return [found for label in grammar.files if isinstance(found := self._usable(name, grammar, label), Version)]

    def get(self, reference: str) -> Version:
        """What `name@version` serves. A bare name gives the oldest version, though a rollout may know better."""
        name, at, label = reference.partition("@")
        grammar = self._grammar(name)
        if at and label not in grammar.files:
            known = _listed(f"{name}@{each}" for each in grammar.files)
            raise UnknownGrammarError(f"{name} has no version {label!r}. These are: {known}.", "formwork.grammar")
        found = self._usable(name, grammar, label or next(iter(grammar.files)))
        if isinstance(found, GrammarFileError):
            raise GrammarFileError(found.place, found.reason)  # a new one, or its traceback would grow with each raise
        return found

    def recall(self, reference: str) -> Version:
        """As `get`, but a version that has been served needs no file. A rollout may still name it."""
        name, _, label = reference.partition("@")
        is_deleted = label not in self._grammar(name).files and reference in self._served
        return self._as_served(reference) if is_deleted else self.get(reference)

    def cases(self, name: str) -> tuple[Golden, ...]:
        """Read afresh, as serving has no use for them."""
        self._grammar(name)
        return load_cases(self.folder / name, self.folder.resolve())

    def problems(self, name: str | None = None) -> list[GrammarFileError]:
        """The files that are broken, and those that were edited after they were served."""
        grammars = self._grammars.values() if name is None else [self._grammar(name)]
        found = [each for grammar in grammars for each in (*grammar.strays, *grammar.files.values())]
        problems = map(self._problem_in, found)
        loose = strays_among(self.folder, list(self._grammars)) if name is None else ()
        return [problem for problem in (*problems, *loose) if problem]

    def problem_of(self, version: Version) -> GrammarFileError | None:
        """Why its file does not say what it serves."""
        if found := self._grammars.get(version.name, _NEW).files.get(version.label):
            return self._problem_in(found)
        reason = f"it is missing. Put it in place, or move on with `formwork grammar promote {version.name}@VERSION`."
        return GrammarFileError(f"{self.folder / version.name / version.label}.yaml:1", reason)

    def hold(self, version: Version) -> bool:
        """Note that it is being served, so that no edit changes it. True the first time."""
        is_new = version.id not in self._served
        self._served.setdefault(version.id, version.content)
        return is_new

    def is_held(self, version: Version) -> bool:
        return version.id in self._served

    def remember(self, served: Mapping[str, str]) -> None:
        """Hold the versions that earlier runs and other servers have served: each one's `content`, by its id."""
        self._served.update(served)

    def reload(self) -> bool:
        """Read again the files that have changed, and say whether any had."""
        before = self._grammars
        if self.is_stand_in and holds_versions(_LOCAL):
            self.folder, self.is_stand_in, before = _LOCAL, False, {}
        root = self.folder.resolve()
        if not root.is_dir():  # it may be being replaced
            return False
        names = sorted(entry.name for entry in entries(root) if entry.name[0] != ".")
        after = {name: read_folder(self.folder / name, root, before.get(name, _NEW)) for name in names}
        self._grammars = after
        return after.keys() != before.keys() or any(after[name] is not before[name] for name in after)

    def _grammar(self, name: str) -> Folder:
        grammar = self._grammars.get(name, _NEW)
        if not grammar.files:
            known = f"These are: {_listed(names)}." if (names := self.names()) else "There are none."
            strays = grammar.strays or strays_among(self.folder, list({f"{name}.yaml"} & self._grammars.keys()))
            hint = f" There are files of that name, but {strays[0].reason}." if strays else ""
            raise UnknownGrammarError(f"No grammar is named {name!r}.{hint} {known}", "formwork.grammar")
        return grammar

    def _usable(self, name: str, grammar: Folder, label: str) -> Loaded:
        found, version_id = grammar.last_good.get(label) or grammar.files[label], f"{name}@{label}"
        content = self._served.get(version_id)
        if content is None or (isinstance(found, Version) and found.content == content):
            return found
        return self._as_served(version_id)

    def _as_served(self, version_id: str) -> Version:
        key = version_id, self._served[version_id]
        return self._restored.get(key) or self._restored.setdefault(key, restore_version(*key))

    def _problem_in(self, found: Loaded) -> GrammarFileError | None:
        if isinstance(found, GrammarFileError):
            return found
        is_edited = self._served.get(found.id, found.content) != found.content
        return _edit(self._as_served(found.id), found) if is_edited else None


@lru_cache(maxsize=256)  # each request for the version asks
def _edit(served: Version, edited: Version) -> GrammarFileError:
    keys = [key for key, value in edited.definition if repr(value) != repr(getattr(served.definition, key))]
    key = next((key.removeprefix("json_") for key in keys if key != "description"), "")
    return GrammarFileError(
        edited.source.place(key),
        f"{edited.id} was edited after it was served (hash {served.hash}, now {edited.hash}), and goes on being served "
        f"as it was. Make the change in a new version, or for a draft run `formwork grammar amend {edited.id}`.",
    )


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_LISTED]) + (f" and {len(every) - _LISTED:,} more" if len(every) > _LISTED else "")
