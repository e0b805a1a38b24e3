"""Templates into responses. Everything written into them is escaped, and the policy runs no script but ours."""

import json
from datetime import datetime
from typing import Any

from fastapi import Request, Response
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from formwork.api.console.door import ROOT, has_session
from formwork.bench.percent import percent
from formwork.ledger.rows import storable

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}
NOTHING = "–"

_TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader(__package__), PackageLoader("formwork.bench", "report/templates")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals["root"] = ROOT
_TEMPLATES.filters |= {
    "percent": lambda share: NOTHING if share is None else percent(share),
    "number": lambda value: NOTHING if value is None else f"{value:,.0f}",
    "moment": lambda time: f"{datetime.fromisoformat(str(time)):%Y-%m-%d %H:%M:%S} UTC",
    "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "words": lambda name: str(name).replace("_", " "),
}


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    html = _TEMPLATES.get_template(template).render(values, path=request.url.path, signed_in=has_session(request))
    return Response(storable(html), status, media_type="text/html")


def asset(name: str, media_type: str) -> Response:
    return Response(_TEMPLATES.get_template(name).render(), media_type=media_type)
