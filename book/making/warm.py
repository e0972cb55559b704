"""Loads what every notebook needs. Kernels are forked from a process that has imported this."""

import gc
import importlib
import subprocess
import sys

gc.disable()  # all that is loaded here stays
# Another core compiles the loops once, where the kernels would race to.
with subprocess.Popen([sys.executable, "-c", "import gc; gc.disable(); import making.loops"]):
    from ecimp.book import Experiment

    for module in ("ecimp.book.charts", "ipykernel.debugger"):
        importlib.import_module(module)
    for name in ("twitter", "weibo"):
        Experiment(name)  # its log stays in memory
importlib.import_module("making.loops")
gc.freeze()
gc.enable()
