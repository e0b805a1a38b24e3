"""A test that may be looked at after every request.

Users and inputs reach the candidate by the toss of a coin. If the two versions behave alike, then whichever user
shows a signal next is on the candidate with the chance `share`, however traffic drifts and whatever the signal's
rate. The likelihood ratio of a biased coin against that one is a martingale with mean 1, and so is a mean of such
ratios. By Ville's inequality, the chance that it ever reaches 1/p is at most p.
"""

import math

_RATIOS = (1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 1000)  # how many times as often one side might show the signal


def log_evidence(these: int, others: int, share: float) -> float:
    """That the side with `share` of the traffic shows a signal more often, given each side's count of it."""
    both = these + others
    return log_mean([these * math.log(ratio) - both * math.log1p(share * (ratio - 1)) for ratio in _RATIOS])


def log_mean(logs: list[float]) -> float:
    top = max(logs)
    return top + math.log(sum(math.exp(each - top) for each in logs) / len(logs))
