"""Numbers written out in English or in Chinese."""

import re

_UNITS = "one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_VALUES = {name: value for value, name in enumerate(f"{_UNITS} {_TEENS}".split(), 1)}
_VALUES |= {name: 10 * tens for tens, name in enumerate(_TENS.split(), 2)}
_UNIT, _TEEN, _TEN, _ORDINAL = (f"(?:{names.replace(' ', '|')})" for names in (_UNITS, _TEENS, _TENS, _ORDINALS))
_BELOW_100 = rf"(?:{_TEN}(?:[- ]{_UNIT})?|{_TEEN}|{_UNIT})\b"
# A lone small number is left to the vocabulary, which knows "one of" and the like.
_ENGLISH = re.compile(
    rf"(?<!base )(?<!_\{{)(?<!_\{{\\text\{{)"
    rf"\b(?:{_UNIT} hundred\b(?: (?:and )?{_BELOW_100})?|(?={_TEN}|\w+teen){_BELOW_100})"
    rf"(?![- ](?:{_ORDINAL}|hundred))",
    re.IGNORECASE,
)
_ORDINAL_ALONE = re.compile(rf"[\s$]*(?:\\text\{{)?\s*(?:the )?({_ORDINAL})\s*\}}?[\s$.]*", re.IGNORECASE)

_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_PLACES = {"十": 10, "百": 100, "千": 1000}
_DIGIT = "[一二两三四五六七八九]"
_NUMERAL = rf"(?=.)(?:{_DIGIT}千零?)?(?:{_DIGIT}百零?)?(?:{_DIGIT}?十)?(?:(?<![百千]){_DIGIT})?|零"
# Only as the whole answer: the 一 of 一共 and the 三 of 三角形 are no numbers.
_CHINESE = re.compile(rf"(负?)({_NUMERAL})(?:分之({_NUMERAL}))?([个种次条人天]?)")


def in_digits(text: str) -> str:
    """The text with "twenty-five" and 四十二 as digits."""
    if ordinal := _ORDINAL_ALONE.fullmatch(text):
        return str(1 + _ORDINALS.split().index(ordinal[1].lower()))
    if (chinese := _CHINESE.fullmatch(text.strip(" 。."))) and chinese[2]:
        sign, first, second, noun = chinese.groups()
        return f"{sign}{_chinese(first)}{f'分之{_chinese(second)}' if second else ''}{noun}"
    return _ENGLISH.sub(lambda match: str(_english(match[0])), text)


def _english(number: str) -> int:
    total = 0
    for name in re.split("[- ]", number.lower()):
        total = total * 100 if name == "hundred" else total + _VALUES.get(name, 0)
    return total


def _chinese(number: str) -> int:
    total = digit = 0
    for character in number:
        if character in _PLACES:
            total, digit = total + (digit or 1) * _PLACES[character], 0
        else:
            digit = _DIGITS[character]
    return total + digit
