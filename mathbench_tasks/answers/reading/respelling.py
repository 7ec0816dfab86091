"""Rewrite the text of an answer, so that the tokenizer meets one spelling of each idea."""

import re

from mathbench_tasks.answers.reading.notation import fold_unicode
from mathbench_tasks.answers.reading.number_words import in_digits

_BASES = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_BASE_NAMES = {name: base for base, name in enumerate(_BASES.split(), 2)}
_BASE = rf"\d{{1,2}}|{'|'.join(_BASE_NAMES)}"
_SYSTEMS = {"binary": 2, "ternary": 3, "octal": 8, "hexadecimal": 16, "hex": 16}
_FONT = r"(?:\\(?:text|mathrm|textrm|mathtt|texttt) ?\{)"
_IN_A_BASE = (
    rf"(?:\s*_\s*\{{?\s*{_FONT}?\(?(?:base )?(?P<low>{_BASE})\)?(?![\w.,])\}}{{0,2}}"
    rf"|(?:\s|\\[ ,;]|{_FONT}){{0,6}}\(?{_FONT}?(?:in )?"
    rf"(?:base[- }}]+(?P<named>{_BASE})|(?P<system>{'|'.join(_SYSTEMS)})(?! ?[a-z]))\b(?:\\text\{{)?\)?\}}?)"
)
# With letters among its digits, only a whole answer is a numeral: `2A_{12}` inside a formula is a product.
_NUMERALS = [
    re.compile(rf"\A[\s$]*\(?{_FONT}?(?P<digits>(?=\w\w)[0-9A-F]{{2,60}})\}}?\)?{_IN_A_BASE}[\s$.]*\Z"),
    re.compile(rf"(?<![\w^_.}}])(?<![_^]\{{)(?P<open>\()?(?P<digits>\d{{1,200}})(?(open)\)){_IN_A_BASE}"),
]
_MAY_HAVE_A_BASE = re.compile(f"_|base|{'|'.join(_SYSTEMS)}")
_DIGITS_IN_A_FONT = re.compile(rf"(?:{_FONT}|\\overline\{{)([0-9A-F]{{1,60}})\}}(?=[0-9A-F]{{0,60}}_\{{?\d)")
_QUOTED = re.compile(
    r"""\A[\s$]*(?:\\text\{)?(?:"([^"]+)"|'([^']+)'|``(.+)''|“(.+)”|‘(.+)’|「(.+)」|『(.+)』|«(.+)»|【([^】]+)】"""
    r"|<(-?[\d./]+)>)\}?[\s$.。]*\Z"
)
_PLAIN = r"\s*([^(),\[\]]{1,60}?)\s*"
_OPTION_LABEL = re.compile(
    r"\A[\s$]*(?:\\(?:text|math)\w{0,2}\s*\{\s*\([A-E]\)\s*\}|(?P<font>\\text\w{0,2}\{)?\([A-E]\)(?=\s|\\[ ,;])"
    r"|\\text\w{0,2}\{[A-E][.)] ?\}(?!.*\{ ?[A-E][.)]))"
    r"(?!.*\([A-E]\))(?=.*\d)"
)
_ESCAPES = {"\f": "\\f", "\t": "\\t", "\b": "\\b", "\r": "\\r"}
_SPACE = r"(?:\s|\\[ ,;:]|~)"


