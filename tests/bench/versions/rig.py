"""A grammar on disk, and comparisons of its versions on a scripted engine."""

import json

from formwork.bench.gate import Thresholds
from formwork.bench.suite.grammars import golden_cases
from formwork.bench.versions.contest import Contest
from formwork.bench.versions.verdict import judge_versions
from formwork.grammars.registry import Registry
from tests.bench.rig import number_of, run_on, scripted, write_lines

TEXT, FLAG = {"type": ["string", "null"]}, {"type": "boolean"}
FIELDS = {"city": TEXT, "urgent": FLAG}
TRUTH = {"city": "Oslo", "urgent": False}
THRESHOLDS = Thresholds(failure_rise=0.01, accuracy_drop=0.05, token_rise=None)


def version(fields=FIELDS, **keys):
    return {"schema": {"type": "object", "properties": fields, "additionalProperties": False}, **keys}


def write_grammar(folder, old, new, labels):
    """The prompts say whose they are, so that a script can tell."""
    (folder := folder / "trip").mkdir(parents=True, exist_ok=True)
    for label, keys in (("v1", old), ("v2", new)):
        prompts = {"primary": f"{label} primary", "fallback": f"{label} fallback"}
        (folder / f"{label}.yaml").write_text(json.dumps({"prompts": prompts} | keys))
    rows = ({"id": f"c{n}", "input": f"question {n}.", "expected": label} for n, label in enumerate(labels))
    write_lines(folder / "cases.jsonl", rows)
    return Registry.open(folder.parent)


async def contests(folder, answer, old=None, new=None, labels=(TRUTH,) * 12, levels=("primary", "fallback")):
    """`answer` takes a version's label, the level and the case's number, and gives a document, a text or an error."""
    registry = write_grammar(folder, old or version(), new or old or version(), labels)
    versions = registry.get("trip@v1"), registry.get("trip@v2")

    def reply(job):
        given = answer(*job.messages[0].content.split()[:2], number_of(job))
        return json.dumps(given) if isinstance(given, dict) else given

    async def run(each, level):
        return await run_on(scripted(reply), golden_cases(registry, "trip", each), arms=("guided",), level=level)

    return [Contest(*versions, *[await run(each, level) for each in versions]) for level in levels]


async def compared(folder, answer, thresholds=THRESHOLDS, **options):
    return judge_versions(await contests(folder, answer, **options), thresholds)


def but(label, level, cases, answer, otherwise=TRUTH):
    """Right, but for the first so many cases of one version on one level."""
    return lambda *place: answer if place[:2] == (label, level) and place[2] < cases else otherwise
