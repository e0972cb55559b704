"""The record's tunings, each of which can be made again from its entry alone."""

from ..policies import make_policy
from ..policies.settings import Settings
from ..tuning import tune
from ..worlds import load_world
from .record import Question


def tune_again(question: Question) -> Settings:
    """What tuning chooses today, with no help from the record."""
    world = load_world(question.dataset, **question.world)
    policy = make_policy(question.policy, **question.settings)
    return tune(world, policy, jobs=-1, **question.sizes)
