"""Versioned grammar files, and what the model is told about a constraint."""
