"""Syntax-only repair: finds the document in a text, and changes none of its values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from formwork.verdict.opening import END_THINK, starts_as_json

_STRING = r'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)'
_BRACKET_OR_STRING = re.compile(rf"[{{}}\[\]]|{_STRING}", re.DOTALL)
_TRAILING_COMMA_OR_STRING = re.compile(rf"(?P<kept>{_STRING}|[{{\[]\s*+,)|,(?=\s*+[}}\]])", re.DOTALL)
# Prose has brackets too: `{name}`, `[see below]`. A document with bare or single-quoted keys is a broken one.
_DOCUMENT_START = re.compile(r"""\{\s*+(?:["'}{/]|\w++\s*+:|\Z)|\[\s*+(?:["'{\[\]\d/-]|true|false|null|\Z)""")
_MORE_MEMBERS = re.compile(r'\s*+(?:[}\]]|"[^"\n]*+"\s*+:|,\s*+(?:["\d{\[}\]-]|\w++\s*+:|\Z))')
_FENCE_OF_DOCUMENT = re.compile(r"^```\w*+\s*+(?=[{\[])", re.MULTILINE)
_FENCED = re.compile(r"\s*+(`{3,}+)[^\n`]*+\n(?P<body>(?:(?!\1)[^\n]*+\n)*+)\1\s*+")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    closed: bool


def document_in(text: str, opener: str | None) -> str | None:
    """The first whole document, without the fence or prose around it and without trailing commas."""
    body = unfenced(text).strip()
    if body.startswith('"'):  # brackets inside a string are no document
        return body
    text = _from_likely_start(text)
    span = find_document(text, opener)
    if span is None:
        return body if starts_as_json(body) else None
    if not span.closed or _MORE_MEMBERS.match(text, span.end):  # a bracket that closed too early would lose data
        return None
    return _TRAILING_COMMA_OR_STRING.sub(lambda found: found["kept"] or "", text[span.start : span.end])


def find_document(text: str, opener: str | None) -> Span | None:
    """The first outermost object or array that starts with `opener`, or else the first of all.

    A part of another document is never taken for one, so a cut or broken text cannot yield a smaller whole.
    """
    first = None
    for span in _outermost(text):
        if opener is None or text.startswith(opener, span.start):
            return span
        first = first or span
    return first


def _from_likely_start(text: str) -> str:
    """Prose and reasoning may quote other documents before the answer, which a fence or the reasoning's end marks."""
    if _DOCUMENT_START.match(text.lstrip()):
        return text
    thought, ended, answer = text.partition(END_THINK)
    if ended and not any(span.closed and span.start < len(thought) < span.end for span in _outermost(text)):
        return answer
    fence = _FENCE_OF_DOCUMENT.search(text)
    return text[fence.end() :] if fence else text


def from_line(text: str, opener: str) -> str:
    """The text from the first line that starts with `opener`, unless a fence that began before it would be left in."""
    body = unfenced(text)
    start = max(f"\n{body}".find(f"\n{opener}"), 0)
    return text if "```" in body[:start] else body[start:]


def unfenced(text: str) -> str:
    """The inside of a code fence that holds the whole text."""
    fenced = _FENCED.fullmatch(text)
    return fenced["body"] if fenced else text


def _outermost(text: str) -> Iterator[Span]:
    position = 0
    while start := _DOCUMENT_START.search(text, position):
        span = _span_from(text, start.start())
        yield span
        position = span.end


def _span_from(text: str, start: int) -> Span:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return Span(start, token.end(), closed=True)
    return Span(start, len(text), closed=False)
