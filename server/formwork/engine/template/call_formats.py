"""How the families of models write a tool call, and where their thinking begins and ends."""

import re
from dataclasses import dataclass, replace

NAME = '{"name": "'


@dataclass(frozen=True)
class CallFormat:
    """A call is `first` or `again`, the tool's name, `middle`, the arguments, one of `tails`, and `end`."""

    first: str
    again: str | None  # None where an answer holds one call at most
    middle: str = '", "arguments":'
    tails: tuple[str, ...] = ("}",)  # what a token that ends the arguments may run on into
    end: str = ""
    mark: str = ""  # announces a call anywhere in an answer; without one, only an answer's start can be a call


HERMES = CallFormat(
    f"<tool_call>\n{NAME}", f"\n<tool_call>\n{NAME}", tails=("}\n",), end="</tool_call>", mark="<tool_call>"
)
MISTRAL_LIST = CallFormat(f"[TOOL_CALLS][{NAME}", f" {NAME}", tails=("}]", "},"), mark="[TOOL_CALLS]")
MISTRAL_SPACED_LIST = replace(MISTRAL_LIST, first=f"[TOOL_CALLS] [{NAME}")
MISTRAL = CallFormat("[TOOL_CALLS]", "[TOOL_CALLS]", "[ARGS]", tails=("",), mark="[TOOL_CALLS]")
LLAMA = CallFormat(NAME, None, '", "parameters":')
PLAIN = CallFormat(NAME, NAME, tails=("}", "}\n"))


def format_in(rendered: str, name: str) -> CallFormat:
    """The format in which a chat template has rendered a call of the tool `name`."""
    for known in (HERMES, MISTRAL_LIST, MISTRAL_SPACED_LIST, MISTRAL, LLAMA):
        # Some of Mistral's templates put an id before the arguments.
        pattern = re.escape(known.first + name) + r"(\[CALL_ID\]\w+)?" + re.escape(known.middle)
        if re.search(pattern.replace("\\ ", r"\s*"), rendered):
            return known
    return PLAIN


@dataclass(frozen=True)
class ThinkingTags:
    opening: str
    closing: str
    gap: str  # inside each tag, and twice after the closing one

    @property
    def ending(self) -> str:
        return self.closing + 2 * self.gap


THINKING_TAGS = (ThinkingTags("<think>", "</think>", "\n"), ThinkingTags("[THINK]", "[/THINK]", ""))
