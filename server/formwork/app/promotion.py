"""Promoting a version: the checks that it must pass, and the release that follows."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from formwork.app.settings import Settings
from formwork.bench.versions import evidence
from formwork.errors import GrammarFileError, RequestError
from formwork.grammars.definition import Floor
from formwork.grammars.diff import diff_versions
from formwork.grammars.lint import lint_version
from formwork.grammars.registry import Registry
from formwork.grammars.version import Version
from formwork.ladder.rollout.plan import plan_for
from formwork.ladder.rollout.release import Release, adopted
from formwork.ladder.rollout.releases import Releases, Served


class Promotion:
    def __init__(self, settings: Settings, registry: Registry, releases: Releases, version_id: str) -> None:
        self.overridden: list[str] = []  # what `force` went past
        self._settings = settings
        self._registry = registry
        self._releases = releases
        registry.remember(releases.served())
        self._new = new = registry.get(version_id)
        history = releases.history(new.name)
        self._is_first = not history
        self._history = history or [adopted(new.name, registry.get(new.name).label)]

    def make(self, share: float, expected: Collection[str], force: bool, reason: str) -> Release:
        last, new = self._history[-1], self._new
        if last.candidate not in (None, new.label):
            raise RequestError(f"{new.name} is in a rollout: {last}. Promote that with --all, or roll it back, first.")
        if last.stable == new.label:
            return self._stored(last)
        old = self._stable()
        stamped = {*old.stamps("primary"), *new.stamps("primary")}
        plan = plan_for(old.constraint, new.constraint, expected, stamped)
        # A version cannot change once it is out, so it is checked again only to widen what was forced.
        is_checked = last.candidate and (not last.forced or share <= last.share)
        self.overridden = [] if is_checked else list(self._obstacles(old))
        if self.overridden and not force:
            listed = "".join(f"\n- {obstacle}" for obstacle in self.overridden)
            raise RequestError(f"{new.id} was not promoted.{listed}\nMend these, or go ahead with --force.")
        self._stored(last)
        for version in old, new:  # or an edit could come between the checks and the first request
            self._releases.hold(Served(version.id, version.hash, version.content))
        forced = last.forced if is_checked else bool(self.overridden)
        plan = last.plan if last.candidate and not expected else plan
        return self._stored(last.promoted(new.label, share, plan, forced, reason))

    def cautions(self) -> Iterator[str]:
        """Signs that the command has other settings than the server."""
        if self._is_first:
            yield "No server had used this ledger for the grammar. If one is running, give its --config or --data-dir."
        if self._settings.fallback is None and self._new.definition.floor != Floor():
            yield "The floor was not checked, as the settings name no fallback. If the server has one, name it here."

    def _stored(self, release: Release) -> Release:
        """Add it, unless it is there. Another command, or a server, may have come first with something else."""
        if not self._releases.add(release):
            now = self._releases.current()[release.grammar]
            if replace(now, time=release.time) != release:
                raise RequestError(f"{now.grammar} changed during the checks: {now}. Nothing was promoted.")
        return release

    def _stable(self) -> Version:
        """As it was served, since its file may be what has gone wrong."""
        stable = self._registry.recall(f"{self._new.name}@{self._history[-1].stable}")
        if self._registry.is_stand_in and self._registry.problem_of(stable):
            raise RequestError(
                f"There are no grammars here but the bundled ones, and the {stable.id} that is being served is not one "
                "of those. Give the server's --grammars."
            )
        return stable

    def _obstacles(self, old: Version) -> Iterator[str]:
        new, settings = self._new, self._settings
        if problem := self._registry.problem_of(new):
            yield f"lint: {problem}"
        try:
            cases = self._registry.cases(new.name)
        except GrammarFileError as error:
            cases = ()
            yield f"lint: {error}"
        yield from (f"lint: {finding}" for finding in lint_version(new, cases) if finding.is_error)
        difference = diff_versions(old, new)
        if difference.breaking is not False:
            yield f"diff: {difference.summary} See `formwork grammar diff {old.id} {new.id}`."
        models = settings.primary.model, settings.fallback.model if settings.fallback else None
        yield from (f"compare: {each}" for each in evidence.obstacles(settings.data_dir, old, new, *models, cases))
        pairs = zip(self._history, self._history[1:], strict=False)
        ends = [end for trial, end in pairs if (trial.stable, trial.candidate) == (old.label, new.label)]
        if ends and ends[-1].action == "auto-rollback":
            yield f"history: it was rolled back by itself, as {ends[-1].reason}."
