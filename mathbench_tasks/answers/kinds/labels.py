"""Answers that are a label and no quantity: an option's letter, a yes or a no, or one word."""

import re

from mathbench_tasks.answers.kinds.verdict import Verdict, different, same, unsure
from mathbench_tasks.answers.reading.notation import fold_unicode, table

_DRESSING = re.compile(r"\\(?:text|math)[a-z]{0,6}|\\(?:left|right)\b|\\[()\[\]]|[*$`{}\"“”「」]")
_SPACING = re.compile(r"(?:\s|\\[ ,;:]|\\q?quad|~)+")
# Beyond these, a lone letter is a variable.
_LETTER = r"[A-Ka-e]"
_OPTION = re.compile(
    rf"(?:(?i:option|choice) |选项?)?(?:\(({_LETTER})\)|({_LETTER})(?:\)|[.:](?= )|$))"
    r"(?P<text>[ :.,]+(?![ =<>+/^_]|\\(?:cdot|times|in|le|ge|to)).+)?"
)
_SEVERAL = re.compile(r"(?:Both )?\(?[A-E]\)?(?:(?: ?[,、;&] ?|,? (?:and|or) |[和或 ]|(?=\())\(?[A-E]\)?)+")
_FURTHER_LABEL = re.compile(r"\([A-Ka-e]\)|(?<!\w)[A-K](?:[.:)] |\.?$)|\b(?:or|and) [A-K]\b")
_POLARITY = table({"yes": "yes true 是 对 正确 能 是的", "no": "no false 否 不是 错 错误 不正确 不能"})
_YES_OR_NO = re.compile(rf"({'|'.join(_POLARITY)})(?:$| ?[,.;:!(—–，。] ?(?P<text>.*))", re.IGNORECASE)
_WAVERING = re.compile(
    r"\b(?:or|but|if|unless|only|maybe|perhaps|possibly|depends?|however|except|wait|actually|wrong|incorrect"
    r"|yes|true|false)\b|\bno(?:$|[,.;)])|或|但",
    re.IGNORECASE,
)
_IN_TEXT = re.compile(r"[\s$]*\\text\w{0,2}\{\s*([a-zA-Z]{2,})\s*\}[\s$.]*")


def compare_labels(gold: str, answer: str) -> Verdict | None:
    """None unless both sides are labels of one kind."""
    expected, given = _bare(gold), _bare(answer)
    return _options(expected, given) or _yes_or_no(expected, given) or _words(gold, answer)


def may_name_an_option(gold: str, answer: str) -> bool:
    """Whether one side is just `C` or `(c)`, and the other has no such letter."""
    sides = _bare(gold), _bare(answer)
    letters = (re.fullmatch(r"\(?([A-E])\)?|\(([a-e])\)", side) for side in sides)
    return any(
        found and found[found.lastindex or 0] not in other for found, other in zip(letters, sides[::-1], strict=True)
    )


def _bare(text: str) -> str:
    return _SPACING.sub(" ", _DRESSING.sub("", fold_unicode(text))).strip(" .。'")


def _options(gold: str, answer: str) -> Verdict | None:
    expected, given = _OPTION.fullmatch(gold), _OPTION.fullmatch(answer)
    if (
        expected
        and not expected["text"]
        and _SEVERAL.fullmatch(answer)
        and len(set(re.findall("[A-E]\\b", answer))) > 1
    ):
        return different("the answer names several options")
    if not expected or not given or any(_FURTHER_LABEL.search(side["text"] or "") for side in (expected, given)):
        return None
    ours, theirs = expected[1] or expected[2], given[1] or given[2]
    if ours.upper() != theirs.upper():
        return None if expected["text"] and given["text"] else different("another option")
    if expected["text"] and given["text"]:
        return None
    if text := expected["text"] or given["text"]:
        # A small letter before a text is as likely to number a part of the answer.
        if (ours if expected["text"] else theirs).islower() or re.match(r"\W*is (?:wrong|incorrect|not|false)", text):
            return unsure("the letter may label an option, or a part of the answer")
        return (
            unsure("the answer qualifies its option")
            if given["text"] and _WAVERING.search(text)
            else same("the same option")
        )
    return same("the same option")


def _yes_or_no(gold: str, answer: str) -> Verdict | None:
    expected, given = _YES_OR_NO.fullmatch(gold), _YES_OR_NO.fullmatch(answer)
    if not expected or not given or any(_WAVERING.search(side["text"] or "") for side in (expected, given)):
        return None
    if _POLARITY[expected[1].lower()] != _POLARITY[given[1].lower()]:
        return different("one says yes and the other no")
    return None if expected["text"] else same(f"both say {_POLARITY[given[1].lower()]}")


def _words(gold: str, answer: str) -> Verdict | None:
    """`PROVED` is `proved`. Letters set as text are a string, whose order counts."""
    expected, given = _bare(gold), _bare(answer)
    if not (expected + given).isalpha() or not (expected + given).isascii():
        return None
    is_word = (
        len(expected) > 3
        and re.search("[aeiou]", expected, re.IGNORECASE)
        and (expected.islower() or expected.istitle())
    )
    if is_word and expected.lower() == given.lower() and (given.isupper() or given.istitle()):
        return same("the same word")
    if expected != given and sorted(expected) == sorted(given) and all(map(_IN_TEXT.fullmatch, (gold, answer))):
        return unsure("the same letters in another order") if len(expected) < 3 else different("another string")
    return None
