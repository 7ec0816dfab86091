"""What models put in a box besides a bare value. Each row is a gold and its right answers, or its wrong ones."""
# ruff: noqa: E501 - a gold and its answers are easiest to read on one line

import pytest

from tests.answers.helpers import outcome, pairs

RIGHT = {
    "sentences": r"""
        24 | \text{The number of ways is } 4! = 24. | \text{There are exactly } 24 \text{ such permutations.} | \text{The answer is 24.}
        24 | \text{The smallest } n \text{ for which no tiling exists is } 24 | \text{The sum of all odd and even terms is }24
        24 | \text{Maria has } 24 \text{ marbles.} | \text{It takes 24 minutes} | \text{The area of } \triangle ABC \text{ is } 24
        24 | 24, \text{ because each row has 6 cells} | \text{The maximum is } 24, \text{ and it is attained at } x = 2
        24 | \text{The minimum is } 24. \text{ Equality holds when } a = b | 24 \quad (\text{e.g. for } 2, 3, 4) | 一共有24个
        24 | \text{There are 24 positive integers } n \text{ such that } n^2 < 600 | \text{Hence, the total is } 24
        24 | \text{He must remove 24 marbles} | \text{Sam walked } 24 \text{ km in total.} | \text{A total of 24 games were played.} | 24 \text{ ordered pairs } (a, b)
        24 | \text{The largest even divisor is } 24 | \text{The remainder when } N \text{ is divided by 100 is } 24 | 24 \text{ is the least positive integer}
        24 | 24 \text{ (the 4th term)} | \text{Answer: } 24. \text{ Reason: each of 6 rows has 4.} | 小明今年24岁
        \frac{1}{6} | \text{The probability that the sum is 7 is } \tfrac{6}{36} = \tfrac16 | P(\text{win}) = \frac16 \approx 0.167
        (1, 2), (2, 1) | \text{The only solutions are } (x, y) = (1, 2) \text{ and } (2, 1).
        f(x) = x + 1 | \text{The only such function is } f(x) = x + 1 \text{ for all } x \in \mathbb{R}.
    """,
    "working": r"""
        35 | d = 3,\ n = 11 \Rightarrow a_n = 2 + 33 = 35 | 2x = 70 \implies x = 35 | r = 5;\ h = 7.\\ \text{Final answer: } 35
        35 | \begin{aligned} S &= 5 \cdot 7 \\ &= 35 \end{aligned} | \begin{array}{l} p = 5,\ q = 7 \\ \therefore pq = 35 \end{array}
        35 | m + n = 12 + 23 = 35 | 100a + b = 35 | \lim_{n \to \infty} a_n = 35 | \angle A + \angle B = 35^\circ | 35 = N
        35 | p = 5,\ q = 7,\ pq = 35 | \begin{aligned} 3x &= 105 \\ x &= 35 \end{aligned} | \text{Let } n = 5. \text{ Then } n(n + 2) = 35.
        35 | \text{One has 20, the other has 15. The total is } 35. | r = 5,\ h = 7,\ \text{giving } V = 35
        \frac{n(n+1)}{2} | 1 + 2 + \cdots + (n-1) + n = \binom{n+1}{2} | S_n = \sum_{k=1}^n k = \frac{n^2+n}{2}
        \sqrt{6} | \sqrt6 \approx 2.449 | 2.45 \approx \sqrt6 | \sqrt6 = 2.449 | \sqrt6 = 2.4494\ldots | \sqrt6 \text{ cm} \approx 2.45 \text{ cm}
    """,
    "labels": r"""
        C | (c) | \text{(C) a rhombus} | \textbf{C.}\ 14 | \text{Option C}
        \text{B: never} | B
        14 | \textbf{(C)}\ 14 | \text{(C) } 14 | (C)\ 14
        Yes | \text{yes} | \text{Yes, such a colouring exists.} | \text{True}
        refuted | REFUTED
        \text{LRRL} | LRRL
        abc | cab
        Yes | \text{The answer is yes.}
        (2)(3) | ②③ | (3)和(2)
        4:30 \text{ p.m.} | 4{:}30 \text{ PM} | 16:30
    """,
    "scripts and ordinals": r"""
        4^{n+1} | 4ⁿ⁺¹
        2^{a}3^{b} | 2ᵃ3ᵇ | 2<sup>a</sup>3<sup>b</sup>
        5^{2t-1} | 5²ᵗ⁻¹
        x_j + x_m | xⱼ + xₘ
        21 | 21\text{st} | 21^{\text{st}} | 21st \text{ term} | "21" | “21”
        3rd week | 3
    """,
    "matrices": r"""
        \begin{pmatrix} 2 \\ 0 \\ -1 \end{pmatrix} | [2, 0, -1]^\top | \begin{bmatrix} 2 & 0 & -1 \end{bmatrix}^{\mathsf{T}} | [[2], [0], [-1]]
        \begin{bmatrix} 2 & 4 \\ 6 & 8 \end{bmatrix} | [[2, 4], [6, 8]] | [2 4; 6 8] | Matrix([[2, 4], [6, 8]]) | 2\begin{pmatrix} 1 & 2 \\ 3 & 4 \\ \end{pmatrix} | \left[\begin{array}{rr} 2 & 6 \\ 4 & 8 \end{array}\right]^{T}
    """,
    "bases": r"""
        2101_3 | (2101)_{3} | 2101_{\text{three}} | 2101 \text{ in base 3} | 2101_{(3)} | 2101 | 2101\ (\text{base } 3)
        3F_{16} | \text{3F}_{16} | (3F)_{16} | 0x3F
    """,
    "plain text": r"""
        \frac{38}{7} | 5 3/7 | 5\,3/7 | 7分之38
        6 | log2(64) | math.sqrt(36) | comb(4, 2) | factorial(3) | pow(36, 1/2) | log(729, 3) | cbrt(216) | 2根号9
        -12 | 负12 | 负十二
        3 | log3(27) | binom(3, 1) | Rational(6, 2) | Sqrt[9] | root(27, 3) | mod(7, 4) | \text{third} | \phantom{.}3\ \checkmark
        \frac{2}{3} | 三分之二 | 2 \text{ out of } 3
        125 | \text{one hundred and twenty-five} | 一百二十五
    """,
    "everyday units": r"""
        2 \text{ yards} | 72 \text{ inches} | 6 \text{ ft}
        3 \text{ pounds} | 48 \text{ ounces}
        \$2.50 | 250 \text{ cents} | 2.5 | 2.5 \text{ dollars}
        2 \text{ years} | 24 \text{ months}
        90 \text{ minutes} | 1 \text{ h } 30 \text{ min} | 1 \text{ hour and } 30 \text{ minutes}
        63 \text{ inches} | 5 \text{ ft } 3 \text{ in}
        \$4 | 40 \text{ dimes} | 400¢
        3 \text{ gallons} | 12 \text{ quarts}
        7 \text{ km} | 7000 \text{ m} \ (\text{northward})
    """,
    "constants": r"""
        f(x) = Ax + \frac{D}{x} | f(x) = \frac{c_1}{x} + c_2 x
        y = C_1 e^{2t} + C_2 e^{-t} | y = A e^{-t} + B e^{2t} | y(t) = c_2 e^{2t} + c_1 e^{-t}
        \frac{x^3}{3} + C | K + \frac13 x^3
        x = C_1 e^t + C_2, y = C_1 e^t - C_2 | x = C_2 e^t + C_1, y = C_2 e^t - C_1
    """,
    "second stage": r"""
        2 | \int_0^\pi \sin t \, dt | \sum_{k=0}^{\infty} 2^{-k} | \lim_{x \to 0} \frac{\sin 2x}{x} | \int_0^\infty x^2 e^{-x} \mathrm{d}x | \Gamma(3)
        \frac{\pi}{4} | \int_0^1 \frac{dx}{1+x^2} | \sum_{n \ge 0} \frac{(-1)^n}{2n+1} | \Gamma(\tfrac32)^2
        e | \lim_{n \to \infty} \left(1 + \frac1n\right)^n | \sum_{i=0}^\infty \frac{1}{i!}
        \frac{a^3}{3} | \int_0^a x^2 dx
        \frac{\pi^4}{90} | \zeta(4)
        (1, 3) | x^2 - 4x + 3 < 0 | \lvert x - 2 \rvert < 1
        (-\infty, 0) \cup [\frac12, \infty) | \frac{1}{x} \le 2
        x > 3 | 2^x > 8 | 7 - 2x < 1
        8^{400000} | 2 \cdot 2^{1199999}
        x^{3000} - y^{3000} | (x^{1500} - y^{1500})(x^{1500} + y^{1500})
        2x^{1000} - 1 | (\sqrt2 x^{500} - 1)(\sqrt2 x^{500} + 1)
    """,
    "other notation": r"""
        2 - 3x^2 - y = 0 | 2 - 3x^2
        a\left\{1 + 2(b + c)\right\} | a + 2ab + 2ac
        \{x : x > 1\} - \{4\} | (1, 4) \cup (4, \infty)
        \min S + 1 | 1 + \min(S)
        m \ge \lceil n/2 \rceil | m \ge \lfloor (n+1)/2 \rfloor
        n \bmod 4 | n - 4\lfloor n/4 \rfloor
        \lceil n/2024 \rceil | \lfloor (n + 2023)/2024 \rfloor
        \max(a, b) | \frac{a + b + \lvert a - b \rvert}{2}
    """,
}

