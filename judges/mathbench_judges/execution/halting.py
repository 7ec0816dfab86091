"""Stopping all judges once one of them cannot go on."""

import asyncio
import time

from mathbench_judges.config import JudgeConfig
from mathbench_judges.credentials import describe
from mathbench_judges.execution.progress import Progress


class Halted(Exception):
    """Judging has stopped, and the work in hand is left for the next run."""


class StopSignal:
    """Once it is set, no call starts. Those in flight are paid for, so they are still awaited."""

    def __init__(self, progress: Progress) -> None:
        self.causes: dict[str, str] = {}  # by judge
        self._progress = progress

    @property
    def halted(self) -> bool:
        return bool(self.causes)

    def halt(self, judge: JudgeConfig, error: BaseException) -> None:
        if not self.halted:
            self._progress.say(f"Judge {judge.label} cannot go on; stopping once any calls in flight have ended")
        self.causes.setdefault(judge.label, describe(error, judge))

    async def nap(self, seconds: float) -> None:
        """Sleep, and raise Halted if judging stops meanwhile."""
        deadline = time.monotonic() + seconds
        while not self.halted:
            left = deadline - time.monotonic()
            if left <= 0:
                return
            await asyncio.sleep(min(left, 0.2))
        raise Halted
