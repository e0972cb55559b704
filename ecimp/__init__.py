"""Episodic contextual influence maximization with persistence (Iacob, Cautis and Maniu, 2023)."""

from .campaign import Campaign, Feedback, Setup, Spreads, View
from .comparison import Comparison
from .experiment import Experiment
from .logs import Log, read_log
from .planner import Planner
from .policies import PAPER_POLICIES, POLICIES, Policy, make_policy
from .results import Results
from .runner import run, trace
from .worlds import World, load_world

__version__ = "0.3.0.dev0"

__all__ = [
    "PAPER_POLICIES",
    "POLICIES",
    "Campaign",
    "Comparison",
    "Experiment",
    "Feedback",
    "Log",
    "Planner",
    "Policy",
    "Results",
    "Setup",
    "Spreads",
    "View",
    "World",
    "load_world",
    "make_policy",
    "read_log",
    "run",
    "trace",
]
