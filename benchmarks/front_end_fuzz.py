"""Runs schemathesis on every route, over the real chat template, tokenizer and schema lowering.

    python -m benchmarks.front_end_fuzz [OPTIONS OF `schemathesis run`]

The engine gives one answer to everything, so a 502 is right where that does not fit. A 500 or a logged trace is not.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.front_end_server import running

CHECKS = "status_code_conformance,content_type_conformance,response_schema_conformance"


def main() -> None:
    with running(aliases='{"*": "primary"}') as server, tempfile.TemporaryDirectory() as scratch:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.root}/openapi.json"]
        options = ["--checks", CHECKS, "--seed", "1", "--request-timeout", "60", "--suppress-health-check", "all"]
        failed = subprocess.run([*command, *options, *sys.argv[1:]], cwd=scratch).returncode
        lines = [json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{")]
    statuses = Counter(line["status"] for line in lines if "status" in line)
    traces = [line["trace"][-3:] for line in lines if "trace" in line]
    print(f"{statuses.total()} logged requests, by status: {dict(sorted(statuses.items()))}", *traces, sep="\n")
    sys.exit(bool(failed or traces or statuses[500]))


if __name__ == "__main__":
    main()
