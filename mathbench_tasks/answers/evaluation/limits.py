"""The ways in which a formula can have no value, and the allowances of work and time for one comparison."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

STEPS = 150_000


class NoValueError(Exception):
    """A formula that we cannot put a number to at this point."""


class UndefinedError(NoValueError):
    """Mathematics gives it none: a zero denominator, or no case that applies."""


class PrecisionError(NoValueError):
    """A number so long that rounding it could hide a difference."""


class OutOfStepsError(Exception):
    """The comparison has used its allowance."""


class _Allowance:
    """Counts steps, not seconds, so that a verdict is the same on a busy machine."""

    left = STEPS

    def renew(self) -> None:
        self.left = STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise OutOfStepsError

    @contextmanager
    def at_most(self, steps: int) -> Iterator[None]:
        """Give up on one value that is dear, with `NoValueError`, and not on the whole comparison."""
        reserve = max(0, self.left - steps)
        self.left -= reserve
        try:
            yield
        except OutOfStepsError:
            if not reserve:
                raise
            raise NoValueError from None
        finally:
            self.left = max(0, self.left) + reserve


class _CpuClock:
    """Has the kernel end a worker that uses too much CPU time, even inside a call that Python cannot interrupt."""

    armed = False
    _extended = False

    def arm(self) -> None:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
        self.armed = True

    def allow(self, seconds: float) -> None:
        """Start on a comparison."""
        self._extended = False
        self._set(seconds)

    def extend_once(self, seconds: float) -> None:
        """Give this comparison more time, unless it has been given more already."""
        if not self._extended:
            self._extended = True
            self._set(self._set(0) + seconds)

    def _set(self, seconds: float) -> float:
        """0 is no limit. Returns what was left."""
        return signal.setitimer(signal.ITIMER_PROF, seconds)[0] if self.armed else 0

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """For loading a library, which only the first comparison that needs it would pay for."""
        left = self._set(0)
        try:
            yield
        finally:
            self._set(left)


# One of each for the process: a worker makes one comparison at a time.
allowance = _Allowance()
cpu_clock = _CpuClock()
