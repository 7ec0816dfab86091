"""The part of a final text that answers the problem, without what surrounds it."""

import re
from typing import NamedTuple

from mathbench_tasks.answers.extraction import cues
from mathbench_tasks.answers.extraction.boxes import Box, find_boxes

# Enough for 100,000 tokens. What a longer reply ends with is what it commits to.
_WINDOW = 500_000
_MOST_BOXES = 24
_REACH = 80
# What stands in the place of a box that the text denies.
DENIED = "…"

_MARKUP = re.compile(r"\\[()\[\],;!\\ ]|\\q?quad|\\(?:text|mathrm)\w{0,2}|[$*&]")
_STRAY_TOKEN = re.compile(r"[<‹](?:ctrl\d{1,4}|eo[aest]|pad|\|\w{1,30}\|)[>›]")
_SIGN_OFF = re.compile(
    r"(?:[∎□■◻◼▢✅✔✓☑🎉]\ufe0f?|\$?(?:\\q?quad\s*|\\hfill\s*)?\\(?:blacksquare|square|Box|qed)\$?|\\end\{proof\}"
    r"|\\\(\s*\\(?:blacksquare|square|Box)\s*\\\)|\(?\**\bQ\.?E\.?D\b\.?\**\)?|证毕。?|^[-*_=]{3,}|</(?:solution|output)>"
    r"|\[(?:/INST|EOS|END)\]"
    r"|(?:I hope|Hope th|Let me know|Feel free|Would you like|This (?:completes|concludes) the)[^\n\d]{0,120})\Z",
    re.MULTILINE,
)
_NEW_PROBLEM = re.compile(
    r"^[#*\[【 ]{0,6}(?:(?:New|Next|Another) )?(?:Problem|Question|Exercise|Instruction|Q|Human|User|问题|题目)"
    r"(?P<number> ?\d{1,3})?\**(?:[:：\]】]|(?<=\d)\.| *$)"
    r"|(?<=\. )(?:Problem|Question|Human):|\b(?:another|a new|the next) (?:problem|question)[:.]",
    re.MULTILINE,
)
_IN_EVERY_HEADING = ("roblem", "Q", "question", "Exercise", "Instruction", "Human", "User", "问题", "题目")


class Passage(NamedTuple):
    """A text, and those of its boxes that it neither denies nor merely supposes."""

    text: str
    boxes: list[Box]

    def before(self, box: Box) -> str:
        """The words that lead up to a box."""
        return bare(self.text[max(0, box.start - _REACH) : box.start])

    def after(self, box: Box) -> str:
        """The words that follow a box."""
        return bare(self.text[box.end : box.end + 3 * _REACH])


def bare(text: str) -> str:
    """The text without math delimiters, spacing commands and emphasis."""
    return _MARKUP.sub(" ", text)


def passage_of(text: str) -> Passage:
    """What the rules read. A box that the text denies is blanked, so that no other rule finds its content."""
    whole = Passage(text := own_answer(text), find_boxes(text)[-_MOST_BOXES:])
    kept: list[Box] = []
    for box in whole.boxes:
        before, after = whole.before(box), whole.after(box)
        denied = cues.DENIAL_BEFORE.search(before) or cues.DENIAL_AFTER.match(after)
        only_seems = cues.CONTRAST_AFTER.match(after) and cues.APPEARANCE_BEFORE.search(before)
        if denied or only_seems or (kept and cues.HYPOTHESIS_BEFORE.search(before)):
            text = text[: box.start] + DENIED.ljust(box.end - box.start) + text[box.end :]
        else:
            kept.append(box)
    return Passage(text, kept)


def own_answer(text: str) -> str:
    """The text with a model's own box tokens as `\\boxed`, and without stray tokens, a sign-off or a run-on."""
    text = text[-_WINDOW:].replace("<|begin_of_box|>", "\\boxed{").replace("<|end_of_box|>", "}")
    text = _before_a_new_problem(_STRAY_TOKEN.sub("", text)).strip()
    for _ in range(4):
        # No sign-off spans two lines.
        sign_off = _SIGN_OFF.search(text, max(text.rfind("\n") + 1, len(text) - 2 * _REACH))
        if not sign_off:
            break
        text = text[: sign_off.start()].rstrip()
        # A reply that signs off has finished its sentence.
        text += "." if text[-1:].isalnum() else ""
    return text


def _before_a_new_problem(text: str) -> str:
    """A base model answers, and then sets itself the next problem. Numbered headings may be parts of this one."""
    headings = list(cues.matches_near(_IN_EVERY_HEADING, _NEW_PROBLEM, text))[:_MOST_BOXES]
    start = 0
    for heading in headings:
        if heading["number"] and headings[0]["number"] and headings[0]["number"].strip() == "1":
            continue
        earlier = text[start : heading.start()]
        if find_boxes(earlier) or any(cues.announcements(earlier)):
            return text[: heading.start()]
        start = heading.end()
    return text
