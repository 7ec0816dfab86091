"""The words with which a reply announces, denies, revises, withdraws or hedges an answer."""

import re
from collections.abc import Iterable, Iterator

_ANNOUNCEMENT = re.compile(
    r"""\b(?:final_)?answers?\b[*_"'\ ]{0,4}(?:to\ (?:the|this)\ (?:problem|question)\ )?
        (?:(?:is|are|should\ be|must\ be|will\ be)\b[*_\ ]{0,4}:?|[:：=—])
    |\bfinal\ answer[*_.\ ]{0,4}(?=\n) | ^[#*\d.\ ]{0,12}(?:answer|(?:最终)?答案)[*.\ ]{0,4}(?=\n)
    |<(?:final_)?answer> | [【\[](?:最终)?(?:答案?|answer)[】\]][:：]? | ^\W{0,4}ans\b\W{0,2}?[:.=]
    |^\W{0,4}(?:(?:final\ )?result|final|total)\W{0,2}:(?=.{1,80}\Z)
    |(?<![^\n])(?-i:A):(?=\ [-\d$\\].{0,80}\Z) | ^\#\#\#\#(?=\ -?\d[\d,.]*$)
    |(?<![解回])答[:：] | 答案[*_\ ]{0,4}(?:应该?|就)?(?:[是为][:：]?|[:：]|等于|(?<=\ )(?=[-\d$])) | 故填[:：]?""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_IN_EVERY_ANNOUNCEMENT = ("ans", "Ans", "ANS", "答", "故填", "####", "A:", "esult", "ESULT", "inal", "INAL", "otal")
SUPPOSITION = re.compile(
    r"\b(?:if|whether|suppose|assum\w+|guess|maybe|perhaps|check|wrong|naive|tempting)\b[^.,\n]*$"
    r"|\bfor \W{0,2}\w ?= ?\d[^.\n]*$",
    re.IGNORECASE,
)

DENIAL_BEFORE = re.compile(
    r"(?:(?:\b(?:can)?not|n['’]t|\bnever|\bno longer|\bunlikely)"
    r"(?: (?:possibly|actually|be|equal|to|exactly|simply)){0,3}"
    r"|\b(?:rather than|instead of|other than|(?:anything|everything) (?:but|except)|nor|rul(?:e[sd]?|ing) out"
    r"|(?:(?:no way|(?:not|n['’]t) (?:think|believe))(?: that)?|impossible for"
    r"|(?:(?:not|n['’]t) (?:true|the case)|false|untrue|impossible) that)"
    r" (?:(?:it|the \w+) (?:is|to be|equals)|(?:is|can) (?:it|the answer)(?: be)?)"
    r"|(?:differs?|different|distinct) from|(?:wrong|incorrect) (?:answer|value)(?: is)?:?)"
    r"|\\neq?|\\not *(?:=|in|\\equiv)|[≠∉]|(?<= )!=|(?:不可能|不能|不会|不应|不|并非)(?:是|为|等于)|并非)[ }]*$",
    re.IGNORECASE,
)
DENIAL_AFTER = re.compile(
    r"[ {]*(?:(?:is|was|would be) (?:wrong|incorrect|impossible|false|ruled out|too (?:large|big|small|high|low))"
    r"|is(?: not|n['’]t) (?:it\b|the answer|correct|right|possible)|can(?:not|['’]t) be (?:the answer|right|correct)"
    r"|does(?: not|n['’]t) work|(?:\\neq?|≠) *[a-zA-Z]\b|是错|不对|不正确)"
)
# "One might think 9, but". Neither half denies the box by itself.
APPEARANCE_BEFORE = re.compile(
    r"\b(?:(?:might|may|could) (?:think|guess|expect|believe|say|answer)|tempting|naive(?:ly)?"
    r"|at first (?:sight|glance))\b[^.\n]*$",
    re.IGNORECASE,
)
CONTRAST_AFTER = re.compile(r"[ ,;]*(?:but|however|yet)\b", re.IGNORECASE)
HYPOTHESIS_BEFORE = re.compile(r"\b(?:[Nn]ote|[Hh]ad|were)\b[^.\n]*\bwould (?:be|have been)\s*$")

# Any talk of a fault. It separates two boxes, though it may be about no fault of the reply's own.
REVISION = re.compile(
    r"\b(?:wait|actually|mistake\w*|wrong|incorrect|error|correct(?:ed|ion|ing)|instead|rather|oops|sorry|revis\w+|"
    r"recheck\w*|forgot|mis(?:count|calculat|read)\w*|"
    r"redo|re-?comput\w+|reconsider\w*|second thought|scratch that|discard|no[,:]|missed|hold on)"
    r"|错|更正|修正|不对|重新",
    re.IGNORECASE,
)
# After an answer, these show that a fault or a value is someone else's, or that the answer is only being tested.
NO_CORRECTION = re.compile(
    r"check|verif|confirm|\bif\b|\bno (?!wait)[a-z]|\b(?:for|with) \W?\w ?= ?\d"
    r"|\b(?:common|typical|frequent|naive|tempting|students?|people|(?:one|you) (?:might|may|could|would)|would)\b",
    re.IGNORECASE,
)
# Said of the answer just given, and so looked for only right after it.
WITHDRAWAL = re.compile(
    r"\b(?:(?:that|this|which|it)(?: answer| value| result| choice)?(?: is|'s|’s| was| must be| seems)"
    r" (?:wrong|incorrect|not (?:right|correct)|a mistake)|(?:that|this|it) can(?:not|'t|’t) be (?:right|correct)"
    r"|but (?:it|this|that) fails|scratch that|I (?:take (?:that|it) back|retract|withdraw))"
    r"|这是错的|这不对",
    re.IGNORECASE,
)
INDECISION = re.compile(
    r"\b(?:(?:can ?not|can't|could ?not|couldn't|unable to) (?:decide|tell|settle|choose|determine which)|"
    r"not sure|unsure|uncertain|one of (?:these|them|the two) (?:is|must))|不确定|无法确定",
    re.IGNORECASE,
)
GIVING_UP = re.compile(
    r"\bI(?: (?:can ?not|could not|do not|am (?:unable|not able|stuck)|was (?:unable|not able)|give up)"
    r"| (?:can|couldn|don)['’]t|['’]m (?:unable|stuck|not sure))(?! (?:to )?(?:prove|justify|show))"
    r"|\b[Nn]o idea\b|我(?:无法|不会|不知道)"
)
ALTERNATIVE = re.compile(
    r"\b(?:or|alternatively|possibly|perhaps|maybe|(?:could|might|may) (?:also |equally )?be)\b|或|也可能",
    re.IGNORECASE,
)
INFERENCE = re.compile(
    r"\b(?:so(?! does| is)|thus|hence|therefore|final|then|giv(?:es|ing)|which|means)\b|所以|因此|故|从而",
    re.IGNORECASE,
)


def announcements(text: str) -> Iterator[re.Match[str]]:
    """Each "The answer is" and the like, in order."""
    return matches_near(_IN_EVERY_ANNOUNCEMENT, _ANNOUNCEMENT, text)


def matches_near(hints: Iterable[str], pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches on those lines that hold a hint. Finding a plain string is far quicker than trying a pattern."""
    lines = set()
    for hint in hints:
        end = 0
        while (at := text.find(hint, end)) >= 0:
            end = text.find("\n", at) + 1 or len(text)
            lines.add((text.rfind("\n", 0, at) + 1, end))
    return (match for line in sorted(lines) for match in pattern.finditer(text, *line))


def withdraws(following: str) -> bool:
    """Whether the text after an answer takes it back, before it has named anything else that could be wrong."""
    match = WITHDRAWAL.search(following, 0, 100)
    return match is not None and not re.search(
        r"\d|\b[B-H]\b|\(A\)|[Ii]f\b|[Ss]ome|[Oo]ne m", following[: match.start()]
    )
