"""The main loop of the embedded engine's process."""

import gc
from queue import SimpleQueue
from threading import Thread

from formwork.engine.checkpoint import Checkpoint
from formwork.engine.embedded.batcher import Batcher
from formwork.engine.embedded.loader import load_model, longest_context
from formwork.engine.embedded.runner import Runner
from formwork.engine.embedded.sequence import Sequence
from formwork.engine.process.compilers import Compilers
from formwork.engine.process.link import Cancel, Link, Ready, Submit, reportable
from formwork.engine.settings import ModelSettings
from formwork.errors import StartupError
from formwork.guide.factory import GuideFactory


def serve(settings: ModelSettings, link: Link) -> None:
    checkpoint = Checkpoint.load(settings)
    runner = Runner(load_model(settings, checkpoint.config), int(settings.kv_cache_gb * 2**30))
    longest = min(longest_context(checkpoint.config), runner.slot_count)
    if settings.context_length and settings.context_length > longest:
        raise StartupError(f"the model and `kv_cache_gb` allow a `context_length` of {longest} at most")
    batcher = Batcher(runner, settings.max_running)
    intake = Intake(link, GuideFactory(checkpoint.vocabulary))
    summary = f"embedded on {runner.device}, {runner.dtype}, KV store of {runner.slot_count} tokens"
    gc.freeze()  # so that no collection walks all of torch between two passes
    link.send(Ready(settings.context_length or longest, summary))
    while intake.hand_to(batcher):
        link.send(batcher.step())


class Intake:
    """Reads commands and builds guides on other threads, so that no pass waits for a grammar to compile."""

    def __init__(self, link: Link, guides: GuideFactory) -> None:
        self._link = link
        self._guides = guides
        self._compiling: set[int] = set()
        self._events: SimpleQueue[Sequence | Cancel | None] = SimpleQueue()
        Thread(target=self._read, daemon=True).start()

    def hand_to(self, batcher: Batcher) -> bool:
        """Apply what has come in, waiting for it if there is no work. False means that it is time to end."""
        wait = not batcher.busy
        while wait or not self._events.empty():
            wait = False
            match self._events.get():
                case None:
                    return False
                case Cancel(request_id):
                    self._compiling.discard(request_id)
                    batcher.remove(request_id)
                case Sequence() as sequence if sequence.id in self._compiling:
                    self._compiling.remove(sequence.id)
                    batcher.add(sequence)
        return True

    def _read(self) -> None:
        compilers = Compilers()
        while command := self._link.receive():
            if isinstance(command, Submit):
                self._compiling.add(command.id)
                compilers.of(command.request.guide).submit(self._build, command)
            else:
                self._events.put(command)
        compilers.close()
        self._events.put(None)

    def _build(self, command: Submit) -> None:
        request = command.request
        try:
            self._events.put(Sequence(command.id, request, self._guides.build(request.guide, request.prompt)))
        except Exception as error:
            self._link.send({command.id: reportable(error)})
            self._events.put(Cancel(command.id))
