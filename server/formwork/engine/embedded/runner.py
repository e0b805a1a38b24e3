"""Runs the model: one packed forward pass over all that was scheduled."""

import torch
from torch import Tensor
from transformers import PreTrainedModel

from formwork.engine.checkpoint import loading
from formwork.engine.embedded.attention import Segment
from formwork.engine.embedded.cpu.tiled import TiledPass, can_tile
from formwork.engine.embedded.feed import Feed
from formwork.engine.embedded.padded import PaddedPass
from formwork.errors import StartupError


class Runner:
    def __init__(self, model: PreTrainedModel, store_bytes: int) -> None:
        self._model = model
        embeddings = next(model.get_input_embeddings().parameters())
        self.device, self.dtype = embeddings.device, embeddings.dtype
        config = model.config.get_text_config()
        features = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        layers, key_heads = config.num_hidden_layers, config.num_key_value_heads
        self.slot_count: int = store_bytes // (layers * key_heads * 2 * features * self.dtype.itemsize)
        if self.slot_count < 2:
            raise StartupError("the KV store has no room for a request; raise `kv_cache_gb`")
        tiled = can_tile(self.device, self.dtype, features)
        self._pass = TiledPass if tiled else PaddedPass
        self._heads_per_key = config.num_attention_heads // key_heads
        with loading():
            shape = (layers, self.slot_count, key_heads, 2 * features)
            order = (0, 2, 1, 3) if tiled else (0, 1, 2, 3)  # a tile reads one head of slot after slot
            self._store = torch.empty_permuted(shape, order, dtype=self.dtype, device=self.device)
            self._forward([0], [0], [0], [Segment(0, 1, [0])])  # so that no request waits for a kernel to compile

    def run(self, feeds: list[Feed]) -> tuple[Tensor, ...]:
        """Return each feed's logits at its `wanted` offsets. Other positions never reach the output layer."""
        tokens: list[int] = []
        positions: list[int] = []
        rows: list[int] = []
        segments = []
        for feed in feeds:
            slots = feed.sequence.slots
            segments.append(Segment(len(tokens), len(feed.tokens), slots))
            rows += [len(tokens) + offset for offset in feed.wanted]
            positions += range(len(slots) - len(feed.tokens), len(slots))
            tokens += feed.tokens
        logits = self._forward(tokens, positions, rows, segments)
        return torch.split(logits, [len(feed.wanted) for feed in feeds])

    @torch.inference_mode()
    def _forward(self, tokens: list[int], positions: list[int], rows: list[int], segments: list[Segment]) -> Tensor:
        logits: Tensor = self._model(
            input_ids=torch.tensor([tokens], device=self.device),
            position_ids=torch.tensor([positions], device=self.device),
            logits_to_keep=torch.tensor(rows, dtype=torch.int64, device=self.device),
            use_cache=False,
            packed=self._pass(self._store, segments, self._heads_per_key),
        ).logits
        return logits[0].float()
