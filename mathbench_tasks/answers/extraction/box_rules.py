"""The rules for a reply that has a box. `rules.py` gives their order."""

import re
from collections.abc import Iterator
from itertools import takewhile

from mathbench_tasks.answers.extraction import cues, joining
from mathbench_tasks.answers.extraction.boxes import formula_around
from mathbench_tasks.answers.extraction.candidates import Candidate, Stance
from mathbench_tasks.answers.extraction.joining import Bond, Link
from mathbench_tasks.answers.extraction.offers import offers_beside
from mathbench_tasks.answers.extraction.passage import Passage
from mathbench_tasks.answers.extraction.sentences import announced_value, corrected_value, is_formula

_ALTERATION_BEFORE = re.compile(
    r"(?:\b(?:is|be|equals)\s+(?:(?:\w+ly|much|just|far|a (?:bit|little)) )?"
    r"((?:less|more|fewer|greater|larger|smaller|bigger|higher|lower) than|half(?: of)?|twice|minus|negative"
    r"|the (?:square|cube|square root|reciprocal|negative) of)|(?<=[a-zA-Z] )\s*([<>])|(负)"
    r"|(?<=[a-zA-Z])\s*(\\[lg]t)|\b((?:[Ii]t|answer) exceeds|[Ww]e exclude))\s*$"
)
_ALTERATION_AFTER = re.compile(
    r"[ {]*(thousand|[mb]illion|万|亿|squared|cubed|factorial|(?:plus|minus) \w+|< *[a-z]\b"
    r"|or (?:more|less|fewer)\b|is not an? \w+|does not satisfy|fails(?= *[.,;]))"
)
_UNIT_AFTER = re.compile(
    r"(?: |\$|\\[),; ]|~)*(?:(?P<mark>\\?%|\^\{?\\circ\}?(?!\s*(?:\\\w+\{)?\s*[CF]\b)|°(?![CF]))|"
    r"(?:\\(?:text|mathrm)\{[\s~]*)?(?P<unit>[kcmMG]?(?:[mgsNJWVAK]|eV|Hz|Pa)(?:/s)?)\}?(?=\s*(?:\.|\$|\\\)|\\\]|$)))"
)
_ANY_WORD = re.compile(r"\w")


def withdrawn_box(passage: Passage) -> Iterator[Candidate]:
    """`\\boxed{90}. No, that is wrong.` Only a value that is put in its place is left."""
    after = _after(passage)
    if cues.withdraws(after):
        if value := announced_value(after) or corrected_value(after):
            yield Candidate(value, Stance.OVERRULING)
        yield Candidate("", Stance.WITHDRAWN)


def joined_boxes(passage: Passage) -> Iterator[Candidate]:
    """`\\boxed{4} or \\boxed{9}` is one list, which is wrong for a single gold."""
    links = joining.links_back(passage)
    if links and all(link.bond is Bond.JOINED for link in links):
        start, end = passage.boxes[-len(links) - 1].start, passage.boxes[-1].end
        alternatives = any(link.text.startswith(" or ") for link in links)
        wavers = alternatives and cues.INDECISION.search(passage.text, max(0, start - 150), end + 80)
        text = joining.joined(passage, links)
        if text != passage.boxes[-1].content:
            yield Candidate(text, Stance.WAVERING if wavers else Stance.FIRM)


def boxes_side_by_side(passage: Passage) -> Iterator[Candidate]:
    """`The least is \\boxed{4} and the greatest is \\boxed{9}`, or a box for each part of a question."""
    links = joining.links_back(passage)
    if any(link.bond is Bond.SIDE_BY_SIDE for link in links):
        yield Candidate(joining.joined(passage, links))


def formula_around_the_box(passage: Passage) -> Iterator[Candidate]:
    """`-\\boxed{4}` and `\\boxed{4}\\pi` are worth the whole formula."""
    if not _inseparable(passage) and (formula := formula_around(passage.text, passage.boxes[-1])):
        yield Candidate(formula)


def words_that_alter_the_box(passage: Passage) -> Iterator[Candidate]:
    """`less than \\boxed{4}` and `\\boxed{4} million` are not 4."""
    box = passage.boxes[-1]
    if before := _ALTERATION_BEFORE.search(passage.before(box)):
        yield Candidate(f"{before[before.lastindex or 0]} {box.content}")
    if after := _ALTERATION_AFTER.match(passage.after(box)):
        yield Candidate(f"{box.content} {after[1]}")


def unit_after_the_box(passage: Passage) -> Iterator[Candidate]:
    """`\\boxed{25} cm`. OlympiadBench's prompt asks for the unit outside the box."""
    box = passage.boxes[-1]
    found = _UNIT_AFTER.match(passage.text, box.end, box.end + 40)
    if found and not _inseparable(passage):
        yield Candidate(box.content + (found["mark"] or f" \\text{{ {found['unit']}}}"))


def last_box(passage: Passage) -> Iterator[Candidate]:
    """The last box, with any that cannot be parted from it."""
    yield Candidate(joining.joined(passage, _inseparable(passage)))


def every_box(passage: Passage) -> Iterator[Candidate]:
    """All the boxes since the last revision, in case the reply answered in instalments."""
    boxes = passage.boxes
    start = len(boxes) - 1
    while start and not joining.interrupts(passage.text[boxes[start - 1].end : boxes[start].start]):
        start -= 1
    if len(boxes) - start > len(joining.links_back(passage)) + 1:
        yield Candidate("; ".join(dict.fromkeys(box.content for box in boxes[start:])))


def values_beside_the_box(passage: Passage) -> Iterator[Candidate]:
    """`\\boxed{5}, or maybe 6` and `4, 6 or \\boxed{5}`."""
    links = _inseparable(passage)
    before, after = passage.before(passage.boxes[-len(links) - 1]), passage.after(passage.boxes[-1])
    yield from offers_beside(joining.joined(passage, links), before, after)


def later_answer(passage: Passage) -> Iterator[Candidate]:
    """`\\boxed{90}. Wait, a case is missing, so it is 91.` or `\\boxed{7}. The final answer is 91.`"""
    after = _after(passage)
    if not _ANY_WORD.search(after):
        return
    revision = cues.REVISION.search(after)
    if value := (revision and announced_value(after[revision.start() :])) or corrected_value(after):
        yield Candidate(value, Stance.OVERRULING)
    elif len(after) <= joining.LONGEST_GAP and (value := announced_value(after)) and is_formula(value):
        yield Candidate(value, Stance.OVERRULING if re.search(r"\d", value) else Stance.CONCLUDED)


def _after(passage: Passage) -> str:
    return passage.text[passage.boxes[-1].end :]


def _inseparable(passage: Passage) -> list[Link]:
    return list(takewhile(lambda link: link.bond is Bond.JOINED, joining.links_back(passage)))