def _without_ordinal(match: re.Match[str]) -> str:
    """`12th` is 12, but `2th` and `3st` are products. The braces of an enclosing group stay."""
    number, suffix = match.string[: match.start()][-2:], re.findall("[a-z]{2}(?![a-z])", match[0])[-1]
    expected = "th" if number[:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(number[-1], "th")
    return "}" * (match[0].count("}") - match[0].count("{")) if suffix == expected else match[0]


def _mixed_number(match: re.Match[str]) -> str:
    return rf"{match[1]}\frac{{{match[2]}}}{{{match[3]}}}" if int(match[2]) < int(match[3]) else match[0]


def _rows_in_brackets(match: re.Match[str]) -> str:
    """MATLAB's `[1 2; 3 4]`. With one entry to a row it may be the interval `[1; 3]`."""
    rows = [
        re.split(r"\s*,\s*" if "," in match[1] else r"(?<=\w) +(?=-?\w)", row.strip()) for row in match[1].split(";")
    ]
    if len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return match[0]
    return "(" + ",".join(f"({','.join(row)})" for row in rows) + ")"


_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # What is left of `\frac` and `\times` in a file that was written without escaping them.
        (r"\f(?=rac)|\t(?=imes|ext\{|heta)|\x08(?=inom|eta)|\r(?=ight)", lambda match: _ESCAPES[match[0]]),
        (r"<(su[bp])>(.{1,40}?)</\1>", lambda match: f"{'^' if match[1] == 'sup' else '_'}{{{match[2]}}}"),
        (r"\\\\(?=(?:d?frac|sqrt)\{|(?:pi|bigg?|left|right|cdot|times|infty)\b)(?!.*\\end)", r"\\"),
        (r"\\text\{ \}", " "),
        (rf"(?<![\w.^_/}})])(\d{{1,9}})(?:{_SPACE}{{1,3}}|又)(\d{{1,9}}) ?/ ?(\d{{1,9}})(?![\d^]|\.\d)", _mixed_number),
        (r"(?<=\d)(?:\^\{?)?(?:\\(?:text|mathrm|textrm)\{ ?|\\rm )?-?(?:st|nd|rd|th)\b\}{0,2}", _without_ordinal),
        (r"\b(?:math|np|numpy|sympy|sp)\.(?=[a-zA-Z])", ""),
        (r"(?<![a-zA-Z])log(\d{1,2})(\}?)(?=\s*(?:\\left)?\()", r"log\2_{\1}"),
        (r"(?<![\\a-zA-Z])(?:binom|choose|Binomial)(?=\()", "comb"),
        (r"\b(?:fact|Factorial)(?=\()", "factorial"),
        (r"\b(Sqrt|Binomial|Log|Exp|Floor|Ceiling|Abs)\[([^\[\]]{1,80})\]", lambda m: f"{m[1].lower()}({m[2]})"),
        (rf"\b(?:Rational|Fraction)\({_PLAIN},{_PLAIN}\)", r"\\frac{\1}{\2}"),
        (rf"(?<![\\a-zA-Z])root\({_PLAIN},{_PLAIN}\)", r"\\sqrt[\2]{\1}"),
        (rf"(?<![\\a-zA-Z])mod\({_PLAIN},{_PLAIN}\)", r"((\1) mod (\2))"),
        (rf"\b(?:perm|nPr)\({_PLAIN},{_PLAIN}\)", r"(\\binom{\1}{\2}(\2)!)"),
        (r"\b(?:Matrix|array)\((\[\[.{1,400}\]\])\)", r"\1"),
        (r"\A[\s$]*\[([^\[\]()]{1,200}(?:;[^\[\]();]{1,200}){1,9})\][\s$]*\Z", _rows_in_brackets),
        (r"\\?\bcbrt\b", r"\\sqrt[3]"),
        (r"\b0([bx])([0-9A-Fa-f]{2,60})\b", lambda m: rf"\numeral{{{m[2].upper()}}}{{{16 if m[1] == 'x' else 2}}}"),
        (r"\^\s*(?:\{\s*(?:\\top|\\intercal|\\(?:mathrm|mathsf|text|rm) ?\{?T\}?)\s*\}|\\top|\\intercal)", "^T"),
        (r"\\\$\s*(\d[\d.]*\d|\d)(?=[\s$.]*\Z)", r"\1 \\text{ dollars}"),
        (r"[£€¥](?=\s*\d)", ""),
        (r"(?<=\d)\s*(?:\\text\{)?\s*¢\}?", r" \\text{ cents}"),
        (r"\bsq\.? (?=[a-z]{2})", "square "),
        (r"\b(units?)\s*\}?\^\{?[23]\}?", lambda match: match[1] + "}" * (match[0].count("}") - match[0].count("{"))),
        (r"\(\s*(?:\\text\{)?\s*approx(?:imately|\.)?\s*\}?\)", ""),
        (rf"(?<=[}}\d]){_SPACE}{{1,4}}\((\d{{1,9}}(?:\.\d{{1,20}})? ?\\?%)\)(?=[\s$.]*\Z)", r" ≈ \1"),
        (r"\\# ?\\#", " namely "),
        (r"\bat least one (?=[\s}$]*[a-z]\b)", "some "),
        (r"\b(?:mph|miles? an hour)\b", "mile/h"),
        (r"\A([\s$]*-?[\d.]+)\s*(?:\\sim|(?:\\text\{)? to \}?)\s*(?=[\d.]+[\s$]*\Z)", r"\1 till "),
        (r"\A([\s$]*\d{1,9})\s*(?:\\text\{)? out of \}?\s*(?=\d+[\s$]*\Z)", r"\1/"),
        (r"\bStep \d{1,2}[:.]", ";"),
        (r"\bAns\.", "Answer:"),
        (rf"(?<=\d)(?:{_SPACE}|\\quad){{0,4}}\\text\w{{0,2}}\{{ ?\([A-E]\)\}}(?=[\s$.]*\Z)", ""),
        (r"负(?=\s*\$?[\d\\根])", "-"),
        (r"根号下?", "√"),
        (r"(?<!\d)(\d+)\s*分之\s*(\d+)", r"\\frac{\2}{\1}"),
        (r"\.{3,}|(?:\\cdot\s*){3}", r"\\ldots "),
        (r"(?<![\d.])\d{1,3}(?:(?:\{,\}|,\\!|\\,|\\ | )\s?\d{3})+(?!\d)", lambda match: re.sub(r"\D", "", match[0])),
        (r"(?<=\d)\{,\}(?=\d)", "."),
        (r"(?<=\d\.)(\d{0,4}?)(\d{1,6}?)\2{2,}\s*\\[lc]?dots", r"\1\\overline{\2}"),
        (r"(?<=[\d}])\s?(?:=|≈|\\approx)\s?(\d{1,20}\.\d{1,40})\s*\\[lc]?dots", r" ≈ \1"),
        (r"\\(?:text)?color\{\w+\}", ""),
        (r"\\(text|mathrm) +([a-zA-Z])", r"\\\1{\2}"),
        (r"\\(?:SI|qty)\{([^{}]*)\}", r"\1\\,\\mathrm"),
        (r"(?<=[\w)])\*\*(?=[\w(-])", "^"),
        (r"\*\*", ""),
        (r"\^\s*(?:\{\s*(?:\\circ|°)\s*\}|\\circ)", "°"),
        (r"\^\s*(?:\{\s*((?:\\prime\s*)+)\}|(\\prime))", r"\1\2 "),
        (r"\{\s*\}(?=\s*°)", ""),
        (r"\\not\s*=|(?<=\s)!=|=/=", "≠"),
        (r"\\not\s*\\in\b", "∉"),
        (r"\\not\s*(?:\\mid|\|)", "∤"),
        (r"\\not\s*\\equiv", "≢"),
        (r"\\\\\[[^\]]{0,8}\]", r"\\\\"),
        (r"\bi\.\s?e\.,?|\b[Tt]hat is,|\\iff|\\[Ll](?:ong)?(?:left|eft)rightarrow|[⇔⟺]", " namely "),
        (r"\\(?:implies|therefore|(?:Longr|R)ightarrow)(?![a-zA-Z])|[⇒⟹∴]|=>", " therefore "),
        (r"(?<=[a-z]{2})n['’]t\b", " not"),
        (r"\be\.\s?g\.,?", " for example "),
        (r"\bs\.t\.", " such that "),
        (r"\b(?:is |denotes )the golden ratio", r"= \\frac{1+\\sqrt5}{2}"),
        (r"\(?(?:the )?golden ratio\)?", ""),
        (r"\b(floor|ceil)(?:ing)? function", r" f(x) = \1(x) "),
        (r"\bidentity (?:function|map)", " f(x) = x "),
        (r"\\forall|∀", " for all "),
        (r"\\(?:lor|vee)\b|∨", " or "),
        (r"\\(?:land|wedge)\b|∧", " and "),
        (r"\b([Nn]on)-?\s?(?=negative|positive|zero)", r"\1"),
        (r"(?<=[a-zA-Z]{3})-(?=[a-z]{4})", " "),
        (r"(?<!\d)(\d+)\s*(?:\\text\{)?\s*的\}?(?:整数)?倍数?", r" multiple of \1"),
        (r"(?<!\d)(\d+)\s*(?:\\text\{)?\s*的\}?(?:非负整数次|方)?幂", r" power of \1"),
    )
]
_PART_LABEL = re.compile(r"(?:(?<![\w)])|(?<=quad))\(([a-d1-4]|ii?i?|iv)\)\.?(?=[\s}]|\\[ ,;])")
_FIRST_LABELS = (("a", "b"), ("1", "2"), ("i", "ii"))


