"""Each row is a gold and its other spellings, its near misses, or answers that only a reader could settle."""
# ruff: noqa: E501 - a gold and its answers are easiest to read on one line

import pytest

from tests.answers.helpers import outcome, pairs

SAME = {
    "numbers": r"""
        360 | 360.00 | 0360 | 6!/2 | 18 \cdot 20 = 360 | \mathbf{360} | ３６０ | \binom{10}{3} \times 3 | \sum_{j=1}^{15} 3j
        2500000 | 2,500,000 | 2{,}500{,}000 | 2\,500\,000 | 2.5e6 | 2.5\text{e6} | 2.5 \times 10^6 | 2.5 \text{ million} | 250万
        \frac{5}{6} | 0.8\overline{3} | 0.8333\ldots | 5:6 | {5 \over 6} | \tfrac56 \approx 0.83 | ⅚
        \frac{11}{4} | 2\frac{3}{4} | 2.75 | 275\%
        3^{500}+2 | 9^{250}+2 | 2+\sqrt{3^{1000}}
        \sqrt{7}-\sqrt{5} | \frac{2}{\sqrt7+\sqrt5} | \sqrt{12-2\sqrt{35}}
        -3 | \sqrt[3]{-27} | \log_{1/2} 8 | \lfloor -e \rfloor | 3i^2 | 6\cos 120^\circ
        \ln 9 | 2\log 3
        17 | N_{\max} = 17 | \max f = 17 | a+b = 17 | 17 \text{ tilings} | \text{minimum: } 17 | 17 \text{ (attained at } t = 2)
    """,
    "expressions": r"""
        \frac{a+b}{ab} | \frac1a + \frac1b | (a+b)/ab | a^{-1} + b^{-1}
        \lceil n/3 \rceil | \lfloor \frac{n+2}{3} \rfloor | -\lfloor -n/3 \rfloor | \left[\frac{n+2}{3}\right]
        \lfloor \log_3 m \rfloor + 1 | \lceil \log_3 (m+1) \rceil
        \binom{n+1}{2} | \frac{n(n+1)}{2} | 1 + 2 + \cdots + n | C_{n+1}^{2} | {n+1 \choose n-1}
        2^n n! | (2n)!! | 2 \cdot 4 \cdot 6 \cdots (2n) | \prod_{j=1}^n 2j
        3^{n}-1 | 2(1 + 3 + 9 + \cdots + 3^{n-1})
        q_1^{2} \cdots q_r^{2} | \prod_{j=1}^{r} q_j^2
        \sqrt{\frac{2 k_B T}{m}} | v = \left(2kT/m\right)^{1/2}
        \frac{h \nu}{\varepsilon_{0} \ell} | \frac{2\pi\hbar\nu}{\epsilon_0 l}
        T_{\text {wall }}(0) \sin 2 \omega t | 2 T_{\mathrm{wall}}(0) \sin(\omega t)\cos(\omega t)
        \sqrt{-3 g z} | (-3gz)^{1/2}
        \frac{n\sqrt3}{2} | sn \text{ where } s = \sin\frac{\pi}{3} | sn,\ s = \frac{\sqrt3}{2}
        90 - \beta | 90^\circ - \beta | \frac{\pi}{2} - \beta
    """,
    "lists and tuples": r"""
        2, 9, -4 | -4, 2, 9 | \{9, 2, -4\} | x = 2 \text{ or } x = 9 \text{ or } x = -4 | 9；2；-4 | t \in \{2, 9, -4\}
        1+\sqrt6, 1-\sqrt6 | 1 \pm \sqrt6
        (5, 1), (5, -1), (-5, 1), (-5, -1) | (\pm 5, \pm 1) | \pm(5, 1), \pm(5, -1)
        (6, 2), (2, 6) | (4 \pm 2, 4 \mp 2) | (2, 6) \text{ and its permutations} | \{a, b\} = \{2, 6\} | x=6, y=2; x=2, y=6
        (8, 3, 3) | (p, q, r) = (8, 3, 3) | p = 8, q = r = 3 | 8, 3, 3 | P(8, 3, 3)
        u = 2, v = 7 | v = 7, u = 2 | (u, v) = (2, 7) | (2, 7) | 2, 7 | \text{(a) } 2 \text{ (b) } 7
        11, 6 | 11 \text{ cats and } 6 \text{ dogs} | \text{Ana } 11, \text{ Ben } 6
        p = 2mu, E = 4m^2u^2 | p = 2mu,\ E = p^2
        (t^2, 2t+1) for $t \ge 1$ | (s^2, 2s+1),\ s \ge 1 | ((s+1)^2, 2s+3),\ s \ge 0 | a = s^2, b = 2s+1 \text{ for } s \ge 1
        \begin{pmatrix} 0 & 1 \\ 2 & 5 \end{pmatrix} | \begin{bmatrix} 0 & 1 \\ 2 & 10/2 \end{bmatrix}
    """,
    "real sets": r"""
        (2, 7] | 2 < x \le 7 | \{t : 7 \ge t > 2\} | x > 2 \text{ and } x \le 7 | 2 < a + b \le 7
        (-\infty, 1) \cup (1, \infty) | x \ne 1 | \mathbb{R} \setminus \{1\} | \text{all real numbers except } 1
        (-\infty, -3] \cup [3, +\infty) | |x| \ge 3 | a \le -3 \text{或} a \ge 3 | x \notin (-3, 3)
        \{-1\} \cup (0, \infty) | g(1) = -1 \text{ or } g(1) > 0 | -1 \text{ and all positive reals}
        (0, 2/b) | 0 < x < \frac{2}{b}
        \{(s, t) : s + 2t < 5\} | 2t < 5 - s | \{(s, t) \in \mathbb{R}^2 \mid 10 > 2s + 4t\}
    """,
    "integer sets": r"""
        n = 5k + 2 | n \equiv 2 \pmod 5 | n = 5j - 3 | n = 5k - 3,\ k \ge 1 | 5\mathbb{Z} + 2 | 2, 7, 12, \ldots | n \bmod 5 = 2 | 5 \mid n + 3
        n = 3k, n = 5k | \text{multiples of 3 or 5} | \gcd(n, 15) > 1 | n \equiv 0, 3, 5, 6, 9, 10, 12 \pmod{15}
        even $m$ | m \text{ is even} | 2 \mid m | \text{all even positive integers} | m \text{为偶数}
        All powers of 3 | \{3^j : j \ge 0\} | 1, 3, 9, 27, \dots | n \text{ is a power of three}
        4 and all primes | n = 4 \text{ or } n \text{ is prime} | \{4\} \cup \{p : p \text{ prime}\}
        n = 2, n \ge 5 | \text{all integers } n \ge 2 \text{ except } 3 \text{ and } 4 | \{2\} \cup \{5, 6, 7, \dots\}
        3, 4, \ldots, 700 | 3 \le n \le 700 | \text{the integers between 3 and 700 inclusive}
        2, 5, 10 | \text{the divisors of } 10 \text{ greater than } 1
        9, 12, 6p (p an odd prime) | \{9, 12\} \cup \{6q : q \ge 3 \text{ prime}\}
        x = \frac{\pi}{4} + k\pi, \frac{3\pi}{4} + k\pi | x = \frac{\pi}{4} + \frac{n\pi}{2},\ n \in \mathbb{Z}
        no such $n$ | \emptyset | \text{There are no solutions} | 不存在
    """,
    "functions": r"""
        h(x) = 3x + c | f(t) = 3t - C,\ C \in \mathbb{R} | x \mapsto 3x + b \text{ for any constant } b | h(x) = 3x + \text{const}
        f(x) = 0, f(x) = x^2 | f \equiv 0 \text{ or } f(y) = y^2 | f(x) \in \{x^2, 0\}
        f(x) = x^3 + a, f(x) = -x^3 + a | f(x) = c \pm x^3 | f(x) = sx^3 + c,\ s \in \{1, -1\}
        f(x) = ax^2 + b | f(x) = c_1 + c_2 x^2 \text{ for constants } c_1, c_2
        $f(x) = x^r$ for some $r > 0$ | f(x) = x^s \ (s \text{ a positive real})
        f(n) = 2n, g(n) = 5 | g(m) = 5,\ f(m) = 2m
        b_n = 4n - 1 | b_k = 4k - 1 | 4n - 1 \text{ for all } n \ge 1
    """,
    "piecewise": r"""
        \lfloor 3n/2 \rfloor | \frac{3n}{2} \text{ for even } n, \frac{3n-1}{2} \text{ for odd } n | 3k \text{ if } n = 2k, 3k+1 \text{ if } n = 2k+1
        \lfloor n/2 \rfloor | \begin{cases} n/2 & 2 \mid n \\ (n-1)/2 & \text{otherwise} \end{cases} | n为偶数时为 n/2，n为奇数时为 (n-1)/2
        f(x) = 0 if x = 0, 2/x otherwise | f(t) = \frac2t,\ f(0) = 0
        3 if the triangle is acute, otherwise 4 | 4 \text{ if it is not acute}, 3 \text{ if it is acute}
    """,
    "equations": r"""
        \frac{x^2}{9} - \frac{y^2}{5} = 1 | 5x^2 - 9y^2 = 45 | \text{the hyperbola } 9y^2 = 5x^2 - 45 | y = \pm\sqrt{5x^2/9 - 5}
        3x - y + 2 = 0 | y = 3x + 2 | l: 2y - 6x = 4
        m \frac{dv}{dt} + bv = 0 | \frac{\mathrm{d}v}{\mathrm{d}t} = -\frac{bv}{m}
    """,
    "prose": r"""
        choosing the red pile | \text{Choose the red pile} | \text{the red pile}
    """,
    "remarks and names": r"""
        [2, \infty) | h(-3) \ge 2
        y = u_0^2 + u_0 | y(u_0) = u_0(u_0 + 1)
        no solutions | \text{there are no such integers } s, t
        (s, t) = (4, 9) | (t, s) = (9, 4)
        17 | 17 \text{ (attained by a regular polygon)}
        9\pi | 9\pi \text{ square units}
        2a, 3b | (1)\ 2a \quad(2)\ 3b
    """,
}

