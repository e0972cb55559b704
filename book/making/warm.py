"""Loads what every notebook needs. Kernels are forked from a process that has imported this."""

import gc
import importlib
import subprocess
import sys

from ecimp.book import Experiment

# Another core compiles the loops once, where the kernels would race to.
with subprocess.Popen([sys.executable, "-m", "making.loops"]):
    for module in ("ecimp.book.charts", "ipykernel.debugger"):
        importlib.import_module(module)
    for experiment in map(Experiment, ("twitter", "weibo", "travel")):
        if not experiment.recorded:
            experiment.world.describe()  # its log stays in memory
importlib.import_module("making.loops")
gc.freeze()