WRONG = r"""
    24 | \text{The number of ways is } 5! = 120. | \text{There are 25 such permutations.} | 23, \text{ because 24 is too many}
    C | D | (b) | \text{(A) a square} | A, C
    Yes | \text{No} | \text{No, it cannot be done.} | \text{False}
    \text{LRRL} | \text{RLLR}
    \text{pqs} | \text{sqp}
    4n | 4ⁿ
    2101_3 | 2101_4 | 2110_3
    BE_{16} | EB_{16}
    \frac{53}{7} | 5 3/7
    \begin{bmatrix} 2 & 4 \\ 6 & 8 \end{bmatrix} | [[2, 6], [4, 8]] | \begin{bmatrix} 2 & 4 \\ 6 & 8 \end{bmatrix}^\top
    2 \text{ yards} | 2 \text{ feet}
    y = C_1 e^{2t} + C_2 e^{-t} | y = C_1 e^{2t}
    2 | \int_0^{\pi/2} \sin t \, dt | \sum_{k=1}^{\infty} 2^{-k} | \sum_{k=1}^\infty \frac1k | 2 + 10^{-370000}
    (1, 3) | x^2 - 4x + 3 \le 0 | x^2 - 4x + 3 > 0
    8^{400000} | 2^{1200000} + 1
    x^{3000} - 1 | (x^{1500} - 1)^2
"""

# Each may be right, and only the problem can tell.
NOT_WRONG = r"""
    2 \text{ tons} | 4000 \text{ pounds}
    \frac{x^2}{2} + C | \frac{x^2}{2}
    2 \text{ (答案不唯一)} | 3
    1.5 | 90 \text{ minutes}
    2 m_e c^2 | 1.02 \text{ MeV}
    \frac{q}{4\pi\varepsilon_0 r} | \frac{q}{r}
    v \ge \sqrt{gR} | \sqrt{gR}
    18 | 18\ (9 + 9) | \text{(a) } 5 \quad \text{(b) } 18
"""


@pytest.mark.parametrize(("gold", "answer"), pairs(NOT_WRONG))
def test_an_answer_that_may_be_right_is_left_to_a_reader(gold, answer):
    assert outcome(gold, answer) == "undecided"


@pytest.mark.parametrize(("gold", "answer"), [pair for table in RIGHT.values() for pair in pairs(table)])
def test_a_right_answer_is_read(gold, answer):
    assert outcome(gold, answer) == "correct"


@pytest.mark.parametrize(("gold", "answer"), pairs(WRONG))
def test_a_wrong_answer_is_read(gold, answer):
    assert outcome(gold, answer) == "incorrect"