DIFFERENT = r"""
    360 | -360 | 360\pi | 360! | 359.9999999999999999 | 360 + 10^{-600} | \sqrt{360^2 + 10^{-300}} | 360, 361 | 360 \pm 1
    360 | 360 \text{ million} | 360n^2 | x > 360
    2^{-70} | 2^{-71} | 0
    \sqrt{3} | 1.732 | 1.7320508075688772
    4e^2 | 4e^3 | 400
    0.3 | 30 | 3\%
    30\% | 0.3\% | 3000
    a - 3A | A - 3a
    \frac{7}{3}S | \frac{7}{3}
    \lfloor \sqrt{n+1} \rfloor | \lfloor \sqrt{n} \rfloor | \sqrt{n+1}
    \lfloor n/3000 \rfloor | \lfloor n/3001 \rfloor
    \min(n, 500) | \min(n, 501)
    |uv| | uv
    \frac{dv}{dt} | 2\frac{dv}{dt}
    2, 9, -4 | 2, 9 | 2, 9, 4 | 2, 9, -4, 0
    (8, 3) | (3, 8) | x = 8 \text{ or } x = 3
    (1,234,567) | 1234567
    u = 2, v = 7 | u = 7, v = 2
    (2, 7] | [2, 7] | 2 < x < 7 | 2, 7
    (-\infty, 1), (0, 3) \cup (4, 5) | (-\infty, 1), (-1, 3) \cup (4, 5)
    \{(s, t) : s + 2t < 5\} | s + 2t \le 5 | s + 2t > 5
    n = 5k + 2 | n \equiv 3 \pmod 5 | n \equiv 2 \pmod{10} | 7
    n \equiv 1 \pmod{5000} | n \equiv 1 \pmod{10000}
    n = 3k, n = 5k | n \text{ is divisible by 3 and 5}
    even $m$ | m \text{ is odd} | 4 \mid m
    All powers of 3 | 3 | \text{all multiples of } 3
    3, 4, \ldots, 700 | 3, 4, 700 | 3 \le n < 700 | 0, 1, \ldots, 700
    nonzero multiples of 6 | \text{multiples of } 6 | \text{positive multiples of } 6
    \mathbb{Z} | \mathbb{Q} | 2\mathbb{Z}
    no such $n$ | n = 2
    h(x) = 3x + c | h(x) = 3x | h(x) = cx + 3
    f(x) = x | f(x) = \lfloor x \rfloor | f(x) = x + c | f(x) = \pm x
    f(n) = kn | f(n) = -kn
    f(n) = 2n, g(n) = 5 | f(n) = 5, g(n) = 2n
    y = 2x + 1, y = x + 1 | y = 2x + 3, y = x + 1
    n + 1 if n > 1, 5 if n = 1 | n + 1
    3 if the triangle is acute, otherwise 4 | 4 \text{ if the triangle is acute, otherwise } 3
    3x - y + 2 = 0 | 3x + y + 2 = 0 | y = 3x - 2
    x = 4 | y = 4
    (s, t) = (4, 9) | (t, s) = (4, 9)
"""

