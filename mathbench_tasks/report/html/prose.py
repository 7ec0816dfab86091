"""A statement or a response as HTML: its Markdown, the commonest of LaTeX's text commands, and its formulas.

The text cannot add markup of its own: it has no HTML, links or images, and what does not convert stays as written.
"""

import re
from html import escape
from itertools import chain, count, takewhile

import pyromark

from mathbench_tasks.report.html.mathematics import BRACED, DISPLAYED, FORMULA, is_words, mathml

# Unicode keeps U+FDD0 to U+FDEF for a program's own use. They stand in for what the Markdown parser must not see.
_RESERVED = re.compile("[\ufdd0-\ufdef\ud800-\udfff\x00]")
_SLOT, _STAR, _BREAK, _END_BOLD, _END_ITALIC, _BOLD, _ITALIC = map(chr, range(0xFDD0, 0xFDD7))
_HIDDEN = dict(zip([*"\\<&[_~+", "```"], map(chr, count(0xFDE0)), strict=False))
_SHOWN = {mask: escape(mark) for mark, mask in _HIDDEN.items()} | {
    _STAR: "*",
    _BREAK: "<br>",
    _BOLD: "<strong>",
    _END_BOLD: "</strong>",
    _ITALIC: "<em>",
    _END_ITALIC: "</em>",
    "<pre><code>": "<p>",  # real code is fenced, and the rest is only indented
    "</code></pre>": "</p>",
}

_FENCE = re.compile(r"^ *```[^`\n]*\n((?:[^`]++|`(?!``))*+)(?:```|\Z)", re.MULTILINE)
_PRODUCT = re.compile(r"\*(?<=[a-zA-Z0-9)]\*)\*?(?=[a-zA-Z0-9(])")
_HEADING = re.compile(r"<(/?)h[1-4]>")
_STYLED = re.compile(rf"\\(text[a-z]{{0,6}}|emph|underline|(?:sub)*section\*?|paragraph)\s*\{{({BRACED})\}}")
_LIST = re.compile(
    r"\s{0,40}\\(?:(begin|end)\{(itemize|enumerate|description)\}(?:\[[^\]\n]{0,80}\])?|item(?:\[([^\]\n]{0,80})\])?)\s*"
)
_LAYOUT = re.compile(
    r"\\(?:(?:begin|end)\{(?:center|quote|flushleft|proof)\}|[hv]space\*?\{[^{}]*+\}"
    r"|(?:noindent|centering|(?:small|med|big)skip|hfill|q?quad)(?![a-zA-Z])|[ ,;])"
)
_ESCAPED = re.compile(r"\\\\|\\newline|\\([$%&#_{}])")
_UNCLOSED = re.compile(r"\$[^$]*\\[^$]*\Z")
_OPENING = 120
_DELIMITED = re.compile(r"\$|\\[(\[]")


def as_html(text: str) -> str:
    inserts: list[str] = []

    def formula(found: re.Match[str]) -> str:
        if (form := found.lastgroup) is None:
            return found[0]
        markup = mathml(found[form], form in DISPLAYED)
        if markup is None and form == "bare":
            return found[0]
        inserts.append(markup or f"<code>{escape(found[0])}</code>")
        return _SLOT

    pieces = _FENCE.split(_RESERVED.sub("\ufffd", text))
    for place, piece in enumerate(pieces):
        if place % 2:
            inserts.append(f"<samp>{escape(piece)}</samp>")
        pieces[place] = _SLOT if place % 2 else FORMULA.sub(formula, piece)
    between = _markdown("".join(pieces)).split(_SLOT)
    if len(between) != len(inserts) + 1:  # Markdown drops the cells of a row that is longer than its table
        between = f"<p>{escape(''.join(pieces))}</p>".replace("\n", "<br>").split(_SLOT)
    return "".join(chain.from_iterable(zip(between, [*inserts, ""], strict=True)))


def opening_html(text: str) -> str:
    """The start of a text as one line, cut where it leaves no formula open."""
    starts_within = takewhile(lambda found: found.start() < _OPENING, FORMULA.finditer(text))
    end = max([_OPENING, *(found.end() for found in starts_within)])
    return as_html(" ".join(text[:end].split())).replace(' display="block"', "")


def answer_html(text: str) -> str:
    """A final answer is mathematics even with no delimiters, unless it is words."""
    unescaped = text.replace(r"\$", "")
    if unescaped.count("$") % 2 and _UNCLOSED.search(unescaped):  # as in some published golds
        return as_html(f"{text}$")
    bare = text and not _DELIMITED.search(unescaped) and not is_words(text)
    return (bare and mathml(text)) or as_html(text)


def _markdown(text: str) -> str:
    if "\\" in text:
        text = _without_commands(text)
    text = _PRODUCT.sub(lambda stars: _STAR * len(stars[0]), text.replace("<br>", _BREAK))
    for mark, mask in _HIDDEN.items():
        text = text.replace(mark, mask)
    # Two spaces keep a line break, which Markdown would otherwise read as a space.
    html = pyromark.html(text.replace("\n", "  \n"), options=pyromark.Options.ENABLE_TABLES)
    for mask, shown in _SHOWN.items():
        html = html.replace(mask, shown)
    return _HEADING.sub(r"<\1h5>", html)


def _without_commands(text: str) -> str:
    for _ in range(2):  # bold inside italics
        text = _STYLED.sub(_styled, text)
    text = _LAYOUT.sub(" ", _ESCAPED.sub(lambda found: found[1] or _BREAK, text))
    return _lists(text.replace(f"{_BREAK}\n", "\n"))


def _styled(found: re.Match[str]) -> str:
    command, content = found.groups()
    if command == "textbf" or "section" in command or command == "paragraph":
        return f"{_BOLD}{content}{_END_BOLD}"
    return f"{_ITALIC}{content}{_END_ITALIC}" if command in ("textit", "textsl", "emph", "underline") else content


def _lists(text: str) -> str:
    """LaTeX's lists as Markdown's."""
    kinds: list[str] = []

    def mark(found: re.Match[str]) -> str:
        edge, kind, label = found.groups()
        if edge:
            kinds[:] = [*kinds, kind] if edge == "begin" else kinds[:-1]
            return "\n" if kinds else "\n\n"
        indent = "   " * min(len(kinds[1:]), 5)
        return f"\n\n{indent}{label} " if label else f"\n{indent}{'1.' if kinds[-1:] == ['enumerate'] else '- '} "

    return _LIST.sub(mark, text)
