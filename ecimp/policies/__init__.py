"""The built-in policies, by name."""

from typing import Any

from .. import checks
from .base import Policy, label
from .fresh_reach import FreshReach
from .good_turing import FatGTUCB, RLFatGTUCB
from .lsvi import LSVIUCB, SeparateLSVIUCB
from .lsvi_gt import LSVIGTUCB
from .yardsticks import LogNormLinUCB, Oracle, Random, RoundRobin

__all__ = [
    "PAPER_POLICIES",
    "POLICIES",
    "Oracle",
    "Policy",
    "as_policy",
    "label",
    "make_policy",
    "recipe",
]

_PAPER = (LSVIGTUCB, LSVIUCB, SeparateLSVIUCB, FatGTUCB, RLFatGTUCB)
_OTHERS = (Random, RoundRobin, LogNormLinUCB, FreshReach, Oracle)
POLICIES: dict[str, type[Policy]] = {kind().name: kind for kind in _PAPER + _OTHERS}
PAPER_POLICIES = tuple(POLICIES)[: len(_PAPER)]


def make_policy(name: str, **settings: Any) -> Policy:
    """A built-in policy with settings of your own, such as `make_policy("lsvi-ucb", c=0.01)`."""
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


def recipe(policy: Policy) -> tuple[str, dict[str, Any]] | None:
    """The name and plain settings from which `make_policy` makes this policy, if it can."""
    settings = policy.settings()
    plain = all(isinstance(value, str | int | float) for value in settings.values())
    return (policy.name, settings) if plain and POLICIES.get(policy.name) is type(policy) else None
