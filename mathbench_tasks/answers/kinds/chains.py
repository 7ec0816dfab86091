"""`a = b = c` is worth its last link, and only if it is true and says what that link is the value of."""

from itertools import combinations

from mathbench_tasks.answers.kinds.numbers import approximates, rounds_to
from mathbench_tasks.answers.kinds.quantities import Quantity, Scale
from mathbench_tasks.answers.kinds.tuples import compare_values
from mathbench_tasks.answers.kinds.verdict import Verdict, unsure
from mathbench_tasks.answers.reading.parts import Part, is_name
from mathbench_tasks.answers.tree import BINDERS, Node, Op, has, is_constant, variables, walk

_COORDINATES = frozenset("xyz")


def objection_to(answer: Part) -> Verdict | None:
    """Why a chain whose last link is the gold is still not `correct`."""
    if is_false(answer):
        return unsure("the answer equates things that are not equal")
    if answer.steps and _is_an_equation(answer):
        return unsure("the answer is an equation with the gold on one side")
    return None


def is_false(chain: Part) -> bool:
    """Whether two sides in the same letters differ. `5050² = 25502500` is one value, and `3 = 4` two guesses."""
    for earlier, later in combinations([*chain.steps, chain.value], 2):
        unknown = is_name(earlier) and not is_constant(earlier)
        if (
            variables(earlier) == variables(later)
            and not (unknown and earlier.op is Op.APPLY)
            and _differ(earlier, later)
        ):
            return True
    last = chain.rounded
    if last is None or not is_constant(last) or not is_constant(chain.value):
        return False
    return _differ(chain.value, last) and not approximates(chain.value, last)


def _differ(earlier: Node, later: Node) -> bool:
    verdict = compare_values(Quantity(earlier), Quantity(later), Scale())
    if variables(later):
        return not verdict.is_correct and not any(each.op in BINDERS or each.op is Op.APPLY for each in walk(earlier))
    return verdict.is_incorrect and not rounds_to(earlier, later) and not rounds_to(later, earlier)


def _is_an_equation(chain: Part) -> bool:
    """`a + b = 17` names what was asked for. `2x = 17` has yet to be solved, and `2x + 3y = 17` is a line."""
    if variables(chain.value) and any(map(is_constant, chain.steps)):
        return True
    left = chain.steps[0]
    unknowns = variables(left) - variables(chain.value)
    if chain.name or chain.unit or is_name(left) or not variables(left):
        return False
    if any(each.op in BINDERS for each in walk(left)) or has(left, Op.FN, "max", "min", "mod", "gcd", "lcm"):
        return False
    if not unknowns:
        return _differ(left, chain.value) or variables(left) != variables(chain.value)
    if has(left, Op.APPLY):
        return bool(variables(left) & variables(chain.value))
    return len(unknowns) == 1 or (unknowns <= _COORDINATES and (has(left, Op.NUM) or bool(variables(chain.value))))
