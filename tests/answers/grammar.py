"""Random pairs of a gold and an answer, and sympy's opinion of each pair.

A formula is a nested tuple. It is written as LaTeX for the checker, and computed by sympy from the tuple itself, so
the two share neither a parser nor an evaluator. Like the checker, the oracle takes `n` and `m` to be positive integers
and `x` and `y` to be positive reals.
"""

import random
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise, product
from typing import NamedTuple

import sympy

# For each operator: its spellings, and its value.
OPERATORS = {
    "add": (["({} + {})", r"\left({}+{}\right)"], lambda a, b: a + b),
    "sub": (["({} - {})"], lambda a, b: a - b),
    "mul": ([r"({} \cdot {})", r"({} \times {})", "({}*{})"], lambda a, b: a * b),
    "div": ([r"(\frac{{{}}}{{{}}})", r"(\dfrac{{{}}}{{{}}})", "(({})/({}))"], lambda a, b: a / b),
    "neg": (["(-{})"], lambda a: -a),
    "square": (["({}^2)", "({}²)", "({}**2)"], lambda a: a**2),
    "sqrt": ([r"(\sqrt{{{}}})", "(sqrt({}))"], sympy.sqrt),
    "ln": ([r"(\ln({}))"], sympy.log),
    "sin": ([r"(\sin({}))"], sympy.sin),
    "atan": ([r"(\arctan({}))"], sympy.atan),
    "abs": ([r"(\left|{}\right|)", "(abs({}))"], abs),
    "floor": ([r"(\lfloor {} \rfloor)", "(floor({}))"], sympy.floor),
    "ceil": ([r"(\lceil {} \rceil)"], sympy.ceiling),
    "min": ([r"(\min({}, {}))", r"(\min\{{{}, {}\}})"], sympy.Min),
    "max": ([r"(\max({}, {}))"], sympy.Max),
    "mod": ([r"({} \bmod {})"], lambda a, b: a - b * sympy.floor(a / b)),
    "gcd": ([r"(\gcd({}, {}))"], lambda a, b: sympy.igcd(a, b) + sympy.S.Zero),
    "sign": (["((-1)^{{{}}})"], lambda a: sympy.S.NegativeOne ** sympy.Integer(sympy.igcd(a, 2))),
    "pairs": ([r"(\binom{{{}}}{{2}})"], lambda a: a * (a - 1) / 2),
}
SMOOTH = ["add", "sub", "mul", "div", "neg", "square", "sqrt", "ln", "sin", "atan"]
STEPPED = ["add", "sub", "mul", "div", "div", "abs", "floor", "ceil", "min", "max"]
FAMILIES = {
    "constant": ([], [*SMOOTH, "floor", "abs"]),
    "smooth": (["x", "y"], SMOOTH),
    "real": (["x"], [*STEPPED, "sqrt", "square"]),
    "integer": (["n"], [*STEPPED, "mod", "mod", "gcd", "sign", "pairs", "square"]),
    "two integers": (["n", "m"], [*STEPPED, "mod", "gcd"]),
}
NUMBERS = [1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8, 10, 12, 50, 100, 1000, 1024, 2025, 10**6]
BINARY = {name for name, (_, function) in OPERATORS.items() if OPERATORS[name][0][0].count("{}") == 2}


class Pair(NamedTuple):
    gold: str
    answer: str
    refuted: Callable[[], bool]


def grow(draw, family, depth):
    letters, operators = FAMILIES[family]
    if depth == 0 or draw.random() < 0.15:
        return draw.choice(letters) if letters and draw.random() < 0.6 else draw.choice(NUMBERS)
    operator = draw.choice(operators)
    first = grow(draw, family, depth - 1)
    if operator not in BINARY:
        return operator, first
    by_a_number = operator in ("mod", "gcd", "div") and draw.random() < 0.8
    return operator, first, draw.choice(NUMBERS) if by_a_number else grow(draw, family, depth - 1)


def latex(draw, tree):
    def bracketed(node):
        if isinstance(node, tuple):
            return draw.choice(OPERATORS[node[0]][0]).format(*map(bracketed, node[1:]))
        return {1000: "(10^3)", 1024: "(2^{10})", 10**6: "(10^{6})"}.get(node, str(node))

    text = bracketed(tree)
    return text[1:-1] if text.startswith("(") else text


def disguise(draw, tree):
    """The formula with one identity applied somewhere in it."""
    if isinstance(tree, tuple) and draw.random() < 0.5:
        at = draw.randrange(1, len(tree))
        return *tree[:at], disguise(draw, tree[at]), *tree[at + 1 :]
    number = draw.choice(NUMBERS)
    match tree:
        case ("add" | "mul" | "min" | "gcd" as operator, a, b):
            return operator, b, a
        case ("max", a, b):
            return "div", ("add", ("add", a, b), ("abs", ("sub", a, b))), 2
        case ("mod", a, b):
            return "sub", a, ("mul", b, ("floor", ("div", a, b)))
        case ("ceil", a):
            return "neg", ("floor", ("neg", a))
        case ("square", a):
            return "mul", a, a
    return draw.choice([("sub", ("add", tree, number), number), ("div", ("mul", number, tree), number)])


