"""Stand-ins for models that have tool or thinking templates: the test model, with templates in each family's format.

Control tokens that the test model has no use for take the families' names, so its weights still fit.
"""

import copy
import json
from dataclasses import replace

import llguidance.hf
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from formwork.engine.decoder import Update
from formwork.engine.template.chat import ChatTemplate
from formwork.guide.factory import GuideFactory
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Usage

NAMES = ["<tool_call>", "</tool_call>", "<think>", "</think>", "[TOOL_CALLS]", "[ARGS]"]
IDS = {name: token for token, name in enumerate(NAMES, 3)}

_OPENING = "{{ '<|im_start|>assistant\\n' }}"
_TURN = "<|im_start|>{{ m.role }}\n{{ m.content }}CALLS<|im_end|>\n"
_CHAT = (
    "{% if tools %}<|im_start|>system\nTools: {{ tools | tojson }}<|im_end|>\n{% endif %}"
    "{% for m in messages %}" + _TURN + "{% endfor %}" + _OPENING
)
_EACH = "{% for c in m.tool_calls or [] %}CALL{% endfor %}"
_BODY = '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
_ID = "{% if c.id | length != 9 %}{{ raise_exception('an id has nine characters') }}{% endif %}"
_ONE = "{% if not loop.first %}{{ raise_exception('one call at once') }}{% endif %}"
_CALLS = {
    "hermes": "{{ '\\n' if not loop.first }}<tool_call>\n" + _BODY + "\n</tool_call>",
    "llama": _ONE + _BODY.replace('"arguments"', '"parameters"'),
    "mistral-list": _ID + "{{ '[TOOL_CALLS][' if loop.first else ', ' }}" + _BODY + "{{ ']' if loop.last }}",
    "mistral": _ID + "[TOOL_CALLS]{{ c.function.name }}[ARGS]{{ c.function.arguments | tojson }}",
}
TEMPLATES = {family: _CHAT.replace("CALLS", _EACH.replace("CALL", call)) for family, call in _CALLS.items()}
TEMPLATES |= {
    "mistral-spaced-list": TEMPLATES["mistral-list"].replace("[TOOL_CALLS][", "[TOOL_CALLS] ["),
    "plain": "{% for m in messages %}" + _TURN.replace("CALLS", "") + "{% endfor %}" + _OPENING,
    # Qwen3 opens its thinking itself, unless the template has closed it. DeepSeek-R1's template always opens it.
    "qwen3": TEMPLATES["hermes"] + "{{ '<think>\\n\\n</think>\\n\\n' if enable_thinking is false }}",
    "r1": TEMPLATES["hermes"] + "{{ '<think>\\n' }}",
}


class Wardrobe:
    def __init__(self, checkpoint):
        source = json.loads(checkpoint.tokenizer.backend_tokenizer.to_str())
        for added in source["added_tokens"]:
            if name := dict(enumerate(NAMES, 3)).get(added["id"]):
                source["model"]["vocab"][name] = source["model"]["vocab"].pop(added["content"])
                added.update(content=name, special=name.startswith("["))  # Qwen's are added, but not special
        backend = Tokenizer.from_str(json.dumps(source))
        renamed = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=checkpoint.tokenizer.eos_token)
        self._kinds = {
            "tokens": (renamed, Vocabulary(llguidance.hf.from_tokenizer(renamed))),
            "spelled": (checkpoint.tokenizer, checkpoint.vocabulary),
        }

    def template(self, family, marks="tokens"):
        """With `marks="spelled"`, the tokenizer has no token for `<tool_call>` and the like."""
        tokenizer, vocabulary = self._kinds[marks]
        tokenizer = copy.copy(tokenizer)
        tokenizer.chat_template = TEMPLATES[family]
        return ChatTemplate(tokenizer), vocabulary

    def dress(self, engine, family, marks="tokens", script=None):
        """The same running model under another template, or with a script in its place."""
        template, vocabulary = self.template(family, marks)
        dressed = borrowed(engine)
        dressed.model = family
        dressed._model = replace(engine._model, template=template, vocabulary=vocabulary)
        dressed.process = Puppet(script, vocabulary) if script is not None else engine.process
        return dressed


def borrowed(engine):
    """A running engine that a service may be given, and can neither start again nor close."""

    async def nothing():
        pass

    twin = copy.copy(engine)
    twin.start = twin.close = nothing
    return twin


class Puppet:
    """A decoder that wants the assistant's turn to be its script, in a tokenizer's own tokens. The masks are real."""

    state, context_length = "ready", 8192

    def __init__(self, script, vocabulary):
        self._script, self._vocabulary, self._guides = script.encode(), vocabulary, GuideFactory(vocabulary)
        self.requests = []

    def tokens_of(self, text):
        return self._vocabulary.tokenizer.tokenize_bytes(text)

    async def decode(self, request):
        self.requests.append(request)
        tokenizer = self._vocabulary.tokenizer
        written = tokenizer.decode_bytes(request.prompt).rpartition(b"<|im_start|>assistant\n")[2]
        assert self._script.startswith(written), written
        guide = self._guides.build(request.guide, request.prompt)
        wanted = [*self.tokens_of(self._script[len(written) :]), min(self._vocabulary.end_tokens)]
        for count, token in enumerate(wanted, 1):
            assert guide.accept(token), f"the mask refuses {tokenizer.decode_bytes([token])}"
            finish = guide.finish or ("length" if count == request.max_tokens else None)
            yield Update([token], Usage(len(request.prompt), count, forward_passes=count), finish)
            if finish:
                return
