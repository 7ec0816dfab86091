"""Seeded orders of problems in which every prefix is a fair, stratified sample."""

from collections import defaultdict
from collections.abc import Mapping
from hashlib import sha256


def stratified_order(strata: Mapping[str, str], seed: int | str) -> list[str]:
    """The ids of `strata`, which gives each problem's stratum. The order of the mapping does not matter.

    Each stratum is shuffled and spread evenly over the whole from a random start, so that a small one is as likely
    to come early as a large one.
    """
    members = defaultdict(list)
    for key in sorted(strata, key=lambda key: _uniform(seed, "problem", key)):
        members[strata[key]].append(key)
    places = {
        key: (rank + _uniform(seed, "stratum", stratum)) / len(keys)
        for stratum, keys in members.items()
        for rank, key in enumerate(keys)
    }
    return sorted(places, key=places.__getitem__)


def stratified_subset(strata: Mapping[str, str], size: int, seed: int) -> set[str]:
    """With the same seed, a larger subset contains a smaller one."""
    return set(stratified_order(strata, seed)[:size])


def balanced_order(strata: Mapping[str, str], samples: int, seed: int) -> list[tuple[str, int]]:
    """Every problem's first sample, then every problem's second, and so on, each round in an order of its own."""
    return [(key, sample) for sample in range(samples) for key in stratified_order(strata, f"{seed}/{sample}")]


def _uniform(*parts: int | str) -> float:
    """A hash, because a resumed run must draw the same order under any version of Python or numpy."""
    return int.from_bytes(sha256("\0".join(map(str, parts)).encode(errors="surrogatepass")).digest()[:8]) / 2**64
