"""The built-in policies, by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import checks
from .base import Policy, label
from .fans import MeanReach
from .fresh_reach import FreshReach
from .good_turing import FatGTUCB, RLFatGTUCB
from .lsvi import LSVIUCB, SeparateLSVIUCB
from .lsvi_gt import LSVIGTUCB
from .oracle import Oracle
from .yardsticks import LinTS, LogNormLinUCB, Random, RoundRobin

__all__ = ["Oracle", "Policy", "label"]

Policies = str | Policy | Sequence[str | Policy] | Mapping[str, str | Policy]

_PAPER = (LSVIGTUCB, LSVIUCB, SeparateLSVIUCB, FatGTUCB, RLFatGTUCB)
_OTHERS = (Random, RoundRobin, LogNormLinUCB, LinTS, MeanReach, FreshReach, Oracle)
POLICIES: dict[str, type[Policy]] = {kind.name: kind for kind in _PAPER + _OTHERS}
PAPER_POLICIES = tuple(POLICIES)[: len(_PAPER)]


def make_policy(name: str, **settings: Any) -> Policy:
    """A built-in policy with settings of your own.

    Parameters
    ----------
    name
        A key of `ecimp.POLICIES`.
    **settings
        Any of the settings that its class lists.

    Examples
    --------
    >>> ecimp.make_policy("lsvi-gt-ucb", c=0.01, gamma="1").settings()
    {'c': 0.01, 'gamma': '1'}
    """
    checks.one_of("policy", name, POLICIES)
    checks.settings(name, POLICIES[name], settings)
    return POLICIES[name](**settings)


def as_policy(policy: str | Policy) -> Policy:
    """The policy itself, or the built-in one of that name."""
    if isinstance(policy, str):
        return make_policy(policy)
    if not isinstance(policy, Policy):
        hint = "; call the class to make one" if isinstance(policy, type) else ""
        raise TypeError(f"a policy must be a name or an ecimp.Policy object, not {policy!r}{hint}")
    return policy


def by_label(policies: Any) -> dict[str, str | Policy]:
    """One policy, a list or a dict of them, under the labels that results will show."""
    if isinstance(policies, Mapping):
        pairs = [(str(name), policy) for name, policy in policies.items()]
    else:
        single = isinstance(policies, str) or not np.iterable(policies)
        pairs = [(label(as_policy(p)), p) for p in ([policies] if single else policies)]
    labels = [name for name, _ in pairs]
    if not labels:
        raise ValueError("policies must hold at least one name or Policy")
    if len(set(labels)) < len(labels):
        twice = max(labels, key=labels.count)
        raise ValueError(f"policies has {twice!r} twice; pass a dict to give each its own label")
    return dict(pairs)


def recipe(policy: Policy) -> tuple[str, dict[str, Any]] | None:
    """The name and plain settings from which `make_policy` makes this policy, if it can."""
    settings = policy.settings()
    plain = all(isinstance(value, str | int | float) for value in settings.values())
    return (policy.name, settings) if plain and POLICIES.get(policy.name) is type(policy) else None
