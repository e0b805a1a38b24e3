"""`formwork serve` over an engine that does what the message says. The settings come from the environment."""

from formwork.api.server import serve
from formwork.app.settings import load_settings
from tests.scripted import FOREVER, Say, ScriptedEngine


def reply_to(job):
    if job.grounding.startswith("Crash"):
        return KeyError(job.grounding)
    return {"Slowly": Say("abcdefgh", piece=1, seconds_per_piece=0.2), "Never": Say(end=FOREVER)}.get(
        job.grounding, f"About {job.grounding}"
    )


if __name__ == "__main__":
    serve(load_settings(model="m"), [ScriptedEngine("m", reply_to)])
