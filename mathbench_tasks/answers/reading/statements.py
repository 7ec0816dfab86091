"""Formulas joined by relations: equations, inequalities, membership, congruence and divisibility."""

from itertools import pairwise

from mathbench_tasks.answers.reading import atoms
from mathbench_tasks.answers.reading.cursor import Cursor
from mathbench_tasks.answers.reading.formulas import formula
from mathbench_tasks.answers.reading.notation import NUMBER_SETS
from mathbench_tasks.answers.reading.tokens import RELATIONS, Tokens
from mathbench_tasks.answers.tree import SUBJECT, Node, Op, UnreadableError, conjunction, make, member_of, subtract

_LONGEST_CHAIN = 12
_SIGNS = (*RELATIONS, "≢", "|")


def parse_statement(tokens: Tokens) -> Node:
    """A formula, a `chain` of equal things, or a statement. One that opens with a relation is about `SUBJECT`."""
    cursor = Cursor(tokens)
    if cursor.at("=", "≈"):
        cursor.take()
    sides = [SUBJECT if cursor.peek().text in RELATIONS | {"≢"} else _side(cursor)]
    signs = []
    while sign := cursor.accept(*_SIGNS):
        signs.append(sign)
        sides.append(_side(cursor, sign))
    if len(signs) > _LONGEST_CHAIN:
        raise UnreadableError("a chain of relations that goes on and on")
    modulus = _modulus(cursor)
    cursor.finish()
    if modulus:
        return _congruence(sides, signs, modulus)
    if not signs:
        return sides[0]
    if signs == ["↦"]:
        arguments = sides[0].args if sides[0].op == Op.TUPLE else (sides[0],)
        return make(Op.CHAIN, Node(Op.APPLY, arguments, "f"), sides[1], text="=")
    if set(signs) <= {"=", "≈", "≡"}:
        return Node(Op.CHAIN, tuple(sides), "".join(signs).replace("≡", "="))
    return conjunction(_atom(sign, *pair) for sign, pair in zip(signs, pairwise(sides), strict=True))


def _side(cursor: Cursor, after: str = "") -> Node:
    if after in ("∈", "∉") and cursor.peek().text in NUMBER_SETS:
        cursor.tokens[cursor.position] = cursor.peek()._replace(kind="numbers")
    node = formula(cursor)
    if after not in ("≡", "≢", "=", "≠") and cursor.accept("mod"):
        return make(Op.FN, node, formula(cursor), text="mod")
    if cursor.accept(":"):
        terms = [node, formula(cursor)]
        while cursor.accept(":"):
            terms.append(formula(cursor))
        ratios = tuple(make(Op.DIV, *pair) for pair in pairwise(terms))
        return ratios[0] if len(ratios) == 1 else Node(Op.TUPLE, ratios, "::")
    return node


def _modulus(cursor: Cursor) -> Node | None:
    bracketed = cursor.peek(1).text == "mod" and cursor.accept("(")
    if not cursor.accept("mod"):
        return None
    modulus = formula(cursor)
    if bracketed:
        cursor.expect(")")
    return modulus


def _congruence(sides: list[Node], signs: list[str], modulus: Node) -> Node:
    if not signs:
        sides, signs = [SUBJECT, *sides], ["≡"]
    if len(signs) != 1 or signs[0] not in "≡=≢≠":
        raise UnreadableError("a modulus with no congruence")
    residues = sides[1].args if sides[1].op == Op.SET else (sides[1],)
    options = []
    for residue in residues:
        values = (residue.args[0], make(Op.NEG, *residue.args)) if residue.op == Op.SIGN else (residue,)
        options += [member_of(subtract(sides[0], value), "multiple", modulus) for value in values]
    statement = options[0] if len(options) == 1 else make(Op.OR, *options)
    return make(Op.NOT, statement) if signs[0] in "≢≠" else statement


def _atom(sign: str, left: Node, right: Node) -> Node:
    if sign == "∈" and left.op == Op.TUPLE and right.op in (Op.CLASS, Op.BUILDER, Op.POW, Op.MUL):
        factor = right.args[0] if right.op in (Op.POW, Op.MUL) else right
        return conjunction(make(Op.IN, entry, factor) for entry in left.args)
    if sign in ("∈", "∉"):
        statement = make(Op.IN, left, right)
    elif sign in ("|", "∤"):
        statement = member_of(right, "multiple", left)
    elif sign in "=≠<>≤≥≈":
        if sign == "≠" and right.op == Op.SIGN:
            return conjunction(atoms.relation(sign, left, value) for value in (*right.args, make(Op.NEG, *right.args)))
        return atoms.relation("=" if sign == "≈" else sign, left, right)
    else:
        raise UnreadableError(f"{sign} in a chain of relations")
    return make(Op.NOT, statement) if sign in ("∉", "∤") else statement
