"""Two formulas in variables, compared by exact evaluation at seeded points."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from fractions import Fraction
from itertools import islice

from mathbench_tasks.answers.evaluation import arithmetic, points
from mathbench_tasks.answers.evaluation.classes import belongs
from mathbench_tasks.answers.evaluation.evaluator import Point, holds, value_at
from mathbench_tasks.answers.evaluation.limits import NoValueError, UndefinedError, allowance
from mathbench_tasks.answers.kinds.numbers import compare_numbers
from mathbench_tasks.answers.kinds.verdict import Verdict, any_of, different, same, unsure
from mathbench_tasks.answers.tree import (
    TRUE,
    Node,
    Op,
    has,
    make,
    num,
    rewrite,
    substitute,
    subtract,
    sym,
    variables,
    walk,
)

# Smooth formulas that agree at this many unrelated points, to 240 digits or exactly, are the same formula.
_ENOUGH = 6
# A problem often starts at n = 2 or 3, so a difference below this proves nothing.
_SMALL = 4
_SYNONYMS = [("k", "k_B"), ("k", "k_b"), ("k_B", "k_b"), *((f"vec {axis}", f"hat {axis}") for axis in "ijk")]

Trial = tuple[Point, bool]


def compare_expressions(gold: Node, answer: Node, tolerance: Fraction | None = None) -> Verdict:
    """Letters are case-sensitive and keep their meaning: renaming is for `functions` to do."""
    if gold == answer:
        return same("the same formula")
    # The passes over both trees cost time even when no point gets far.
    allowance.spend(5 * sum(1 for root in (gold, answer) for _ in walk(root)))
    answer = in_notation_of(gold, answer)
    gold, answer = _brackets_as_floors(gold, answer), _brackets_as_floors(answer, gold)
    readings = [(gold, answer)]
    if has(gold, Op.FN, "log") != has(answer, Op.FN, "log"):
        readings.append((rewrite(gold, _common_logarithm), rewrite(answer, _common_logarithm)))
    if not variables(gold) and not variables(answer):
        return any_of(compare_numbers(*pair, tolerance) for pair in readings)
    verdict = any_of(_compare(*pair) for pair in readings)
    unknown = variables(answer) - variables(gold)
    # Against a number, a stray `n` is an unfinished answer, but `F_10` or `φ` may be that number, and `kt` a unit.
    letters = "".join(unknown)
    may_be_known = variables(gold) or has(answer, Op.APPLY) or len(letters) > 1 or not letters.isascii()
    if verdict.is_incorrect and unknown and may_be_known:
        return unsure(f"the answer uses {', '.join(sorted(unknown))}, which only the problem can relate to the gold")
    return verdict


def as_line(formula: Node, name: str) -> tuple[Node, Node] | None:
    """The `base` and the `step` of a formula that is `base + name · step`."""
    base, after_one = (substitute(formula, {name: num(value)}) for value in (0, 1))
    step = subtract(after_one, base)
    linear = compare_expressions(formula, make(Op.ADD, base, make(Op.MUL, sym(name), step))).is_correct
    return (base, step) if linear else None


def in_notation_of(gold: Node, answer: Node) -> Node:
    """Adopt the gold's spelling of a symbol or a claim in words that is plainly the same one."""
    missing, extra = variables(gold) - variables(answer), variables(answer) - variables(gold)
    if not missing or not extra:
        return answer
    pairs = [*_SYNONYMS, *(pair[::-1] for pair in _SYNONYMS), *((name, f"vec {name}") for name in missing)]
    names = {theirs: sym(ours) for ours, theirs in pairs if ours in missing and theirs in extra}
    claims = [node.text for node in walk(gold) if node.op == Op.CLAIM]

    def respelled(node: Node) -> Node:
        close = get_close_matches(node.text, claims, n=1, cutoff=0.93) if node.op == Op.CLAIM else []
        return node._replace(text=close[0]) if close and node.text.replace(" ", "").isalpha() else node

    return rewrite(substitute(answer, names), respelled)


def _brackets_as_floors(node: Node, other: Node) -> Node:
    """`[n/2]` is a floor if the other side has one, or if the brackets could serve no other purpose."""

    def as_floor(each: Node) -> Node:
        if each.op != Op.BRACKET:
            return each
        counting = all(name in "nmkpN" for name in variables(each))
        needless = counting and each.args[0].op in (Op.DIV, Op.POW)
        return Node(Op.FN, each.args, "floor") if needless or has(other, Op.FN, "floor", "ceil") else each

    return rewrite(node, as_floor) if has(node, Op.BRACKET) and not has(node, Op.FN, "floor") else node


def _common_logarithm(node: Node) -> Node:
    return make(Op.DIV, node, make(Op.FN, num(10), text="ln")) if node.op == Op.FN and node.text == "log" else node


