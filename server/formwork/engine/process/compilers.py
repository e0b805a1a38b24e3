"""The threads on which an engine's process builds guides."""

from concurrent.futures import ThreadPoolExecutor

from formwork.guide.spec import GuideSpec

COMPILING_THREADS = 4


class Compilers:
    """Outlines can take ten seconds over one grammar, so it has threads of its own, and no other request waits."""

    def __init__(self) -> None:
        self._quick, self._slow = ThreadPoolExecutor(COMPILING_THREADS), ThreadPoolExecutor(COMPILING_THREADS)

    def of(self, spec: GuideSpec) -> ThreadPoolExecutor:
        return self._slow if spec.outlines else self._quick

    def close(self) -> None:
        for pool in (self._quick, self._slow):
            pool.shutdown(wait=False, cancel_futures=True)
