"""The built-in policies, by name."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import checks
from .base import Policy
from .fans import MeanReach
from .fresh_reach import FreshReach
from .good_turing import FatGTUCB, RLFatGTUCB
from .lsvi import LSVIUCB, SeparateLSVIUCB
from .lsvi_gt import LSVIGTUCB
from .oracle import Oracle
from .settings import label, played_settings, typed_arguments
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


def by_label(policies: Policies) -> dict[str, Policy]:
    """One policy, a list or a dict of them, under the labels that results will show."""
    if isinstance(policies, Mapping):
        labels = [str(name) for name in policies]
        objects = [as_policy(policy) for policy in policies.values()]
    else:
        several = isinstance(policies, Iterable) and not isinstance(policies, str)
        listed: Any = policies if several else [policies]
        objects = [as_policy(policy) for policy in listed]
        short = [label(policy) for policy in objects]
        labels = [
            label(policy) if short.count(label(policy)) == 1 else _long_label(policy)
            for policy in objects
        ]
    if not labels:
        raise ValueError("policies must hold at least one name or Policy")
    if len(set(labels)) < len(labels):
        twice = max(labels, key=labels.count)
        raise ValueError(f"policies has {twice!r} twice; pass a dict to give each its own label")
    return dict(zip(labels, objects, strict=True))


def _long_label(policy: Policy) -> str:
    """A label that has even the defaults that were typed, as those are not tuned."""
    return label(policy, typed_arguments(policy) | played_settings(policy))


def recipe(policy: Policy) -> tuple[str, dict[str, Any]] | None:
    """The name and plain settings from which `make_policy` makes this policy, if it can."""
    settings = policy.settings()
    built_in = POLICIES.get(policy.name) is type(policy)
    plain = all(isinstance(value, str | int | float) for value in settings.values())
    patched = any(callable(value) for value in vars(policy).values())
    return (policy.name, settings) if built_in and plain and not patched else None
