"""The playground's form, and its two answers side by side."""

from collections.abc import Mapping, Sequence

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError

from formwork.api.console.door import ROOT
from formwork.api.console.rendering import page
from formwork.api.console.route import AdminRoute, form_of
from formwork.api.console.trying import Experiment, Side, run
from formwork.api.errors import error_response
from formwork.api.route import service_of
from formwork.api.streaming import while_connected
from formwork.errors import FormworkError

_SAMPLE = {
    "prompt": "Book a table for four at Chez Anna in Lyon, outdoors if they can.",
    "source": """{
  "type": "object",
  "properties": {
    "restaurant": {"type": "string", "maxLength": 40},
    "city": {"type": "string", "maxLength": 40},
    "guests": {"type": "integer", "minimum": 1, "maximum": 20},
    "seating": {"enum": ["indoors", "outdoors", "any"]}
  },
  "required": ["restaurant", "city", "guests", "seating"],
  "additionalProperties": false
}""",
    "temperature": "0",
    "max_tokens": "256",
}

router = APIRouter(prefix=ROOT, route_class=AdminRoute)


@router.get("/playground")
def playground(request: Request, grammar: str = "") -> Response:
    form = _SAMPLE
    if grammar:
        version = service_of(request).grammars.get(grammar)
        prompt = next((example.input for example in version.definition.examples), "")
        form = _SAMPLE | {"grammar": version.id, "prompt": prompt, "max_tokens": ""}
    return _page(request, form)


@router.post("/playground")
async def try_prompt(request: Request) -> Response:
    """A mistake brings the form back as it was typed."""
    form = await form_of(request)
    try:
        sides = await while_connected(request.receive, run(service_of(request), Experiment.model_validate(form)))
    except ValidationError as error:
        problem = error.errors()[0]
        return _page(request, form, status=400, error=f"{problem['loc'][0]}: {problem['msg']}.")
    except FormworkError as error:
        return _page(request, form, status=error_response(error).status_code, error=str(error))
    return _page(request, form, sides)


def _page(
    request: Request, form: Mapping[str, str], sides: Sequence[Side] = (), status: int = 200, error: str = ""
) -> Response:
    service = service_of(request)
    versions = [version.id for name in service.grammars.names() for version in service.grammars.versions(name)]
    return page(
        request, "playground.html", status, form=form, sides=sides, error=error, versions=versions, service=service
    )
