"""Other values that the prose offers right beside an answer."""

import re
from collections.abc import Iterator

from mathbench_tasks.answers.extraction.candidates import Candidate, Stance

# A value in prose is a run of signs, digits, commands and single letters.
_VALUE = (
    r"(?:\\(?!lor|vee)[a-zA-Z]+(?![a-zA-Z])|(?<![a-zA-Z])[a-zA-Z](?![a-zA-Z'’])|\.\d|\([^()\n]{1,30}\)"
    r"|[-+\d/^_={}√π!% ]|\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b){1,40}"
)
_DOUBT = (
    r"(?:maybe|perhaps|possibly|probably|alternatively|else|even"
    r"|it (?:could|might|may) (?:also |equally )?be|也可能是)"
)
_MORE_VALUES = rf"(?:(?:,|\bor\b|或者?)(?: *{_DOUBT})?{_VALUE}){{0,12}}"
_OFFER_AFTER = re.compile(
    rf" *(?P<listed>(?:(?:[,;，、~]|\\sim|\\pm|(?:to|vs\.?)(?= +\d)){_VALUE}){{0,12}}?)[\s,，.(（{{]*"
    rf"(?:(?:(?P<both>and(?: also)?)|or|\\lor|\\vee|(?:al)?though|或者?|(?:but )?(?={_DOUBT}))"
    rf"[\s,}}]*(?:{_DOUBT}[\s,}}]*){{0,2}}(?P<values>{_VALUE}{_MORE_VALUES}))?"
    r"(?:[.)。）\n]|$|\\\}|(?<=\d )(?=(?:or|and) +\d)|depending|if\b|is (?:also|equally) "
    r"|(?(both)(?!)|(?(values),|(?!))))",
    re.IGNORECASE,
)
_OFFER_BEFORE = re.compile(
    rf"(?:^|\b(?:is|are|[Ee]ither|be|between|of these)\b|[:：是为.\n])(?P<values>{_VALUE}{_MORE_VALUES})"
    rf"[, ]*(?:or|(?P<both>and)|或者?)[ }}]*(?:{_DOUBT} *)?(?:[a-z] *= *)?$"
)
_LIST_BEFORE = re.compile(
    r"(?:^|[a-z]{2}|[:.\n]) *(?:-?\d+ *[,;] +){2,}$|(?:\bone of|\\\{) *(?:-?\d+ *, *)+$|\d *(?:\\sim|~) *$"
    rf"|\d,? *{_DOUBT} *$"
)
_JOINS = re.compile("or|and|或")
_ANY_DIGIT = re.compile(r"\d")
# A chain of two whole numbers, of which one is boxed.
_EQUATED_BEFORE = re.compile(r"(?:^|\b(?:[Ss]o|[Tt]hus|[Hh]ence|get)|\. ) *(\d+) *= *$")
_EQUATED_AFTER = re.compile(r" *= *(\d+) *(?:\.(?!\d)|$)")


def offers_beside(answer: str, before: str, after: str) -> Iterator[Candidate]:
    """The answer together with the "4, 6 or" before it, or the "or maybe 6" after it."""
    if _JOINS.search(before, len(before) - 30):
        yield from _offered(answer, _OFFER_BEFORE.search(before))
    yield from _offered(answer, _OFFER_AFTER.match(after))
    if not _ANY_DIGIT.search(before + after):
        return
    if listed := _LIST_BEFORE.search(before):
        yield Candidate(", ".join([*re.findall(r"-?\d+", listed[0]), answer]), Stance.OVERRULING)
    if answer.isdigit() and (equated := _EQUATED_AFTER.match(after) or _EQUATED_BEFORE.search(before)):
        yield Candidate(equated[1], Stance.OVERRULING)


def _offered(answer: str, offer: re.Match[str] | None) -> Iterator[Candidate]:
    if offer is None:
        return
    values = f"{offer.groupdict().get('listed', '')}, {offer['values'] or ''}".strip(",; ")
    if re.search(r"\d|\\pi|π", values) or (offer["values"] and values and not offer["both"]):
        # After "and" or a comma, the other value may belong to another statement.
        stance = Stance.OVERRULING if offer["both"] or not offer["values"] else Stance.HEDGING
        yield Candidate(f"{answer} or {re.sub(_DOUBT, '', values)}", stance)
