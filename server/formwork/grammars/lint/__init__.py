"""Finds the faults of a version that need no model to see."""

from formwork.grammars.lint.finding import Finding, broken_file
from formwork.grammars.lint.run import lint_schema, lint_version

__all__ = ["Finding", "broken_file", "lint_schema", "lint_version"]
