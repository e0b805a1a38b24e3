"""Finds a value that fits some subschemas and fails others, or proves that there is none."""