def _compare(gold: Node, answer: Node) -> Verdict:
    both = [gold, answer]
    names = variables(gold) | variables(answer)
    integers = points.needs_integers(both)
    if not integers and not points.has_jumps(both):
        trials = list(islice(_trials(gold, answer, points.generic_points(names)), _ENOUGH))
        if not trials and has(gold, Op.NEG):
            trials = list(islice(_trials(gold, answer, points.signed_points(names)), _ENOUGH))
        if len(trials) == _ENOUGH:
            return _smooth_verdict(trials)
    trials = list(_trials(gold, answer, points.scanning_points(names, both, integers=integers)))
    if len(trials) < _ENOUGH:
        return unsure("the formulas have no value at most of the points tried")
    failures = [point for point, agrees in trials if not agrees]
    if failures:
        return _scan_verdict(gold, answer, trials, failures)
    if _has_wider_cases(gold, answer, points.scanning_points(names, both, integers=integers)):
        return unsure("the answer's cases cover values that the gold's do not")
    return _beyond_positives(gold, answer, integers) or same(f"equal at {len(trials)} points")


def _trials(gold: Node, answer: Node, candidates: Iterable[Point]) -> Iterator[Trial]:
    """Whether the two agree, at each point where both have a value. Roots of negatives count only beside an `i`."""
    complex_valued = has(gold, Op.SYM, "i") or has(answer, Op.SYM, "i")
    for point in candidates:
        try:
            expected = value_at(gold, point)
        except NoValueError:
            continue
        try:
            given = value_at(answer, point)
            if complex_valued or (arithmetic.is_real(expected) and arithmetic.is_real(given)):
                yield point, arithmetic.equal(expected, given)
        except UndefinedError:
            if gold.op == Op.CASES or answer.op == Op.CASES:
                yield point, False
        except NoValueError:
            continue


def _smooth_verdict(trials: list[Trial]) -> Verdict:
    agreeing = sum(agrees for _, agrees in trials)
    if agreeing == len(trials):
        return same(f"equal at {agreeing} unrelated points")
    return unsure("equal for some values of the variables only") if agreeing else _differs_at(trials[0][0])


def _scan_verdict(gold: Node, answer: Node, trials: list[Trial], failures: list[Point]) -> Verdict:
    """A difference counts only where the problem is sure to apply."""
    if gold.op == Op.CASES:
        return _differs_at(failures[0])
    if answer.op == Op.CASES and len(variables(answer)) > 1 and gold in answer.args:
        return unsure("the answer adds a case, which the problem may exclude")
    telling = [point for point in failures if not all(value.denominator == 1 for value in point.values())]
    telling += [point for point in failures if min(point.values()) >= _SMALL]
    if not telling and len(failures) < len(trials) / 2:
        return unsure("they differ only for small values, which the problem may exclude")
    if all("p" in point and not belongs(point["p"], "prime", None) for point in telling) and telling:
        return unsure("they are equal when p is prime")
    whole = [agrees for point, agrees in trials if all(value.denominator == 1 for value in point.values())]
    if not points.has_jumps([gold]) and len(whole) / 10 < sum(whole) < len(whole):
        return unsure("they are equal for many values, and the problem may allow only those")
    return _differs_at((telling or failures)[0])


def _has_wider_cases(gold: Node, answer: Node, candidates: Iterable[Point]) -> bool:
    """Whether both list their ranges, with no "otherwise", and the answer's reach further."""
    if not gold.op == answer.op == Op.CASES or TRUE in answer.args:
        return False
    ours, theirs = (Node(Op.OR, node.args[1::2]) for node in (gold, answer))
    return any(holds(theirs, point) and not holds(ours, point) for point in candidates)


def _beyond_positives(gold: Node, answer: Node, integers: bool) -> Verdict | None:
    """Zero and the negatives matter for cases, for `|x|`, and for a real variable."""
    names = variables(gold) | variables(answer)
    real = not integers and not all(map(points.is_integer_letter, names))
    by_cases = gold.op == Op.CASES
    if not (real or by_cases or has(gold, Op.FN, "abs") or has(answer, Op.FN, "abs")):
        return None
    candidates = points.nonpositive_points(names, integers=integers)
    # "Otherwise" need not reach below zero, so only cases that name such points are tested there.
    named_zero = by_cases and any(num(0) in walk(condition) for condition in gold.args[1::2])
    for point, agrees in _trials(gold, answer, candidates):
        if agrees or (by_cases and not real and (any(point.values()) or not named_zero)):
            continue
        if not by_cases and answer.op == Op.CASES:
            continue
        if by_cases or has(gold, Op.FN, "abs", "floor", "ceil"):
            return _differs_at(point)
        return unsure("they are equal only for positive values")
    return None


def _differs_at(point: Point) -> Verdict:
    where = ", ".join(f"{name} = {float(value):.4g}" for name, value in point.items())
    return different(f"the formulas differ at {where}")
