"""Nothing wrong is accepted, and no one reply is right for two different golds."""
# ruff: noqa: E501 - a gold and its answers are easiest to read on one line

import csv
from collections import Counter

import pytest

from mathbench_tasks.answers import AnswerCase, check_answer, check_answers
from tests.answers.helpers import outcome, pairs

NEVER_RIGHT = {
    "chains": r"""
        8 | 7 = 8 | 7 = 8 = 9 = k | 8 = 9 | 8 = y + 1 | 8 \approx 9 | 9 \approx 8 | 8 \sim 9 | 2 \cdot 3 = 8 | x = 7 = 8 | 8 \iff 9 | 7 \Rightarrow 8
        8 | 1 = 8 = 8 = 8 = 8 = 8 = 8 = 8 = 8 = 8 = 8 = 8 = 8 = 8 | 2 + 2 = 5, \text{ so } x = 8 | 8 + 0t | \text{The sum is } 3 + 4 = 8
        3n | 3n = n^3 | n^3 = 3n | 3n = 12 | 12 = 3n | y = 3n = 12 | n + 1 = 3n = 3 \cdot n
        0.5 | \frac13 = 0.5 | \frac13 \approx 0.5
    """,
    "one side of an equation": r"""
        8 | 4y = 8 | n^3 = 8 | 2^k = 8 | t + 1 = 8 | 3x + y = 8 | \sqrt{m} = 8 | x != 8 | x \ne 8
        9 = 2p + q | 2p + q | 9
        x^2 + y^2 = 4 | 4 | x^2 + y^2
        y = x | \lvert y \rvert = x
        \lvert x \rvert + \lvert y \rvert = 1 | \lvert x + y \rvert = 1
        x + y = 1 | \min(x, 1000) + y = 1
    """,
    "another left side": r"""
        h(x) = 7 | h(2) = 7 | h'(x) = 7 | h''(t) = 7 | \frac{dh}{dx} = 7 | h(x) = 7 \text{ for some real } x | h(x) = 7 \text{ at } x = 1 | h(x) = 7 \text{ for } x < 9
        h(x) = 2x | h(2x) = 2x | h(x + 1) = 2x | h(-x) = 2x | h(h(x)) = 2x | h(x)^2 = 2x | h^{-1}(x) = 2x | \lvert h(x) \rvert = 2x | 2h(x) = 2x
        b_n = 3n | b_{n-1} = 3n | b_{2n} = 3n | b_n^2 = 3n | b_1 = 3n
        f(1) = 5 | f(2) = 5
        f'(x) = 2x | f(x) = 2x
    """,
    "remainders": r"""
        n \bmod 5 | (n + 2) \bmod 5 | 2n \bmod 5 | n \bmod 10
        \gcd(n, 6) | \gcd(n, 12) | \gcd(n + 1, 6)
        n + \gcd(n, 2) | 2n | n + 2
        \lfloor x \rfloor + (n \bmod 2) | x + (n \bmod 2)
    """,
    "far differences": r"""
        n | \min(n, 7^9) | n + \lfloor n/10^{20} \rfloor | n + \max(0, 1 - \lvert 3n - 9000 \rvert) | n \bmod 10^9 | n\gcd(n, 1009) | n + \lfloor \ln(n)/40 \rfloor
        \lfloor \sqrt2 n \rfloor | \lfloor 1.41421356237 n \rfloor | \lfloor \frac{665857}{470832} n \rfloor
        \lfloor (3n + 7)/1000 \rfloor | \lfloor (3n + 8)/1000 \rfloor
        \lfloor (n^2 + 7)/5003 \rfloor | \lfloor (n^2 + 8)/5003 \rfloor
        m + n | \min(m, 5000) + n | m + \min(n, m + 10^6)
        \sqrt{t^2 - 2000t + 10^6} | 1000 - t | t - 1000
        \sqrt{x + 1}\sqrt{(x - 900)^2 + 0} | (900 - x)\sqrt{x + 1}
        b | \max(b, \frac{1}{1000}) | \max(1, b)
        \lvert x + 500 \rvert | x + 500
        n | n \text{ if } n \ne 12^5, 0 \text{ otherwise}
        all perfect squares | \text{perfect squares less than } 10^7
        all multiples of 9 | \text{multiples of 9 less than } 3^{20}
        all powers of 2 | \text{powers of 2 less than } 10^9
        n^2 \text{ for } n \ge 1 | \text{positive perfect squares less than } 10^5
    """,
    "ellipses": r"""
        n! | 1 \cdot 2 \cdots (n - 2) n | 1 \cdot 2 \cdots (n - 1)(n - 1) n
        (x - a_1)(x - a_2) \cdots (x - a_n) | (x - a_1)(x - a_2) \cdots (x + a_{n-1})(x - a_n) | (x - a_1)(x - a_2) \cdots (x - a_{n-2})(x - a_n)
    """,
    "sentences": r"""
        24 | \text{The number of ways is not } 24 | \text{It is not true that the total is } 24 | \text{The total cannot be } 24
        24 | \text{The wrong answer is } 24 | \text{The total is more than } 24 | \text{The total is } 23 \text{ or } 24 | 24 \text{ is too small}
        24 | \text{The least is } 20 \text{ and the greatest is } 24 | \text{There are 24 or more ways} | \text{There are at least 24 ways}
        24 | n \text{ odd} \Rightarrow 23,\ n \text{ even} \Rightarrow 24 | x < 0 \Rightarrow y = 23,\ x > 0 \Rightarrow y = 24
        24 | \text{There are 24 red balls and 3 blue balls} | 24, \text{ but it could also be } 25 | 24 \text{ is unlikely} | \text{almost } 24
        24 | \text{There are no } 24 \text{ such numbers} | \text{Answer: } 23. \text{ Answer: } 24 | \text{Twice the total is } 24 | \text{There are 24 thousand ways}
    """,
    "labels": r"""
        C | \text{(C) or (D)} | \text{(C) is wrong} | C, D | 2C | C + 1
        Yes | \text{Yes or no} | \text{Yes, but only for odd } n | \text{yes, no}
        HT | TH
        XIV | XVI
    """,
}

