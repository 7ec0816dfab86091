import pytest

from mathbench_tasks.answers import extract_choice

METALS = ["iron", "cobalt", "nickel", "nickel oxide"]


@pytest.mark.parametrize(
    "response",
    [
        r"\boxed{C}",
        r"$\boxed{\textbf{(c)}}$",
        r"\boxed{C: \text{nickel}}",
        r"\boxed{\text{Nickel}}",
        r"With \boxed{Z = 28} in hand: **Answer: C**",
        r"I leaned to \boxed{A}, but the mass says \boxed{C}.",
        "The correct option is:\n\n**C. nickel**",
        "The answer is C. A heavier metal would sink.",
        "The answer is (C), and (D) is a compound.",
        "The answer is not (A) but (C).",
        "Answer: C\nIf it rusted, the answer would be A.",
        "The answer is (B). Actually, it must be (C).",
        "At first I thought the answer is A, but it's C.",
        "Option C is correct.",
        "We are left with C.",
        "Therefore the metal is nickel.",
        "A) iron: no\nB) cobalt: no\nC) nickel: yes\nD) nickel oxide: no\n\nC",
        "<think>A?</think>c",
        "故选C。",
        "因此选项C正确。",
        "The density points to option C.",
        "The sample is nickel (C).",
        "C) nickel is the right choice.",
        "Choice C best explains the colour.",
        "Answer: B. Sorry, I meant C.",
        "The answer is B. Wait, B is wrong. C fits better.",
        "The answer is C. One could argue that (A) is the correct one.",
        r"I had \boxed{A} at first; it must change: \boxed{C}",
        "=> C",
        "I'm choosing (C). There is no way it's (B).",
        "By elimination, C.",
        "Choice C is the one that matches.",
        "正确选项为C",
        "I'd say C.",
        "Only (C) has that density.",
        "It resists rust. (C)",
        "The answer is 'C'.",
        '{"answer": "C"}',
        "<|begin_of_box|>C<|end_of_box|>",
        r"It is not \boxed{A}; it is \boxed{C}.",
        r"\boxed{\text{C. nickel, which melts at 1455 C}}",
        "【答案】C<eoa>",
        "C项正确。",
        "四个说法中正确的只有C。",
        "Ans: C",
        "The answer is C.\n\nQuestion: Which rusts?\nThe answer is A.",
    ],
)
def test_the_committed_option_is_found(response):
    assert extract_choice(response, METALS) == "C"


@pytest.mark.parametrize(
    "response",
    [
        "",
        "Answer: A magnet would tell.",
        "Answer: Depends on the alloy.",
        "Vitamin C has nothing to do with it.",
        "The answer is not A.",
        "I doubt it is (A).",
        "I don't believe the answer is A.",
        "The answer is (B) or (C).",
        "The answer is iron or nickel.",
        "Both A and C are correct.",
        "The answer is (C) cobalt.",
        "The answer is (C). Wait, that is wrong.",
        r"\boxed{A, C}",
        r"\boxed{A} or \boxed{C}",
        r"\boxed{E}",
        r"\boxed{(C)(D)}",
        r"\boxed{C; D}",
        r"\boxed{C D}",
        r"\boxed{C. A. B.}",
        r"\boxed{C} \boxed{D}",
        r"\boxed{C: \text{nickel, iron}}",
        r"\boxed{\text{C is incorrect}}",
        r"The answer cannot be \boxed{C}.",
        "The answer is (C)(D).",
        "C项不正确。",
        "不正确的是C。",
        "B、C正确。",
        r"\boxed{B = \mu H}",
        "Some people think the answer is A.",
        "That rules out option C.",
        "Next we test option C.",
        "The answer is C. Wait, C is wrong.",
        "A) iron\nB) cobalt\nC) nickel\nD) nickel oxide",
        "To choose from:\n(A) iron\n(B) cobalt\n(C) nickel\n(D) nickel oxide",
        "Two remain:\n(B) cobalt\n(C) nickel",
        "<think>The answer is C",
    ],
)
def test_no_commitment_gives_none(response):
    assert extract_choice(response, METALS) is None


@pytest.mark.parametrize(
    ("response", "choices", "letter"),
    [
        ("The answer is nickel oxide.", METALS, "D"),
        ("The answer is D-ribose.", ["L-ribose", "D-ribose", "urea", "water"], "B"),
        (r"\boxed{CO}", ["Co", "CO", "Cu", "Cr"], "B"),
        (r"\boxed{C}", ["C", "N", "O", "F"], "C"),
        (r"\boxed{3.4}", ["3 eV", "3.45 eV", "3.4 eV", "34 eV"], "C"),
        (r"\boxed{\frac{1}{4}}", ["1", "1/4", "1/40", "4"], "B"),
        (r"\boxed{E \approx 3.4 eV}", ["3 eV", "3.45 eV", "3.4 eV", "34 eV"], "C"),
        (r"\boxed{D_{2h}}", ["C2h", "D2h", "D2d", "Oh"], "B"),
        ("Answer: F", list("uvwxyz"), "F"),
    ],
)
def test_option_texts_are_matched_whole(response, choices, letter):
    assert extract_choice(response, choices) == letter


@pytest.mark.parametrize("choices", [[], "ABCD"])
def test_choices_must_be_a_list_of_texts(choices):
    with pytest.raises(ValueError, match="choices"):
        extract_choice("A", choices)


def test_reasoning_that_the_prompt_opened_holds_no_choice():
    assert extract_choice("The answer is C", METALS, opened=True) is None
    assert extract_choice("A? No.[end]C", METALS, opened=True, reasoning_markers=("[go]", "[end]")) == "C"
