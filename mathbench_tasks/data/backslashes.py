r"""LaTeX that was typed with single backslashes into JSON or double-quoted YAML, where `\b` is a backspace."""

import re
from collections.abc import Iterator

DOUBLE_IT = "Write each backslash twice"

_LETTERS = dict(zip("\a\b\t\n\v\f\r\x1b\u2028\u2029", "abtnvfreLP", strict=True))
# A tab or a line break is ordinary text, so it counts only where it spells a LaTeX command with the letters after it.
_COMMAND = re.compile(
    r"[\a\b\v\f\x1b][a-z]+"
    r"|(?:\t(?:imes|heta|ext[a-z]{0,4}|frac|binom|riangle[a-z]*|ilde|anh?|au|op?)"
    r"|\r(?:ight[a-z]*|ho|angle|floor|ceil|[bB]race|brack|[vV]ert|m)"
    r"|\n(?:eq(?!\.)|abla|otin|ot|mid|leq|geq|ewline|onumber|parallel|subseteq|exists)"
    r"|\u2028(?:ambda|eft[a-z]+|ong[a-z]+arrow)|\u2029(?:i|hi|si|r))(?![A-Za-z])"
)
# A line may well start with e, u or i, but not in the middle of a formula.
_SHORT_COMMAND = re.compile(r"\n(?:eg?|u|i)(?![A-Za-z.])")
_REACH = 200


def lost_backslash(text: str) -> str | None:
    """The cause in words, if the text holds what is left of such a command."""
    if not (found := next(_remains(text), None)):
        return None
    return f"the single backslash of \\{_LETTERS[found[0][0]]}{found[0][1:20]} was read as a control character"


def restore_backslashes(text: str) -> str:
    characters = list(text)
    for found in _remains(text):
        characters[found.start()] = "\\" + _LETTERS[found[0][0]]
    return "".join(characters)


def _remains(text: str) -> Iterator[re.Match[str]]:
    yield from _COMMAND.finditer(text)
    yield from (found for found in _SHORT_COMMAND.finditer(text) if _in_formula(text, found.start()))


def _in_formula(text: str, position: int) -> bool:
    r"""Inside `$…$` or a `\boxed{…}` that lost its backslash, or else in a text as short as `x \ne 0`."""
    before = text[max(position - _REACH, 0) : position].rpartition("\n")[2]
    after = text[position + 1 : position + _REACH].partition("\n")[0]
    if all(side.replace("$$", "").replace("\\$", "").count("$") % 2 for side in (before, after)):
        return True
    if "\boxed" in before and before.count("{") > before.count("}"):
        return True
    return bool(re.fullmatch(r"[\w^ +-]{1,12}\ne ?[\w^ +-]{1,12}", text))