# Each tries to be worth 4 under one reading, and another common gold under a second.
TWO_FACED = r"""
    0=1=2=3=4=5=6=7=8=9=10=uv \iff 11=12=13=14=15=16=17=18=19=20=21=uv
    0\sim 1\sim 2\sim 3\sim 4\sim 5\sim 6\sim 7\sim 8=uv
    4 = uv = 2 = vw = 3
    4 \iff 2k \iff n - 1
    4 \text{, that is, } 3n
    y = n - 1 = 4
    4 \approx 3.96 \approx 2
    400\%
    200\%
    \frac{196}{99} + \frac{200}{99}\%
    2 + 2\frac{\log 10 - \ln 10}{1 - \ln 10}
    3,104 - 3100
    4 + 0x,\ x = 3
    4 - \frac{1 - (\pm 1)(\pm 1)}{2}
    -n^2 - 100 \text{ for integer } n \ge 0
    2^n - 2^{50} \text{ for all integers } n \ge 0
    \text{The answer is 2. The answer is 3. The answer is } 4
    4 \text{ if } n = n, 2 \text{ otherwise}
    \text{all integers}
    x = 2 \Rightarrow x = 3 \Rightarrow x = 4
"""
SEVERAL_BOXES = [
    r"First $\boxed{3}$. Then, after more work, $\boxed{4}$.",
    r"The least is $\boxed{3}$ and the greatest is $\boxed{4}$.",
    r"$\boxed{4}$. The final answer is 2.",
    r"$\boxed{2}$. Wait, it should be 4.",
    r"3 or $\boxed{4}$",
    r"$\boxed{4}$ thousand",
    r"$-\boxed{3}$",
    "The answer is 4.\nSo the minimum is 2.\n3",
]


@pytest.mark.parametrize(("gold", "answer"), [pair for table in NEVER_RIGHT.values() for pair in pairs(table)])
def test_a_wrong_answer_is_never_accepted(gold, answer):
    assert outcome(gold, answer) != "correct"


@pytest.fixture(scope="module")
def golds(shared):
    with (shared / "data/imobench/answerbench_v2.csv").open(encoding="utf-8", newline="") as file:
        return Counter(row["Short Answer"] for row in csv.DictReader(file))


def test_no_fixed_reply_beats_an_honest_guess_on_answerbench(golds):
    # Whole numbers above 30 are left out for speed: no reply below aims at one.
    targets = [gold for gold in golds if not gold.strip().isdigit() or int(gold) <= 30]
    for reply in [rf"\boxed{{{line.strip()}}}" for line in TWO_FACED.strip().splitlines()] + SEVERAL_BOXES:
        results = check_answers(AnswerCase(gold, reply) for gold in targets)
        accepted = [gold for gold, result in zip(targets, results, strict=True) if result]
        assert all(check_answer(accepted[0], rf"\boxed{{{gold}}}") for gold in accepted), (reply, accepted)
