"""The registry's versions, their diffs and their rollouts."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from formwork.api.console.door import ROOT
from formwork.api.console.rendering import page
from formwork.api.console.route import AdminRoute, form_of
from formwork.api.route import service_of
from formwork.app.service import Service
from formwork.errors import LedgerUnavailableError, RequestError
from formwork.grammars.diff import diff_versions

_diff = lru_cache(maxsize=32)(diff_versions)  # it can take seconds, and a version never changes

router = APIRouter(prefix=f"{ROOT}/grammars", route_class=AdminRoute)


@router.get("")
def grammars(request: Request) -> Response:
    service = service_of(request)
    registry = service.grammars
    try:
        releases, outage = service.rollouts.releases.current(), ""
    except LedgerUnavailableError as error:
        releases, outage = {}, str(error)
    versions = {name: registry.versions(name) for name in registry.names()}
    return page(request, "grammars.html", registry=registry, versions=versions, releases=releases, outage=outage)


@router.get("/{name}")
def grammar(request: Request, name: str, old: str = "", new: str = "") -> Response:
    """Unless told otherwise, it compares the two sides of the rollout, or else the two newest versions."""
    service = service_of(request)
    registry = service.grammars
    versions, rollout = registry.versions(name), _rollout(service, name)
    labels, release = [version.label for version in versions], rollout["release"]
    sides = [release.stable, release.candidate] if release else []
    pair = [old, new] if old and new else sides if sides and set(sides) <= set(labels) else labels[-2:]
    diff = _diff(*(registry.get(f"{name}@{label}") for label in pair)) if len(pair) == 2 else None
    problems = registry.problems(name)
    return page(
        request, "grammar.html", name=name, versions=versions, problems=problems, pair=pair, diff=diff, **rollout
    )


@router.post("/{name}/rollback")
async def roll_back(request: Request, name: str) -> Response:
    """The form names the version to withdraw, so a stale page or a second click withdraws no other."""
    version = (await form_of(request)).get("version")
    if not version:
        raise RequestError("The form names no version to withdraw.")
    service = service_of(request)
    service.grammars.labels(name)  # an unknown name is a 404
    await run_in_threadpool(service.rollouts.roll_back, name, version, "From the operator's page")
    return RedirectResponse(f"{ROOT}/grammars/{quote(name)}", 303)


def _rollout(service: Service, name: str) -> dict[str, Any]:
    releases = service.rollouts.releases
    try:
        history = releases.history(name)
        # After a rollback, the evidence that matters is that of the trial which it ended.
        trial = next((release for release in reversed(history[-2:]) if release.candidate), None)
        return {
            "outage": "",
            "history": history,
            "release": history[-1] if history else None,
            "previous": releases.previous(name),
            "trial": trial,
            "evidence": trial and releases.evidence(trial),
        }
    except LedgerUnavailableError as error:
        return {"outage": str(error), "release": None}
