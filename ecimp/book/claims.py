"""The claims of the paper's section 5.3, each as a test that it could fail."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from ..comparison import Comparison
from ..policies.settings import changed, played
from ..results import Results
from . import readings, verdicts
from .readings import BASELINES, FAT, OURS, RL, SEPARATE, Case, Reading
from .verdicts import FAILS, HOLDS, NOT_SHOWN, Lead

LEADS = [("synthetic", 1), ("synthetic", 2), ("weibo", 2), ("weibo", 5), ("twitter", 1)]
OTHERS = [("synthetic", 5), ("weibo", 1), ("twitter", 2), ("twitter", 5)]

Cases = dict[tuple[str, int], Case]  # by dataset and L


class Claim(NamedTuple):
    """What is measured in a case under a reading, and how that is judged."""

    words: str
    case: Case
    measure: Callable[[Reading], Lead]
    judge: Callable[[Comparison], str]

    def under(self, each: Iterable[Reading]) -> pd.DataFrame:
        """A row for each reading that applies: its options, the comparison and the verdict."""
        rows = []
        for reading in filter(self.case.applies, each):
            rival, comparison = self.measure(reading)
            outcome = {"rival": rival, "text": comparison.text, "verdict": self.judge(comparison)}
            rows.append(reading | comparison._asdict() | outcome)
        return pd.DataFrame(rows)


def cases(runs: int = readings.RUNS) -> Cases:
    """The paper's nine experiments."""
    return {(dataset, L): Case(dataset, L, runs) for dataset, L in LEADS + OTHERS}


def leads(cases: Cases) -> list[Claim]:
    """The main claim, in those of the cases for which the paper makes it."""
    claimed = [case for key, case in cases.items() if key in LEADS]
    return [Claim(case.name, case, case.lead, verdicts.ahead) for case in claimed]


def others(cases: Cases) -> list[Claim]:
    """The paper's other claims that can be measured."""

    def versus(words: str, case: Case, name: str, rivals: Iterable[str], judge: Callable) -> Claim:
        return Claim(f"{case.name}: {words}", case, lambda r: case.lead(r, name, rivals), judge)

    synthetic = cases["synthetic", 5]
    weibo = cases["weibo", 1]
    twitter = cases["twitter", 1]
    return [
        versus(
            "separate thetas beats both Good-Turing baselines",
            synthetic,
            SEPARATE,
            [FAT, RL],
            verdicts.ahead,
        ),
        Claim(
            f"{synthetic.name}: rewards saturate, and are close to those at L = 2",
            synthetic,
            lambda reading: _growth(cases["synthetic", 2], synthetic, reading),
            verdicts.close,
        ),
        versus("it is close to RL-Fat-GT-UCB", weibo, OURS, [RL], verdicts.close),
        Claim(
            f"{weibo.name}: it has less variance than RL-Fat-GT-UCB",
            weibo,
            lambda reading: _steadiness(weibo, reading),
            verdicts.ahead,
        ),
        versus("the two Fat-GT policies are close", twitter, RL, [FAT], verdicts.close),
        Claim(
            f"{twitter.name}: c = 0.0005 beats c = 1",
            twitter,
            lambda reading: _small_c(twitter, reading),
            verdicts.ahead,
        ),
        *(
            versus("it is close to the best baseline", case, OURS, BASELINES, verdicts.close)
            for case in (cases["twitter", 2], cases["twitter", 5])
        ),
    ]


def under_each(claims: Iterable[Claim], each: list[Reading]) -> pd.DataFrame:
    """The tables of `Claim.under` for several claims, with each one's words as its `case`."""
    tables = {claim.words: claim.under(each) for claim in claims}
    return pd.concat(tables, names=["case"]).reset_index("case").reset_index(drop=True)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """By claim: the verdict across the paper's readings, and how many of them give each verdict."""
    rows = {}
    for case, own in table.query("units == 'users'").groupby("case", sort=False):
        counts = own["verdict"].value_counts().reindex([HOLDS, NOT_SHOWN, FAILS], fill_value=0)
        rows[case] = {"verdict": verdicts.in_words(own, readings.OPEN), **counts}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("claim")


def at(table: pd.DataFrame, **options: str) -> pd.DataFrame:
    """By claim, the row for the reading that differs from the default in just these options."""
    reading = pd.Series(readings.DEFAULT | options)
    return table[(table[reading.index] == reading).all(axis=1)].set_index("case")


def regret_halved(results: Results, policy: str) -> dict[str, Any]:
    """A policy's regret in a campaign, early and late, and whether it fell by over half."""
    gap = results.by_campaign[results.index("oracle")] - results.by_campaign[results.index(policy)]
    early = gap[:, 5:15].mean(axis=1)
    late = gap[:, -10:].mean(axis=1)
    verdict = verdicts.ahead(Comparison.paired(early / 2, late))
    return {"early": early.mean(), "late": late.mean(), "it halves": verdict}


def _own_totals(case: Case, name: str, reading: Reading) -> pd.Series:
    policy = case.policy(name, reading)
    return case.totals([policy], reading)[played(policy)]


def _growth(smaller: Case, larger: Case, reading: Reading) -> Lead:
    """What LSVI-GT-UCB gains from a larger L."""
    before = _own_totals(smaller, OURS, reading)
    after = _own_totals(larger, OURS, reading)
    return Lead(f"itself on {smaller.name}", Comparison.paired(after, before))


def _steadiness(case: Case, reading: Reading) -> Lead:
    """How much less LSVI-GT-UCB's total varies over runs, as a share of its rival's variance."""
    ours = _own_totals(case, OURS, reading)
    theirs = _own_totals(case, RL, reading)
    our_squares = (ours - ours.mean()) ** 2
    their_squares = (theirs - theirs.mean()) ** 2
    excess = Comparison.paired(our_squares, their_squares)
    margin = excess.high - excess.difference
    return Lead(str(theirs.name), Comparison.of(-excess.difference, margin, their_squares.mean()))


def _small_c(case: Case, reading: Reading) -> Lead:
    """The paper's c for Twitter against its c for the others, all else being equal."""
    policy = case.policy(OURS, reading)
    small = changed(policy, {"c": 0.0005})
    large = changed(policy, {"c": 1.0})
    return verdicts.lead(case.totals([small, large], reading), played(small), [played(large)])
