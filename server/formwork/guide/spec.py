"""All that an engine's process needs to build a request's guide."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class GuideSpec:
    """Plain values only, so that it travels as JSON."""

    grammar: str | None = None  # None leaves the text unconstrained
    is_json: bool = False
    is_files: bool = False  # then the answer may stop after any file, and no path comes twice
    fingerprint: str = ""  # of the constraint: answers that share it and a tenant inform each other's drafts
    tenant: str = ""
    drafts: bool = True
    outlines: Literal["json_schema", "regex"] | None = None  # what `grammar` is, if it is for Outlines and not Lark
    bars: tuple[str, ...] = ()  # beginnings that the document may not have, a byte to a character
    prediction: str = ""  # what the caller expects the answer to be
    written: tuple[int, ...] = ()  # the answer's first tokens, which already stand at the end of the prompt
