"""From totals to verdicts. Every page uses these, so that no two can disagree on the same runs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import pandas as pd

from ..comparison import BETTER, UNCLEAR, WORSE, Comparison
from ..results import Results

HOLDS = "holds"
FAILS = "does not hold"
NOT_SHOWN = "not shown"
DEPENDS = "it depends"
CLOSE = 0.05  # the share within which two totals are called close

Totals: TypeAlias = (
    Results | pd.DataFrame
)  # a table has a row for each run, a column for each policy


class Lead(NamedTuple):
    """A policy's lead over its strongest rival."""

    rival: str
    comparison: Comparison


def compare(totals: Totals, policy: str, baseline: str) -> Comparison:
    """The paired difference between two policies."""
    if isinstance(totals, Results):
        return totals.compare(policy, baseline)
    return Comparison.paired(totals[policy], totals[baseline])


def lead(totals: Totals, policy: str, rivals: Iterable[str]) -> Lead:
    """A `policy` against whichever of its `rivals` earned the most in `totals`."""
    found = [Lead(rival, compare(totals, policy, rival)) for rival in rivals]
    return min(found, key=lambda each: each.comparison.difference)


def ahead(comparison: Comparison) -> str:
    """The verdict of one `comparison` on a claim that the first of two is the larger."""
    return {BETTER: HOLDS, WORSE: FAILS, UNCLEAR: NOT_SHOWN}[comparison.verdict]


def close(comparison: Comparison) -> str:
    """The verdict of one `comparison` on a claim that two totals are within 5% of each other."""
    room = CLOSE - abs(comparison.relative)
    return ahead(Comparison.of(room, comparison.margin, base=1))


def across(verdicts: Iterable[str]) -> str:
    """The verdict on a claim, from its `verdicts` under each of several readings.

    It holds, or does not hold, only if it does so under them all. If it holds under some but not
    all, it depends. Otherwise no reading bears it out, and it is not shown.
    """
    found = set(verdicts)
    if not found or not found <= {HOLDS, FAILS, NOT_SHOWN}:
        raise ValueError(f"there must be a verdict for each reading, not {sorted(found)}")
    if len(found) == 1:
        return found.pop()
    return DEPENDS if HOLDS in found else NOT_SHOWN


def depends_on(table: pd.DataFrame, choices: Sequence[str]) -> dict[str, str]:
    """The `choices` that decide whether a claim holds, each with its option that favours the claim.

    The `table` has a row for each reading, with its `verdict` and its option for each choice. A
    choice's weight is how far apart its options are in the share of readings under which the claim
    holds, all else being equal. Those with over half of the greatest weight are given, in order.
    """
    shares = {choice: _shares(table, choice, choices) for choice in choices}
    weights = pd.Series({choice: share.max() - share.min() for choice, share in shares.items()})
    weighty = weights[weights > weights.max() / 2].sort_values(ascending=False, kind="stable")
    return {choice: shares[choice].idxmax() for choice in weighty.index}


def _shares(table: pd.DataFrame, choice: str, choices: Sequence[str]) -> pd.Series:
    """How often a claim holds under each option, in readings that differ in that alone."""
    others = [other for other in choices if other != choice]
    matched = table[table.duplicated(others, keep=False)]
    return (matched["verdict"] == HOLDS).groupby(matched[choice], sort=False).mean()


def in_words(table: pd.DataFrame, choices: Sequence[str]) -> str:
    """The verdict across a table of readings, with what it depends on, if anything."""
    verdict = across(table["verdict"])
    if verdict != DEPENDS:
        return verdict
    deciding = depends_on(table, choices) or choices  # no choice decides by itself
    return f"{DEPENDS} on: {', '.join(deciding)}"
