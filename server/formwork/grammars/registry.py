"""The grammars in a folder, and the rule that a version never changes once it has been served."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from formwork.errors import GrammarFileError, StartupError, UnknownGrammarError
from formwork.grammars.folder import Folder, Loaded, entries, read_folder, strays_among
from formwork.grammars.golden import Golden, load_cases
from formwork.grammars.loading import restore_version
from formwork.grammars.version import Version

_PACKAGE = Path(__file__).parents[1]
_LISTED = 200
_NEW = Folder()


def bundled_folder() -> Path:
    """A wheel holds them inside the package, and a checkout at its top."""
    packaged = _PACKAGE / "bundled_grammars"
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / "grammars"


class Registry:
    """Look-ups touch no file, so no name can reach one. They are safe while another thread reloads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._grammars: dict[str, Folder] = {}
        self._served: dict[str, str] = {}  # each one's content, by its id
        self._restored: dict[tuple[str, str], Version] = {}

    @classmethod
    def open(cls, folder: Path | None = None) -> Self:
        """With no folder: `grammars` in the working directory if it is there, and else the bundled ones."""
        if folder is not None and not folder.is_dir():
            raise StartupError(f"Setting grammars: {folder} is not a folder")
        registry = cls(folder or (Path("grammars") if Path("grammars").is_dir() else bundled_folder()))
        registry.reload()
        return registry

    def names(self) -> list[str]:
        return [name for name, grammar in self._grammars.items() if grammar.files]

    def labels(self, name: str) -> list[str]:
        """Oldest first, with those whose file is broken."""
        return list(self._grammar(name).files)

    def candidates(self, name: str) -> list[str]:
        """The labels that can be served, and the oldest even if it cannot: no later one may stand in for it unasked."""
        grammar = self._grammar(name)
        return [
            label
            for index, label in enumerate(grammar.files)
            if index == 0 or label in grammar.last_good or f"{name}@{label}" in self._served
        ]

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

    def cases(self, name: str) -> tuple[Golden, ...]:
        """Read afresh, as serving has no use for them."""
        self._grammar(name)
        return load_cases(self.folder / name, self.folder.resolve())

    def problems(self, name: str | None = None) -> list[GrammarFileError]:
        """The files that are broken, and those that were edited after they were served."""
        grammars = self._grammars.values() if name is None else [self._grammar(name)]
        found = [each for grammar in grammars for each in (*grammar.strays, *grammar.files.values())]
        problems = [each if isinstance(each, GrammarFileError) else self._edit_of(each) for each in found]
        loose = strays_among(self.folder, list(self._grammars)) if name is None else ()
        return [problem for problem in (*problems, *loose) if problem]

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
        root, before = self.folder.resolve(), self._grammars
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
            raise UnknownGrammarError(f"No grammar is named {name!r}. {known}", "formwork.grammar")
        return grammar

    def _usable(self, name: str, grammar: Folder, label: str) -> Loaded:
        found, version_id = grammar.last_good.get(label) or grammar.files[label], f"{name}@{label}"
        content = self._served.get(version_id)
        if content is None or (isinstance(found, Version) and found.content == content):
            return found
        if (version_id, content) not in self._restored:
            self._restored[version_id, content] = restore_version(version_id, content)
        return self._restored[version_id, content]

    def _edit_of(self, version: Version) -> GrammarFileError | None:
        if self._served.get(version.id, version.content) == version.content:
            return None
        served = restore_version(version.id, self._served[version.id])
        keys = [key for key, value in version.definition if repr(value) != repr(getattr(served.definition, key))]
        key = next((key.removeprefix("json_") for key in keys if key != "description"), "")
        return GrammarFileError(
            version.source.place(key),
            f"{version.id} was edited after it was served (hash {served.hash}, now {version.hash}), and goes on "
            "being served as it was. Put the file back, and make the change in a new version.",
        )


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    return ", ".join(every[:_LISTED]) + (f" and {len(every) - _LISTED:,} more" if len(every) > _LISTED else "")
