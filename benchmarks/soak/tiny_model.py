"""Llamas with random weights and a token for each byte. A pass takes a millisecond, so a soak can afford many."""

import string
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

_TEMPLATE = "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<end>{% endfor %}<start>assistant\n"
_NEAR_TIE = 0.01


class TinyModel:
    """Left to itself it writes letters, and which ones depends on its seed and on all of its prompt."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.name = str(folder)
        self._tokenizer = _byte_tokenizer()
        config = LlamaConfig(
            vocab_size=len(self._tokenizer),
            hidden_size=32,
            intermediate_size=64,
            num_hidden_layers=2,
            num_attention_heads=2,
            max_position_embeddings=2048,
            initializer_range=0.3,
            bos_token_id=None,
            eos_token_id=self._tokenizer.eos_token_id,
        )
        torch.manual_seed(seed)
        self._model = LlamaForCausalLM(config).eval().requires_grad_(False)
        letters = self._tokenizer.encode(string.ascii_letters)
        self._model.lm_head.weight[[token for token in range(config.vocab_size) if token not in letters]] = 0
        self._model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)

    def would_write(self, prompt: str, text: str) -> bool:
        """Whether greedy decoding of a raw prompt gives this text, by a plain pass of transformers in this process."""
        before, written = self._tokenizer.encode(prompt), self._tokenizer.encode(text)
        logits = self._model(torch.tensor([before + written])).logits[0, len(before) - 1 : -1]
        chosen = logits[range(len(written)), written]
        return bool(written) and bool((logits.max(-1).values - chosen < _NEAR_TIE).all())


def _byte_tokenizer() -> PreTrainedTokenizerFast:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({piece: token for token, piece in enumerate(alphabet)}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    backend.add_special_tokens(["<start>", "<end>"])
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>", chat_template=_TEMPLATE)