def mutate(draw, tree):
    """The formula with one slip in it. A few slips change nothing, and many change it only at some points."""
    if isinstance(tree, tuple) and draw.random() < 0.65:
        at = draw.randrange(1, len(tree))
        return *tree[:at], mutate(draw, tree[at]), *tree[at + 1 :]
    number = draw.choice(NUMBERS)
    slips = [("min", tree, number), ("max", tree, number), ("abs", tree), ("floor", tree), ("mod", tree, number)]
    slips += [("add", tree, 1), ("add", tree, ("floor", ("div", tree, number))), ("sqrt", ("square", tree))]
    if isinstance(tree, int):
        slips += [tree + 1, 2 * tree, number] * 3
    elif isinstance(tree, tuple):
        others = [name for name in OPERATORS if (name in BINARY) == (tree[0] in BINARY)]
        slips += [tree[1], tree[-1], (draw.choice(others), *tree[1:]), (tree[0], *tree[:0:-1])] * 2
    return draw.choice(slips)


def value(tree, point):
    """Raises ArithmeticError where the formula has no real value."""
    if not isinstance(tree, tuple):
        return sympy.Rational(point.get(tree, tree))
    try:
        result = OPERATORS[tree[0]][1](*(value(each, point) for each in tree[1:]))
    except (ValueError, TypeError) as error:
        raise ArithmeticError from error
    if not result.is_Rational:
        result = result.evalf(60, chop=1e-50)
        # Otherwise the floor of √2 · √2 could be 1.
        if result.is_Float and abs(result - (nearest := sympy.floor(result + sympy.S.Half))) < 1e-45:
            result = nearest
    if not result.is_Number or not result.is_finite:
        raise ArithmeticError
    return result


def leaves(tree):
    return set().union(*map(leaves, tree[1:])) if isinstance(tree, tuple) else {tree}


def points(*trees):
    found = set().union(*map(leaves, trees))
    letters, numbers = sorted(each for each in found if isinstance(each, str)), sorted(found - set("nmxy"))
    draw = random.Random(repr(trees))
    wholes = [*range(1, 41), *(draw.randrange(1, 10**size) for size in range(2, 16) for _ in range(3))]
    wholes += sorted({max(1, a * b + step) for a, b in product([1, *numbers], repeat=2) for step in (-1, 0, 1)})
    reals = wholes + [sympy.Rational(draw.randrange(1, 10**size), 997) for size in range(1, 8) for _ in range(6)]
    choices = {letter: wholes if letter in "nm" else reals for letter in letters}
    if len(letters) == 1:
        return [{letters[0]: each} for each in choices[letters[0]]]
    return [{letter: draw.choice(choices[letter]) for letter in letters} for _ in range(150 if letters else 1)]


def differ(first, second):
    """Whether sympy finds a point at which both have a value, and not the same one."""
    for point in points(first, second):
        with suppress(ArithmeticError):
            a, b = value(first, point), value(second, point)
            if a != b and ((a.is_Rational and b.is_Rational) or abs(a - b) > 1e-25 * (abs(a) + abs(b))):
                return True
    return False


def pair(seed):
    """A gold, and an answer that is the gold in disguise or with a slip, in one of the forms that answers take."""
    draw = random.Random(seed)
    family = draw.choice(list(FAMILIES))
    gold = grow(draw, family, draw.randint(1, 3))
    given, other = (draw.choice([disguise, mutate, mutate])(draw, gold) for _ in range(2))
    ours, theirs, third = (latex(draw, tree) for tree in (gold, given, other))
    forms = [
        *[(ours, theirs, [gold, given])] * 4,
        (theirs, ours, [gold, given]),
        (f"A = {ours}", f"A = {theirs}", [gold, given]),
        (ours, rf"\text{{The total is }} {theirs}", [gold, given]),
        (ours, f"{third} = {theirs}", [gold, given, other]),
        (ours, f"A = {third} = {theirs}", [gold, given, other]),
        (ours, rf"{third} \iff {theirs}", [gold, given, other]),
        (ours, rf"{third} \text{{ or }} {theirs}", [gold, given, other]),
        (f"({ours}, 9, {ours})", f"({theirs}, 9, {third})", [gold, given, other]),
        (f"{ours}, 0.123", f"0.123, {theirs}", [gold, given]),
    ]
    if family == "constant":
        forms += [(rf"t \ge {ours}", rf"[{theirs}, \infty)", [gold, given])] * 2
    expected, answer, trees = draw.choice(forms)
    return Pair(expected, answer, lambda: any(differ(*each) for each in pairwise(trees)))
