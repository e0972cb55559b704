"""Runs the notebooks under nbval as the build does: with its cache, and with claims that raise."""

import gc
import os
from pathlib import Path

os.environ["ECIMP_CACHE"] = str(Path(__file__).parent / "_build" / "cache")
os.environ["ECIMP_AS_PUBLISHED"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # the cores are shared out already
    os.environ |= dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS"), "1")
gc.set_threshold(100_000)  # imports and numba's compiler make many objects, and free few