NEEDS_A_READER = r"""
    5, 9, 8 | a_4 = 5, a_5 = 8, a_6 = 9 | f(1) = 5, f(2) = 8, f(3) = 9 | S(0) = 8, S(1) = 5, S(2) = 9
    4(j+1)^2 | 4(s+1)^2
    even $m$ | \text{even } m \ge 4
    k = 3n - 1 | k = 3n + 2
    n = 5k + 2 | n = 5k + 2,\ k \ge 1
    55 | F_{10}
    \mathbb{Z} | \mathbb{N} | r \in \mathbb{Z}^+
    a - 3b | \vert a - 3b\vert
    11, 6 | 6 \text{ cats and } 11 \text{ dogs}
    (1, 4, 9) | (1, 4, 9) \text{ and permutations}
    (2, 7) | 2, 7
    2, 7 | (2, 7)
    f(x) = x | f(x) = \sqrt{x^2}
    17 | 16 = 17 | k \ge 17 | 17, \text{ that is, } 18 | 17 \text{ squared} | \text{not } 17 | 17 \text{ for odd } n
    17 | 17 \text{ doubled} | 17 \text{ halved} | 17 \text{ (excluded)} | 17 \text{ fails} | 17 \text{ (invalid)}
    7.43 | \frac{52}{7}
    45 | \frac{\pi}{4}
    \max(n - 1, 1) | n - 1
    $f(x) = x^r$ for some $r > 0$ | f(x) = x^r,\ r \ge 0
    $f(x) = ax$, where $g(a) = 0$ | f(x) = ax \text{ where } g(a) = 1
    all $(s, t)$ with $s, t > 1$ and $s/t \in \mathbb{Q}$ | s, t > 2 \text{ and } s/t \in \mathbb{Q}
    choosing the red pile | \text{the blue pile}
    5 | 7^{7^{7^7}} | \frac{1}{0}
    5 | 5 \text{ ninths} | \text{no}, 5 | 5 \text{ kt} | m \equiv 5 \pmod 7
    0 < t < 6 | t < 6
    (3, 8, 1) | (y, z, x) = (8, 1, 3) | \{x, y, z\} = \{3, 8, 1\}
    1, 2, 3, 7, 8, 9 | (1, 2, 3), (7, 8, 9)
    11 | \frac{p}{q} = \frac{4}{7},\ p + q = 11
    k = \omega / c | \lambda = 2\pi c / \omega
    a - b | a - b \text{ if } a > b,\ 0 \text{ otherwise}
"""


@pytest.mark.parametrize(("gold", "answer"), [pair for table in SAME.values() for pair in pairs(table)])
def test_another_spelling_is_correct(gold, answer):
    assert outcome(gold, answer) == "correct"


@pytest.mark.parametrize(("gold", "answer"), pairs(DIFFERENT))
def test_a_near_miss_is_incorrect(gold, answer):
    assert outcome(gold, answer) == "incorrect"


@pytest.mark.parametrize(("gold", "answer"), pairs(NEEDS_A_READER))
def test_what_only_the_problem_could_settle_is_undecided(gold, answer):
    assert outcome(gold, answer) == "undecided"
