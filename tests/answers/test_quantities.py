import pytest

from mathbench_tasks.answers import check_answer, validate_tolerance
from tests.answers.helpers import outcome


@pytest.mark.parametrize(
    ("gold", "answer", "tolerance", "expected"),
    [
        ("3.20", "3.29", "1e-1", "correct"),
        ("3.20", "3.301", 0.1, "correct"),
        ("3.20", "3.302", 0.1, "incorrect"),
        ("3.20", "320", 0.1, "incorrect"),
        (r"\sqrt{3}", "1.732", "1e-3", "correct"),
        (r"\sqrt{3}", "1.732", "0", "incorrect"),
        (r"6 \times 10^{20}", r"6.4 \cdot 10^{20}", "5e19", "correct"),
        ("100, 0.5", "0.505, 103", "5,1e-2", "correct"),
        ("100, 0.5", "100, 0.6", "5,1e-2", "incorrect"),
        ("100, 0.5", "0.505, 103", [5, 0.01], "correct"),
        ("100, 0.5", "100.001, 0.5", ",1e-2", "incorrect"),
        ("1.0, 1.2", "1.1, 0.95", "0.1", "correct"),
        (r"v = \sqrt{gR}, v = 7.9", r"v = \sqrt{Rg} \approx 7.91", ",1e-1", "correct"),
    ],
)
def test_each_answer_has_its_own_absolute_tolerance(gold, answer, tolerance, expected):
    assert outcome(gold, answer, tolerance=tolerance) == expected


@pytest.mark.parametrize(
    ("gold", "unit", "answer", "expected"),
    [
        ("90", "min", r"90 \text{ minutes}", "correct"),
        ("90", "min", r"1.5 \text{ hours}", "correct"),
        ("90", "min", r"90 \text{ s}", "incorrect"),
        ("20", r"$\mathrm{~m} / \mathrm{s}$", r"72\ \mathrm{km\,h^{-1}}", "correct"),
        ("20", "m/s", "20 m/s", "correct"),
        ("3", "kN", r"3000\,\text{N}", "correct"),
        ("3", "kN", "3000", "undecided"),
        ("3", "kN", r"3 \text{ kg}", "undecided"),
        ("1500", r"\frac{\mathrm{kg}}{\mathrm{m}^{3}}", r"1.5 \text{ g/cm}^3", "correct"),
        ("25", r"^{\circ}\mathrm{C}", r"298.15 \text{ K}", "correct"),
        ("150", r"^{\circ}", r"\frac{5\pi}{6}", "correct"),
        ("150", r"^{\circ}", r"150 \text{ rad}", "incorrect"),
        (r"\pi/4", "rad", r"45^\circ", "correct"),
        ("12.5", "%", r"\frac18", "correct"),
        ("12.5", "%", r"0.125\%", "incorrect"),
        ("2, 300", "m, K", r"200 \text{ cm}, 300 \text{ K}", "correct"),
        ("8", None, r"8 \text{ cm}^2", "correct"),
        ("8", None, "8m", "undecided"),
        ("8m", None, "8", "incorrect"),
    ],
)
def test_units_are_converted_and_never_just_dropped(gold, unit, answer, expected):
    assert outcome(gold, answer, unit=unit) == expected


def test_a_unit_just_outside_the_box_counts():
    assert check_answer("0.25", r"The gap is $\boxed{25}$ cm.", unit="m").outcome == "correct"
    assert check_answer("0.25", r"The chance is $\boxed{25}\%$.").outcome == "correct"


@pytest.mark.parametrize("tolerance", ["abc", "-1", "1e-2,x", "nan", float("inf"), True, "1e999999999", {}])
def test_a_malformed_tolerance_is_refused_even_with_no_answer_to_check(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        validate_tolerance(tolerance)
    with pytest.raises(ValueError, match="tolerance"):
        check_answer("1", "", tolerance)


@pytest.mark.parametrize("gold", ["", " \n", "$$", None, float("nan")])
def test_an_empty_gold_is_refused(gold):
    with pytest.raises(ValueError, match="gold"):
        check_answer(gold, r"\boxed{1}")


@pytest.mark.parametrize(
    ("gold", "answer"), [(12, "12"), (0.1, r"\frac{1}{10}"), (1e-7, "10^{-7}"), (7**900, "7^{900}")], ids=range(4)
)
def test_a_gold_may_be_a_python_number(gold, answer):
    assert outcome(gold, answer) == "correct"


@pytest.mark.parametrize(
    ("answer", "unit", "expected"),
    [
        (r"6\,\mathrm m", "m", "correct"),
        (r"\SI{600}{cm}", "m", "correct"),
        (r"600\text{e-}2", None, "correct"),
        (r"6 \text{ 小时}", "小时", "correct"),
        (r"6 \text{ furlongs}", "m", "undecided"),
        (r"6 \text{ cents}", "dollars", "incorrect"),
        (r"6 \text{ barrels}", "barrels of OIL", "correct"),
        (r"6 \text{ gallons}", "barrels of OIL", "undecided"),
        (r"6^\circ\text{C}", "K", "undecided"),
    ],
)
def test_a_unit_that_cannot_be_converted_is_never_ignored(answer, unit, expected):
    assert outcome("6", answer, unit=unit) == expected
