import csv
import json
import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mathbench_tasks.report.html.prose import answer_html, as_html, opening_html
from mathbench_tasks.report.release.names import short_names

PIECES = [
    *("$", "$$", "\\(", "\\)", "\\[", "\\]", "{", "}", "\\boxed{", "\\frac", "\\text{", "\\textbf{", "\\item", "2"),
    *("\\", "\n", "%", "^", "**", "```", "|", "-", " ", "#", "\ufdd0", "\ufde1", "<img src=a>", "![a](b)", "[a]: b"),
    *("<script>", "</p>", "&lt;", '" onclick="', "<http://a.b>"),
]
RAW_MARKUP = re.compile(r"\\[a-zA-Z(\[{}]|\$|\*\*|^#+ |\|\s*:?--|<br>|[\^_]\{", re.MULTILINE)


def outline(html):
    """The markup, with each formula as a star."""
    return re.sub(r"<math.*?</math>", "★", html, flags=re.DOTALL).replace("\n", "")


def words(html):
    return unescape(re.sub(r"<[^>]+>", "", re.sub(r"<math.*?</math>", "★", html, flags=re.DOTALL))).strip()


@pytest.mark.parametrize(
    "source",
    [
        *("$x$", "$$x\n+ 1$$", r"\(a < b\)", r"\boxed{\frac{1}{2}}", r"\[a \tag{1}\]", r"\[x \text{ if $y$}\]", "$5%$"),
        *(r"\begin{align*}a &= b \\[2pt] &= c\end{align*}", r"$\sum_{\substack{i \\ j}} 1$", r"\boxed{$a$ or $b^2$}"),
        *(r"$\text{if $x$}$", r"$$a &= b \\ &= c$$", r"\begin{tabular}{c|c}a & $b$\end{tabular}", "$a +\nb$", r"\leq"),
        *("$2 n$", "$1, 2, $", r"\[\begin{split}a &= b\end{split}\]"),
    ],
)
def test_each_way_of_writing_a_formula_is_typeset(source):
    assert words(as_html(f"So {source}, as claimed.")) == "So ★, as claimed."


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("It costs $5 or $6.", None),
        ("It is 5$ or 6$.", None),
        ("Pay $5 for $n$ days, or $3.50 and $x$.", "Pay $5 for ★ days, or $3.50 and ★."),
        (r"\$1 and \$ 2, 5\%", "$1 and $ 2, 5%"),
        (r"$\unknown$", None),
        (r"$\def\a{b}\a$", None),
        ("2*3*4 and a_1 + b_2_ and x**2 + y**2", None),
        ("<b>a</b> &amp; [b](c) ![d](e)", None),
        ("```python\nprint('$x$ **a**')\n```", "print('$x$ **a**')"),
        ("|a|\n|-|\n|$x$|$y$|", "|a||-||★|★|"),
    ],
)
def test_what_is_no_markup_stays_text(text, shown):
    assert words(as_html(text)) == (shown or text)


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("## Step 1\n**So $x$** is\n*odd*", "<h5>Step 1</h5><p><strong>So ★</strong> is<br /><em>odd</em></p>"),
        (r"A \textbf{good \emph{$n$-set}}", "<p>A <strong>good <em>★-set</em></strong></p>"),
        ("\\begin{itemize}\n  \\item a\n  \\item $b$\n\\end{itemize}c", "<ul><li>a</li><li>★</li></ul><p>c</p>"),
        (r"\begin{enumerate}\item a \item b\end{enumerate}", "<ol><li>a</li><li>b</li></ol>"),
        (r"\begin{enumerate}\item[(i)] a \item[(ii)] b\end{enumerate}", "<p>(i) a</p><p>(ii) b</p>"),
        ("|$|x|$|\n|-|", "<table><thead><tr><th>★</th></tr></thead><tbody></tbody></table>"),
    ],
)
def test_markdown_and_text_commands_become_markup(text, markup):
    assert outline(as_html(text)) == markup


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (r"\text{all even numbers } n", "★"),
        ("3^n-1", "★"),
        (r"All $n$ with n \geq 2", "All ★ with n ★ 2"),
        (r"$\frac{7}{18}", "★"),
        ("$40", "$40"),
    ],
)
def test_an_answer_is_mathematics_unless_it_is_words(answer, shown):
    assert words(answer_html(answer)) == shown


@pytest.mark.parametrize("piece", [r"\(", "{", r"\item[", r"\textbf{", "> ", "```\n"])
def test_a_looping_reply_is_still_shown(piece):
    assert words(as_html(f"${piece * 30_000}\n\nend")).endswith("end")


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_adds_an_element_or_an_attribute_of_its_own(text):
    plain = r"p|br /|br|hr /|em|strong|code|samp|h[56]|[uo]l|li|table|thead|tbody|t[rhd]|ol start=\"\d+\""
    assert [tag for tag in re.findall("</?([^>]*)>", outline(as_html(text))) if not re.fullmatch(plain, tag)] == []


def test_an_opening_is_one_line_and_cuts_no_formula():
    html = opening_html(f"Let\n\n$$a$$ and $b{' + b' * 100}$ be given. Find $c$.")
    assert (words(html), "block" in html) == ("Let ★ and ★", False)


def statements(path):
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            return [row["Problem"] for row in csv.DictReader(file)]
    return [f"{row.get('context') or ''}\n\n{row['question']}" for row in json.loads(path.read_text())]


@pytest.mark.parametrize(
    "files", ["imobench/answer*.csv", "imobench/proof*.csv", "olympiad*/*_maths_en_*", "olympiad*/*_physics_en_*"]
)
def test_few_real_statements_show_raw_markup(shared, files):
    texts = [text for path in (shared / "data").glob(files) for text in statements(path)]
    raw = [text for text in texts if RAW_MARKUP.search(words(as_html(text)))]
    assert len(raw) < 0.02 * len(texts)


def test_long_names_keep_what_tells_them_apart():
    names = [f"lab/reasoner-32b-rl-mixture-v7-{rate}-step-{step}-bf16" for rate in ("lo", "hi") for step in (50, 400)]
    expected = ["…lo-step-50…", "…lo-step-400…", "…hi-step-50…", "…hi-step-400…"]
    assert short_names([*names, "release"]) == [*expected, "release"]
