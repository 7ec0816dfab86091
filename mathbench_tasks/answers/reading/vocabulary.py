"""The English and Chinese that short answers are written in, reduced to keywords."""

from mathbench_tasks.answers.reading.notation import table, words

# A meaning is a keyword, a sign or a number; one with spaces stands for several.
PHRASES = table(
    {
        "or": "or, or else, including, 或, 或者, 或是",
        "and": "and, as well as, together with, along with, and also, but, 和, 与, 及, 以及, 且, 并且",
        "if": "if, when, whenever, provided, provided that, as long as, in case, if and only if, iff, 当, 若, 如果",
        "for": "for, it holds for, holds for, true for, possible for, where, with, given, 其中, 对, 对于",
        "such": "such that, for which, satisfying, that satisfy, so that, subject to, 满足, 使得",
        "at": "at, attained at, attained when, attained for, achieved at, achieved when, achieved for, achieved by, "
        "attained by, with equality at, with equality when, 此时",
        "then": "then, 时, 则",
        "otherwise": "otherwise, else, in all other cases, elsewhere, 否则, 其他, 其它",
        "except": "except, except for, excluding, other than, but not, apart from, with the exception of, "
        "different from, 除了, 除去",
        "namely": "ie, namely, equivalently, or equivalently, or simply, in other words, 即",
        "permutations": "permutations, permutation, up to permutation, up to permutations, up to order, in any order, "
        "in some order, up to ordering, permutations thereof, 及其排列",
        "all": "all, any, every, each, 所有, 一切, 任意, 全体",
        "is": "is, are, be, being, 为, 是",
        "not": "not, non, 非, 不是, 不为",
        "no": "no, no such, there is no such, there are no such, there exists no such, there exist no such, none, "
        " nothing, there is no, there are no, there exists no, there exist no, there are none, never, "
        "does not exist, do not exist, impossible, empty set, dne, 不存在, 无解, 无, 空集",
        "form": "of the form, 形如",
        "multiple": "multiple of, multiples of, divisible by",
        "coprime": "coprime to, coprime with, relatively prime to",
        "divisor": "divisor of, divisors of, factor of, factors of",
        "power": "power of, powers of",
        "integer": "integer, integers, integral, whole number, whole numbers, 整数",
        "positive integer": "natural number, natural numbers, naturals, natural, 正整数",
        "nonnegative integer": "自然数",
        "real": "real, reals, 实数",
        "rational": "rational, rationals, 有理数",
        "not rational": "irrational, irrationals, 无理数",
        "complex": "complex, 复数",
        "odd": "odd, odds, 奇数, 奇",
        "even": "even, evens, 偶数, 偶",
        "prime": "prime, primes, 素数, 质数",
        "composite": "composite, composites, 合数",
        "not composite": "noncomposite",
        "square": "perfect square, perfect squares, square numbers, square number, 完全平方数, 平方数",
        "cube": "perfect cube, perfect cubes",
        "primepower": "prime power, prime powers, powers of primes",
        "squarefree": "squarefree, square free",
        "positive": "positive, 正",
        "negative": "negative, 负",
        "nonnegative": "nonnegative, 非负",
        "nonpositive": "nonpositive",
        "nonzero": "nonzero, 非零",
        "constant": "constant, constants, const, 常数",
        "polynomial": "polynomial, polynomials, 多项式",
        "not isosceles": "scalene",
        "number": "number, numbers, value, values, parameter, parameters, 数, 参数",
        "solution": "solution, solutions, 解",
        "function": "function, functions, 函数",
        "the": "the, an, its, their, these, those, 的",
        "hour": "小时", "sine": "正弦", "squared": "的平方",
        "from": "from", "to": "to, through, up to",
        "=": "equals, equal to, 等于",
        "≠": "not equal to, 不等于",
        ">": "greater than, larger than, more than, bigger than, strictly greater than, exceeding, 大于",
        "<": "less than, smaller than, strictly less than, 小于",
        "≥": "at least, greater than or equal to, no less than, not less than, 不小于, 大于等于",
        "≤": "at most, less than or equal to, no more than, not exceeding, not greater than, 不大于, 小于等于, 不超过",
        "≡": "congruent to, remainder, remainder of",
        "mod": "when divided by, upon division by, on division by",
        "|": "divides",
        "∤": "does not divide",
        "∞": "infinity, inf, infinite, infinitely many, 无穷大, 无穷",
        "°": "degree, degrees, deg, 度",
        "%": "percent, per cent",
        "≈": "approximately, approx, about, roughly, 约, 约为, 约等于",
    },
    ",",
)  # fmt: skip
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
PHRASES |= {name: str(value) for value, name in enumerate(_SMALL_NUMBERS.split())}

# Words that a description can do without.
FILLERS = words(
    "all some the is number solution of arbitrary fixed that which exactly only precisely set such either both "
    "possible pairs pair triples triple must can may inclusive exist exists works work also itself respectively "
    "identically just unique leave leaves leaving have has having"
)

# Words that change what a number claims, and so can be dropped neither as a label nor as a unit.
LOADED = words(
    "not no or and if for except than least most more less fewer greater above below over under between maybe "
    "possibly perhaps probably unknown wrong incorrect false squared cubed factorial half halves third thirds quarter "
    "quarters fourths fifths tenths hundredths twice double plus minus root power multiple divisor form odd even "
    "negative positive dozen hundred permutations cannot neither nor all onwards upwards "
    "twenty thirty forty fifty sixty seventy eighty ninety sixths sevenths eighths ninths exceeds fails invalid "
    "too almost nearly unlikely bound till hundreds thousands millions beyond within without surpasses choose"
)
LOADED_CHINESE = "不非没或以倍半负超倒"

KNOWN_WORDS = (
    FILLERS
    | LOADED
    | {word for phrase in PHRASES for word in phrase.split()}
    | words("in by on it as so we he yes therefore")
)
