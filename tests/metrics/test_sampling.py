"""Subsets and the gate's order of draws."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from mathbench_tasks.metrics.sampling import balanced_order, stratified_order, stratified_subset

BY_CATEGORY = {
    f"{category}-{n}": category for category in ("algebra", "counting", "geometry", "number") for n in range(100)
}


def test_a_subset_of_sorted_data_holds_every_category_equally():
    assert set(Counter(map(BY_CATEGORY.get, stratified_subset(BY_CATEGORY, 100, 0))).values()) == {25}
    assert stratified_subset(BY_CATEGORY, 100, 0) != stratified_subset(BY_CATEGORY, 100, 1)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from("aaabbc"), min_size=1, max_size=60), st.integers(0, 99))
def test_subsets_are_nested_proportional_and_blind_to_the_order_of_rows(tags, seed):
    strata, smaller = {str(n): tag for n, tag in enumerate(tags)}, set()
    for size in range(1, len(tags) + 1):
        subset = stratified_subset(strata, size, seed)
        assert subset == stratified_subset(dict(reversed(strata.items())), size, seed)
        assert smaller < subset
        held = Counter(map(strata.get, subset))
        assert all(abs(held[tag] - size * tags.count(tag) / len(tags)) < 2 for tag in tags)
        smaller = subset


def test_a_problem_alone_in_its_stratum_is_drawn_as_often_as_any():
    strata = {str(n): "common" for n in range(19)} | {"rare": "rare"}
    assert 0.2 < sum("rare" in stratified_order(strata, seed)[:5] for seed in range(600)) / 600 < 0.3


def test_no_problem_is_drawn_again_until_all_have_been():
    order = balanced_order(BY_CATEGORY, 3, 0)
    for sample in range(3):
        assert sorted(order[400 * sample : 400 * sample + 400]) == sorted((key, sample) for key in BY_CATEGORY)
    assert order[:800] == balanced_order(BY_CATEGORY, 2, 0)
