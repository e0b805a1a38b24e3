"""Which version of a grammar answers, and when a new one is withdrawn."""

from formwork.ladder.rollout.rollouts import Rollouts

__all__ = ["Rollouts"]
