"""The browser's data as compressed packets, which the page opens only when it shows them, within a limit on size."""

import json
import random
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mathbench_tasks.report.html.contents import Allowance, Omissions, SampleWriter, problem_contents
from mathbench_tasks.report.html.figures import embedded_figures
from mathbench_tasks.report.html.problems import SharedProblem, index_entry

_ALLOWANCES = (
    Allowance(),
    *(Allowance(reasoning) for reasoning in (256_000, 128_000, 64_000, 32_000, 16_000, 8_000, 4_000)),
    Allowance(4_000, 32_000, typeset_samples=2),
    *(Allowance(2_000, final, typeset_samples=2) for final in (16_000, 8_000, 4_000, 2_000)),
    Allowance(400, 600, typeset_samples=0),
)
"""From everything down to the least that still shows how a reply began and ended."""
_RESERVE = 0.15
"""The share of the room by which the packets may run ahead of an even pace, while their allowance falls."""
_FIGURES_SHARE = 0.45
_TYPESET_REASONING = 8_000_000
"""Characters in the whole page. Typesetting takes twenty times as long as compressing."""
_ELEMENT_BYTES = 80


@dataclass
class Packer:
    problems: Sequence[SharedProblem]
    room: int
    """Bytes for all the packets."""
    omissions: Omissions = field(default_factory=Omissions)
    _used: int = 0

    def packets(self) -> Iterator[tuple[str, str]]:
        """Each one's name and its text. Only one run's samples of one problem are in memory at a time."""
        yield self._packet("index", [index_entry(shared) for shared in self.problems])
        shown = {place: shared for place, shared in enumerate(self.problems) if not shared.withheld}
        for name, figure in embedded_figures([shared.problem for shared in shown.values()], _FIGURES_SHARE * self.room):
            yield self._packet(f"figure-{name}", figure)
        for place, shared in shown.items():
            yield self._packet(f"problem-{place}", problem_contents(shared))
        yield from self._samples(shown)

    def _samples(self, shown: dict[int, SharedProblem]) -> Iterator[tuple[str, str]]:
        """Nothing is shortened while the packets keep to an even pace, and the further ahead they get, the more is.

        That needs no earlier pass over gigabytes of replies. The order is shuffled, so all tasks fare alike.
        """
        order = [(place, run) for place, shared in shown.items() for run in shared.attempts]
        random.Random(0).shuffle(order)
        replies = sum(len(shown[place].attempts[run].scored.grades) for place, run in order)
        writer = SampleWriter(_TYPESET_REASONING // max(replies, 1), self.omissions)
        start, room = self._used, max(self.room - self._used, 1)
        for place, run in order:
            ahead = (self._used - start) / room - (1 - _RESERVE) * self.omissions.replies / replies
            step = min(int(max(ahead, 0) / _RESERVE * len(_ALLOWANCES)), len(_ALLOWANCES) - 1)
            contents = writer.contents(shown[place], shown[place].attempts[run], _ALLOWANCES[step])
            yield self._packet(f"samples-{place}-{run}", contents)

    def _packet(self, name: str, contents: Any) -> tuple[str, str]:
        text = b64encode(zlib.compress(json.dumps(contents, separators=(",", ":")).encode(), 4)).decode()
        self._used += len(text) + _ELEMENT_BYTES
        return name, text

    def note(self) -> str | None:
        """What was left out, once the packets have been written."""
        left = self.omissions
        said = [f"the middle of the {part} in {count:,} places" for part, count in left.shortened.items()]
        if left.not_typeset:
            said.append(f"the typesetting of {left.not_typeset:,} replies")
        if not said:
            return None
        return (
            f"This page was shortened to stay within its size. Of {left.replies:,} replies, it leaves out "
            f"{'; '.join(said)}. The run folders have everything, and a larger --max-size keeps more."
        )
