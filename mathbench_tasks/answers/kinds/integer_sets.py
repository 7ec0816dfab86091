"""Sets of integers: congruences, families such as `4k + 3`, and descriptions such as "odd primes".

They are tested on a window of small integers, and around every number that either side mentions.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations_with_replacement

from mathbench_tasks.answers.evaluation import arithmetic
from mathbench_tasks.answers.evaluation.arithmetic import ONE, Number
from mathbench_tasks.answers.kinds.intervals import Difference, differences
from mathbench_tasks.answers.kinds.membership import NumberSet, is_discrete, is_family
from mathbench_tasks.answers.kinds.verdict import Verdict, same, unsure
from mathbench_tasks.answers.reading.ellipsis import whole_number
from mathbench_tasks.answers.tree import SUBJECT, Node, Op, member_of, num

_WINDOW = range(-30, 211)
# "Odd n" and "odd n ≥ 3" are the same answer to a problem that starts at 3.
_SMALL = Fraction(4)
_ALL_INTEGERS = member_of(SUBJECT, "integer")


def compare_over_integers(gold: NumberSet, answer: NumberSet) -> Verdict:
    """A gold that says nothing of 0 or the negatives answers "find all positive integers"."""
    probes = integer_probes([gold, answer])
    found = differences(gold, answer, probes, {})
    positive = not _speaks_of_nonpositives(gold)
    if found and positive and all(arithmetic.sign(each.value) <= 0 for each in found):
        if not _speaks_of_nonpositives(answer):
            return same("the same positive integers")
        if all(piece.statement == _ALL_INTEGERS for piece in answer.pieces):
            return unsure("the answer may mean all integers, or all that the problem allows")
    if not found:
        return same("the same set of numbers")
    if positive and _differ_only_at_the_start(gold, answer, found, probes):
        return unsure("the sets differ only in their first members, which the problem may exclude")
    return found[0].verdict()


def integer_probes(sides: Sequence[NumberSet]) -> list[Number]:
    """The numbers to test, with the small positive ones first."""
    values = [value for side in sides for value in side.boundaries({})]
    whole = {int(value) for value in values if isinstance(value, Fraction) and value.denominator == 1}
    # A residue is next met one modulus later.
    smallest = sorted(whole, key=abs)
    seeds = smallest[:4] + [value for value in smallest if value not in _WINDOW][:4]
    whole |= {a + b for a, b in combinations_with_replacement(seeds, 2)}
    near = {value + step for value in whole for step in (-2, -1, 0, 1, 2)}
    probes: list[Number] = [Fraction(value) for value in sorted(near.union(_WINDOW), key=lambda n: (n < 1, abs(n)))]
    probes += [value for value in values if arithmetic.as_integer(value) is None]
    horizons = [piece.horizon for side in sides for piece in side.pieces if piece.horizon is not None]
    return [probe for probe in probes if not horizons or arithmetic.order(probe, min(horizons)) <= 0]


def _speaks_of_nonpositives(side: NumberSet) -> bool:
    """Whether it is `ℤ` itself, or names a number below 1 as a member, an exception or a bound."""
    if any(arithmetic.order(value, ONE) < 0 for value in side.listed):
        return True
    if all(piece.statement == _ALL_INTEGERS for piece in side.pieces):
        return True
    return any(map(_reaches_below_one, side.nodes()))


def _reaches_below_one(node: Node) -> bool:
    if node.op not in (Op.REL, Op.TUPLE, Op.SET) or (node.text in ("<", "≤") and SUBJECT not in node.args):
        return False
    if node.args[:1] == (num(0),) and node.text[:1] in ("<", "("):
        return False
    return any(value is not None and value < 1 for value in map(whole_number, node.args))


def _differ_only_at_the_start(
    gold: NumberSet, answer: NumberSet, found: list[Difference], probes: list[Number]
) -> bool:
    """Whether the answer only puts a start to a rule that the gold leaves without one."""
    endless = any(is_family(part) or (part.is_set and is_discrete(part)) for part in gold.parts)
    if not endless or _has_a_bound(gold) or not (_has_a_bound(answer) or any(map(is_family, answer.parts))):
        return False
    first = next((probe for probe, inside in zip(probes, gold.members(probes, {}), strict=True) if inside), None)
    positives = [each for each in found if arithmetic.order(each.value, ONE) >= 0]
    early = (each.value == first or arithmetic.order(each.value, _SMALL) < 0 for each in positives)
    return bool(positives) and all(early) and all(each.in_gold and each.value not in gold.listed for each in positives)


def _has_a_bound(side: NumberSet) -> bool:
    return any(node.op == Op.REL for node in side.nodes())
