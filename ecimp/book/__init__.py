"""What the book's pages share: tuned and cached experiments, and prose that is checked."""

from .experiments import Experiment, benchmark
from .page import Page

__all__ = ["Experiment", "Page", "benchmark"]
