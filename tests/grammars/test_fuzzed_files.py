"""Whatever a file holds, it gives a version that the commands can work with, or an error with its line."""

import json
import re
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from formwork.errors import GrammarFileError
from formwork.grammars.definition import Definition
from formwork.grammars.lint import lint_version
from formwork.grammars.loading import restore_version
from formwork.grammars.registry import Registry
from tests.fuzzing import fuzzed, json_values, soup
from tests.grammars.files import GUARDED, TICKET, write

YAML = soup(
    *("schema: ", "choice: ", "regex: ", "default: ", "examples: ", "type: ", "enum: ", "$ref: '#'", "object", "null"),
    *("\n", "\n", "\n  ", "\n- ", "\n---\n", "&a ", "*a", "? ", "!x ", "|", "%", "\\ud800", *"[]{},:'\"#\t\r\0\x85a1é"),
)
WORDS = st.sampled_from(
    [
        *("", "a", "/topic", "/refund", "/*", "#", "\0", "v1", "user", "object", "string", "true", "cases.jsonl"),
        *("input", "output", "check", "pointer", "never_set", "level", "primary", "role", "content", "topic"),
        *("type", "properties", "items", "required", "anyOf", "enum", "$ref"),
    ]
)
VALUES = json_values(WORDS)
KEYS = st.sampled_from([field.alias or name for name, field in Definition.model_fields.items()])
TABLES = st.one_of(
    st.dictionaries(KEYS, VALUES, max_size=1).map(GUARDED.__or__),
    st.dictionaries(WORDS, VALUES, max_size=1).map(lambda more: GUARDED | {"schema": TICKET | more}),
    VALUES.map(lambda output: GUARDED | {"examples": [{"input": "a", "output": output}], "default": output}),
)
CASES = st.dictionaries(
    st.sampled_from(["id", "input", "messages", "expected", "versions", "line"]),
    json_values(WORDS | st.just("\ud800")),
    max_size=2,
).map(lambda more: json.dumps({"input": "a"} | more))


def check(content, cases=b""):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), "g@v1", content).with_name("cases.jsonl").write_bytes(cases)
        registry = Registry.open(Path(folder))
        try:
            version, golden = registry.get("g"), registry.cases("g")
        except GrammarFileError as error:
            assert re.search(r"(v1\.yaml|cases\.jsonl):[1-9][0-9]*$", error.place)
            return
    assert restore_version(version.id, version.content).hash == version.hash
    assert all(finding.file.startswith(folder) for finding in lint_version(version, golden))
    assert len(version.opening("fallback")) >= 2 * len(version.definition.examples)


@fuzzed
@given(YAML | st.binary(max_size=12))
def test_any_text_in_a_versions_file(text):
    check(text)


@fuzzed
@given(TABLES)
def test_any_value_under_a_versions_keys(table):
    check(table)


@fuzzed
@given(st.lists((CASES | YAML).map(str.encode) | st.binary(max_size=8), max_size=2).map(b"\n".join))
def test_any_lines_of_golden_cases(lines):
    check(GUARDED, lines)