def respelled(text: str) -> str:
    """The text in plain LaTeX, without quotes around it or the labels of options and parts."""
    text = _QUOTED.sub(lambda match: match[match.lastindex or 0], fold_unicode(text))
    text = in_digits(text)
    text = _without_part_labels(_OPTION_LABEL.sub(r"\g<font>", text))
    for pattern in _NUMERALS if _MAY_HAVE_A_BASE.search(text) else ():
        text = pattern.sub(_numeral, _DIGITS_IN_A_FONT.sub(_bare_digits, text))
    for pattern, replacement in _RESPELLINGS:
        # Searching first is quicker, because `sub` prepares its replacement even where nothing matches.
        if pattern.search(text):
            text = pattern.sub(replacement, text)
    return text


def _bare_digits(match: re.Match[str]) -> str:
    """`\\overline{101}_2` and `\\text{A}3_{16}` are numerals, but `\\text{A}_2` is a name."""
    return match[1] if len(match[1]) > 1 or match.string[match.end()] != "_" else match[0]


def _numeral(match: re.Match[str]) -> str:
    written, digits = match["low"] or match["named"] or match["system"], match["digits"]
    base = (_BASE_NAMES | _SYSTEMS).get(written) or int(written)
    if not 2 <= base <= 36 or any(int(digit, 36) >= base for digit in digits):
        return match[0]
    # The pattern may have run into the braces of an enclosing group.
    closers = "}" * (match[0].count("}") - match[0].count("{"))
    return rf"\numeral{{{digits}}}{{{base}}}" + closers


def _without_part_labels(text: str) -> str:
    """Read "(a) 3 (b) 5" as "3; 5"."""
    labels = list(_PART_LABEL.finditer(text))
    opens = len(labels) > 1 and not re.sub(r"\\text\w*|[\s{$]", "", text[: labels[0].start()])
    return _PART_LABEL.sub(";", text) if opens and (labels[0][1], labels[1][1]) in _FIRST_LABELS else text
