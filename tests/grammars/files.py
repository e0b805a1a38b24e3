"""Grammar files for tests."""

import json

TICKET = {
    "type": "object",
    "properties": {
        "topic": {"type": "string", "maxLength": 20},
        "refund": {"type": "boolean"},
        "version": {"type": "string"},
        "level": {"type": "string"},
    },
    "required": ["topic", "refund", "version", "level"],
    "additionalProperties": False,
}
GUARDED = {
    "schema": TICKET,
    "instruction": "Triage it.",
    "examples": [{"input": "Charged twice", "output": {"topic": "billing", "refund": True}}],
    "stamps": {"schema_version": "/version", "level": "/level"},
    "floor": {"never_set": ["/refund"]},
}


def write(root, reference, content):
    """`content` is a file's text or bytes, or a table to write as JSON, which YAML reads too."""
    name, label = reference.split("@")
    path = root / name / f"{label}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(content, indent=1) if isinstance(content, dict) else content
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path
