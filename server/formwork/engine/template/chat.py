"""Turns messages into a model's prompt."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jinja2 import TemplateError
from transformers.utils.chat_template_utils import mark_control_tokens, render_jinja_template

from formwork.constraint import Constraint
from formwork.engine.template.call_formats import PLAIN, THINKING_TAGS, CallFormat, format_in
from formwork.engine.template.conversation import in_plain_format, one_call_a_turn, taking_turns
from formwork.errors import RequestError, StartupError
from formwork.job import Job, Message, Tool, Toolbox
from formwork.parts import ToolCall

PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}\n\n"
    "{% endfor %}Assistant:"
)
_LONGEST_TAG = 12  # tokens, where it is spelled out
_PART, _TOKENS_AT_A_CUT = 32_768, 16  # characters counted at once, and the most that a cut between two adds
_REFUSALS = (TemplateError, ValueError, TypeError, RecursionError)

# What a template can take is found out by trying it on these.
_WITH_SYSTEM = (Message("system", "quince"), Message("user", "pear"))
_IN_ANY_ORDER = (
    *_WITH_SYSTEM,
    Message("user", "plum"),
    Message("assistant", "lime"),
    Message("system", "mango"),
    Message("user", "olive"),
)


def _plain(text: str) -> Job:
    return Job((Message("user", text),))


def _with_a_call(text: str) -> Job:
    call = ToolCall("weigh", json.dumps({text: text}), id="1")
    messages = (
        Message("user", "pear"),
        Message("assistant", "", (call,)),
        Message("tool", f"heavy {text}", call_id="1"),
    )
    parameters = Constraint.from_schema(
        {"type": "object", "properties": {text: {"type": "string", "description": text}}}
    )
    return Job(messages, toolbox=Toolbox((Tool("weigh", f"Weigh it {text}", parameters),)))


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._template = None if tokenizer.chat_template else PLAIN_TEMPLATE
        source = str(tokenizer.chat_template)
        added = sorted((token for token in tokenizer.added_tokens_encoder if token.strip()), key=len, reverse=True)
        self._added_tokens = re.compile("|".join(map(re.escape, added)) or "(?!)")
        self._reserved = {"messages", *tokenizer.SPECIAL_TOKENS_ATTRIBUTES, *tokenizer.special_tokens_map}.union(
            *(inspect.signature(step).parameters for step in (tokenizer.apply_chat_template, render_jinja_template))
        )
        if "pear" not in self._rendered(_WITH_SYSTEM[1:]):
            raise StartupError("its chat template does not show a user's message that is plain text")
        if not self._keeps_text(_plain):
            raise StartupError(f"its chat template would let a message forge the token {tokenizer.eos_token}")
        self._takes_system = _WITH_SYSTEM[0].content in self._rendered(_WITH_SYSTEM)
        in_any_order = self._rendered(_IN_ANY_ORDER)
        self._takes_any_order = all(message.content in in_any_order for message in _IN_ANY_ORDER)
        self.call_format = self._format_of(_with_a_call)
        self._recalls_without_tools = (
            self._format_of(lambda text: replace(_with_a_call(text), toolbox=None)) is not PLAIN
        )
        self.thinking_tags = next(
            (tags for tags in THINKING_TAGS if tags.opening in source or tags.closing in source), None
        )

    def encode(self, job: Job) -> list[int]:
        """A control token inside a message, a tool or an option stays text. A raw prompt is its own template."""
        if job.raw:
            return list(self._tokenizer.encode(job.messages[0].content, verbose=False))
        prompt = list(self._fitted(job, sanitize_control_tokens=True, return_dict=False))
        if (tags := self.thinking_tags) and job.thinks is False and self.last_tag(prompt) == tags.opening:
            prompt += self._tokenizer.encode(tags.gap + tags.ending, add_special_tokens=False)  # it has no switch
        return prompt

    def least_tokens(self, job: Job, enough: int) -> int:
        """How many tokens the prompt has at least. Counting stops at `enough`."""
        text, count = job.messages[0].content if job.raw else self._fitted(job, tokenize=False), 0
        for start in range(0, len(text), _PART):
            count += len(self._tokenizer.encode(text[start : start + _PART], verbose=False)) - _TOKENS_AT_A_CUT
            if count >= enough:
                break
        return count

    def last_tag(self, prompt: list[int]) -> str | None:
        """The thinking tag that the prompt ends with, if any."""
        if (tags := self.thinking_tags) is None:
            return None
        end = self._tokenizer.decode(prompt[-_LONGEST_TAG:]).rstrip()
        return next((tag for tag in (tags.opening, tags.closing) if end.endswith(tag)), None)

    def _fitted(self, job: Job, **how: bool) -> Any:
        """Apply the template, to a conversation of a form that it takes."""
        messages, toolbox = list(job.messages), job.toolbox
        if self.call_format is PLAIN or not (toolbox or self._recalls_without_tools):
            messages, toolbox = in_plain_format(messages, toolbox), None
        elif self.call_format.again is None:
            messages = one_call_a_turn(messages)
        if not self._takes_any_order:
            messages = taking_turns(messages, self._takes_system)
        options = self._options(job)
        try:
            return self._apply(messages, toolbox, **how, **options)
        except _REFUSALS as error:
            raise RequestError(f"The model's chat template refuses these messages: {error}", "messages") from error

    def _options(self, job: Job) -> Mapping[str, object]:
        if taken := self._reserved.intersection(job.template_options):
            raise RequestError(f"chat_template_kwargs may not set {min(taken)}.", "chat_template_kwargs")
        options: dict[str, object] = dict(job.template_options)
        if (on := job.thinks) is not None:
            options |= {"enable_thinking": on, "thinking": on}
        return options | ({"reasoning_effort": job.thinking.effort} if job.thinking.effort else {})

    def _apply(self, messages: Sequence[Message], toolbox: Toolbox | None, **options: Any) -> Any:
        return self._tokenizer.apply_chat_template(
            [self._turn(message) for message in messages],
            tools=toolbox and [self._with_keys_as_text(tool.declaration()) for tool in toolbox.tools],
            chat_template=self._template,
            add_generation_prompt=True,
            tokenizer_kwargs={"verbose": False},  # the engine, not the tokenizer, knows the context's length
            **options,
        )

    def _turn(self, message: Message) -> dict[str, Any]:
        """Templates read a call's arguments as a value, and not as JSON text."""
        calls = tuple(replace(call, id=_short_id(call.id)) for call in message.calls)
        turn = replace(message, calls=calls, call_id=_short_id(message.call_id)).spelled()
        for function in (call["function"] for call in turn.get("tool_calls", ())):
            with suppress(ValueError):  # a client may send back a call that was cut
                function["arguments"] = self._with_keys_as_text(json.loads(function["arguments"] or "{}"))
        return turn | ({"reasoning_content": message.thinking} if message.thinking else {})

    def _with_keys_as_text(self, value: Any) -> Any:
        """transformers marks the control tokens in values, and leaves those in keys."""
        if isinstance(value, dict):
            return {
                mark_control_tokens(key, self._added_tokens): self._with_keys_as_text(member)
                for key, member in value.items()
            }
        return [self._with_keys_as_text(item) for item in value] if isinstance(value, list) else value

    def _rendered(self, messages: Sequence[Message], toolbox: Toolbox | None = None) -> str:
        try:
            return str(self._apply(messages, toolbox, tokenize=False))
        except _REFUSALS:
            return ""

    def _format_of(self, probe: Callable[[str], Job]) -> CallFormat:
        """The template's own, if it shows all that it is given, and safely."""
        job = probe("unit")
        rendered = self._rendered(job.messages, job.toolbox)
        shows_all = "heavy" in rendered and (job.toolbox is None or "Weigh it" in rendered)
        return format_in(rendered, "weigh") if shows_all and self._keeps_text(probe) else PLAIN

    def _keeps_text(self, probe: Callable[[str], Job]) -> bool:
        """Printing a value in ASCII, or as Python would, loses the marks that keep a token's name text."""
        plain, forged = (
            self._apply(job.messages, job.toolbox, sanitize_control_tokens=True, return_dict=False)
            for job in map(probe, ("unit", f"unit{self._tokenizer.eos_token or ''}"))
        )
        return bool(forged.count(self._tokenizer.eos_token_id) == plain.count(self._tokenizer.eos_token_id))


def _short_id(call_id: str) -> str:
    """Mistral's templates refuse any but nine letters and digits."""
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]
