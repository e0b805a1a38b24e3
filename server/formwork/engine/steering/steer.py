"""Puts together what steers one job: the guide in the model's process, and the decoders that stand before it here."""

import json
from dataclasses import replace

from formwork.constraint import Constraint
from formwork.engine.decoder import Decoder
from formwork.engine.settings import ModelSettings
from formwork.engine.steering.closing import Closing
from formwork.engine.steering.going_back import GoingBack
from formwork.engine.steering.next_file import NextFile
from formwork.engine.steering.watched import Watched
from formwork.errors import ConstraintError
from formwork.guide.closing.closer import Closer
from formwork.guide.closing.endings import JsonEndings, TextEndings
from formwork.guide.lowering import lower_schema
from formwork.guide.notation import as_lark, as_regex
from formwork.guide.outlines.coverage import refuse_unenforced
from formwork.guide.runaways import Licence
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Job
from formwork.verdict.formats import listed, mismatch
from formwork.verdict.schema import validator_for


def steer(
    inner: Decoder, vocabulary: Vocabulary, settings: ModelSettings, job: Job, budget: int
) -> tuple[Decoder, GuideSpec]:
    """The decoder for this job alone, and the spec to send through it. This may compile, so call it on a thread."""
    constraint, spec = job.constraint, GuideSpec(tenant=job.tenant, drafts=settings.drafts)
    if constraint is None:
        return inner, spec
    spec = replace(spec, is_json=constraint.is_json, fingerprint=constraint.fingerprint)
    if job.stock_outlines:
        return inner, _for_outlines(replace(spec, drafts=False), constraint)
    if constraint.kind == "files":
        inner, spec = NextFile(inner, listed(constraint), vocabulary), replace(spec, is_files=True)
    licence = Licence(job)
    decoder: Decoder = Watched(inner, licence, vocabulary)
    # An ending is sought in llguidance's grammar, so the answer has to be written in it too. Only that can be framed
    # as a tool call, either.
    if (job.mask_backend or settings.mask_backend) == "outlines" and job.on_length != "close" and not job.toolbox:
        if constraint.is_json:
            refuse_unenforced(validator_for(constraint).document)
        return decoder, _for_outlines(spec, constraint)
    lowered = lower_schema(constraint, job.grounding) if constraint.is_json else None
    if lowered and lowered.checks:
        decoder = GoingBack(decoder, lowered, vocabulary)
    if job.on_length == "close":
        endings = JsonEndings(constraint, lowered) if lowered else TextEndings(constraint)
        decoder = Closing(decoder, Closer(endings, vocabulary, budget), licence, vocabulary)
    return decoder, replace(spec, grammar=lowered.grammar if lowered else as_lark(constraint))


def _for_outlines(spec: GuideSpec, constraint: Constraint) -> GuideSpec:
    if constraint.is_json:
        return replace(spec, grammar=json.dumps(validator_for(constraint).document.root), outlines="json_schema")
    if (regex := as_regex(constraint)) is None:
        raise ConstraintError("Outlines cannot enforce a grammar. The llguidance back end can.")
    # Outlines stops at the first match: without the anchor, `a|ab` could never give `ab`, nor `files` a second file.
    # It cannot take the anchor where an answer may be empty.
    return replace(spec, grammar=rf"(?:{regex})\z" if mismatch(constraint, "") else regex, outlines="regex")
