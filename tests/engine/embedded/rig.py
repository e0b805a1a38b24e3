"""The embedded engine in this process, on tiny models with random weights and a vocabulary of bytes."""

from dataclasses import dataclass, field

import torch
from llguidance import LLMatcher, LLTokenizer
from transformers import AutoConfig, AutoModelForCausalLM

from formwork.engine.decoder import DecodeRequest, Update
from formwork.engine.embedded.batcher import Batcher
from formwork.engine.embedded.loader import load_model
from formwork.engine.embedded.runner import Runner
from formwork.engine.embedded.sequence import Sequence
from formwork.engine.settings import ModelSettings
from formwork.guide.factory import GuideFactory
from formwork.guide.spec import GuideSpec
from formwork.guide.vocabulary import Vocabulary
from formwork.job import Sampling

BYTES = Vocabulary(LLTokenizer("byte"))
GREEDY = Sampling(temperature=0)
TINY = {
    "vocab_size": BYTES.size,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
    "tie_word_embeddings": False,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": min(BYTES.end_tokens),
}
SLOT_BYTES = 2 * 2 * 2 * 8 * 4


def tiny_config(model_type, **changes):
    return AutoConfig.for_model(model_type, **TINY | changes)


def save_model(config, folder):
    """Returns the model as transformers runs it, and as the engine loads it."""
    torch.manual_seed(0)
    stock = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    for name, parameter in stock.named_parameters():
        if parameter.ndim == 1 and "vision" not in name:  # norms and biases start as ones and zeros, which hide faults
            parameter.data += torch.randn_like(parameter) * 0.2
    stock.save_pretrained(folder)
    settings = ModelSettings(model=str(folder), dtype="float32", device="cuda" if torch.cuda.is_available() else "cpu")
    return stock, load_model(settings, AutoConfig.from_pretrained(folder))


def request(prompt, max_tokens=20, sampling=GREEDY, regex=None, background=False, **spec):
    grammar = regex and LLMatcher.grammar_from_regex(regex)
    return DecodeRequest(list(prompt), sampling, max_tokens, GuideSpec(grammar=grammar, **spec), background)


@dataclass
class Answer:
    tokens: list = field(default_factory=list)
    last: Update | Exception | None = None
    ended_at: int = 0


class Rig:
    def __init__(self, model, slots=4096, max_running=64):
        self.batcher = Batcher(Runner(model, slots * SLOT_BYTES), max_running)
        self.guides = GuideFactory(BYTES)
        self.answers = []
        self.steps = 0

    def add(self, request):
        sequence = Sequence(len(self.answers), request, self.guides.build(request.guide, request.prompt))
        self.answers.append(Answer())
        self.batcher.add(sequence)
        return sequence

    def step(self):
        self.steps += 1
        for request_id, news in self.batcher.step().items():
            answer = self.answers[request_id]
            answer.tokens += getattr(news, "tokens", [])
            answer.last, answer.ended_at = news, self.steps

    def run(self, *requests):
        added = [self.add(request) for request in requests]
        while self.batcher.busy:
            self.step()
        return [self.answers[sequence.id] for sequence in added]
