"""The operator's page, under /console."""

from fastapi import APIRouter

from formwork.api.console import entrance, failures, grammars, overview, playground

router = APIRouter(include_in_schema=False)
for part in (entrance, overview, failures, grammars, playground):
    router.include_router(part.router)
