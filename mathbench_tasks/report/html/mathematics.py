"""Finding the formulas in a text and turning them into MathML, which browsers draw with no script or download."""

import re
from functools import lru_cache

from math_core import LatexError, LatexToMathML

BRACED = r"(?:[^{}]++|\{(?:[^{}]++|\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\})*+\})*+"
"""A pattern for what stands between two braces, nested up to five deep."""

_ENVIRONMENTS = r"(?:align(?:at)?|eqnarray|equation|gather|multline)\*?|aligned|cases|array|tabular|[pbvBV]?matrix"
# Each form stops at its own next opening, so a reply that never closes one still takes linear time.
FORMULA = re.compile(
    rf"""(?=[\\$])(?:
      \\[\\$]
    | \\\((?P<round>(?:[^\\]++|\\[^()])++)\\\)
    | \\\[(?P<square>(?:[^\\]++|\\[^\[\]])++)\\\]
    | \$\$(?P<double>(?:[^\\$]++|\\.|\$(?!\$))++)\$\$
    | \$(?!\d[^\\$\n^_=<>]{{0,200}}?(?:\ [a-z]{{3}}[a-z]*+[\ ,.]|(?:[a-z][,:]?|\.)\ \(?\$))  # not "$5 for $n$"
        (?!(?<=\d\$)[\ ,.])  # nor "5$ or 6$"
        (?P<single>(?:[^\\$\n]++|\\text\{{[^{{}}\n]*+\}}|\\.)++(?:\n(?:[^\\$\n]++|\\.)++(?<!\s))?)\$(?!\d)
    | (?P<block>\\begin\{{(?P<name>{_ENVIRONMENTS})\}}
        (?:[^\\]++|\\(?!(?:begin|end)\{{(?P=name)\}}).)++\\end\{{(?P=name)\}})
    | (?P<box>\\(?:boxed|fbox)\s*\{{{BRACED}\}})
    | (?P<bare>\\(?!text|emph|underline|begin|end|item|quad|qquad|[hv]space|newline)[a-zA-Z]{{2,}}+
        (?:\{{(?:[^{{}}$\\]++|\\[a-zA-Z]+|\{{[^{{}}$]*+\}})*+\}}){{0,2}})
    )""",
    re.VERBOSE | re.DOTALL,
)
DISPLAYED = ("square", "double", "block")
"""The groups of `FORMULA` that stand on a line of their own."""

_TEXT = re.compile(rf"\\(text(?:bf|it|rm|normal)?|mbox)\s*\{{({BRACED})\}}")
_BOX = re.compile(rf"\\(?:boxed|fbox)\s*\{{({BRACED})\}}")
_WORDS = re.compile(r"(?<![\\a-zA-Z{])[a-zA-Z]{2,} [a-zA-Z]{2,}|^[a-zA-Z]{4,}")
_INNER_MATH = re.compile(r"\\\((.{1,1000}?)\\\)|(?<!\\)\$+([^$]{1,1000})\$+", re.DOTALL)
_TEXT_MARK = re.compile(r"(?<!\\)[_&#$]")
_TAG = re.compile(r"\\tag\*?\{([^{}]*)\}")
_REFERENCE = re.compile(r"\\label\{[^{}]*\}|\\hfill")
_OTHER_ENVIRONMENT = re.compile(r"\\(begin|end)\{(eqnarray|split|tabular)\*?\}")
_DEFINITION = re.compile(r"\\(?:[egx]?def|let|(?:re)?newcommand|providecommand|DeclareMathOperator)(?![a-zA-Z])")
_MOST_CHARACTERS = 4000
_MOST_PARTS = 400
"""Of braces and commands. The converter recurses into each, and an overflow of its stack would end the process."""
_MACROS = {
    "substack": r"\begin{matrix}#1\end{matrix}",
    "overarc": r"\overset{\frown}{#1}",
    "wideparen": r"\overset{\frown}{#1}",
    "mathbbm": r"\mathbb{#1}",
    "eqref": r"\text{(#1)}",
    "ce": r"\mathrm{#1}",
    "lcm": r"\operatorname{lcm}",
    "textbackslash": r"\backslash",
    "qed": r"\square",
    "AA": r"\text{Å}",
    **dict.fromkeys(("dotsc", "dotso", "hdots"), r"\ldots"),
}
_CONVERTER = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)


def is_words(latex: str) -> bool:
    """Whether it holds a phrase outside any `\\text`, which mathematics would run together in italics."""
    return bool(_WORDS.search(_TEXT.sub("", latex)))


@lru_cache(maxsize=50_000)
def mathml(latex: str, displayed: bool = False) -> str | None:
    """None if it does not convert."""
    if len(latex) > _MOST_PARTS and (
        len(latex) > _MOST_CHARACTERS or latex.count("{") + latex.count("\\") > _MOST_PARTS
    ):
        return None
    if "%" in latex:  # a model means percent by it, not a comment
        latex = latex.replace(r"\%", "%").replace("%", r"\%")
    if "\\" in latex:
        if _DEFINITION.search(latex):  # a few macros can expand to gigabytes
            return None
        latex = _mended(latex)
    return _convert(latex, displayed) or ("&" in latex and _convert(_aligned(latex), displayed)) or None


def _convert(latex: str, displayed: bool) -> str | None:
    try:
        return _CONVERTER.convert_with_local_state(latex, displaystyle=displayed)
    except (LatexError, UnicodeError):
        return None


def _aligned(latex: str) -> str:
    return rf"\begin{{aligned}}{latex}\end{{aligned}}"


def _mended(latex: str) -> str:
    """Rewrite what people and models write, and LaTeX accepts, into what the converter knows."""
    latex = _TEXT.sub(lambda found: _mixed(found[2], "text" if found[1] == "mbox" else found[1]), latex)
    latex = _BOX.sub(_box, latex)
    latex = _TAG.sub(r"\\qquad\\text{(\1)}", _REFERENCE.sub("", latex))
    latex = _OTHER_ENVIRONMENT.sub(lambda env: rf"\{env[1]}{{{'array' if env[2] == 'tabular' else 'aligned'}}}", latex)
    return _INNER_MATH.sub(lambda inner: inner[1] or inner[2], latex)


def _box(found: re.Match[str]) -> str:
    content = found[1]
    is_text = _INNER_MATH.search(content) or ("\\" not in content and _WORDS.search(content))
    return rf"\boxed{{{_mixed(content, 'text') if is_text else content}}}"


def _mixed(text: str, command: str) -> str:
    """Text with formulas in it, as mathematics with text in it."""
    pieces = _INNER_MATH.split(text)
    written = []
    for place, piece in enumerate(pieces):
        if piece:
            words = _TEXT_MARK.sub(r"\\\g<0>", piece)
            written.append(f"{{{piece}}}" if place % 3 else rf"\{command}{{{words}}}")
    return "".join(written) or "{}"
