"""What changed between two versions, by meaning, and whether a reader of one can break on the other."""

from formwork.grammars.diff.comparison import diff_constraints, diff_versions
from formwork.grammars.diff.result import Change, Diff, Direction

__all__ = ["Change", "Diff", "Direction", "diff_constraints", "diff_versions"]
