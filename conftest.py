"""Runs the notebooks under nbval as the build does: sharing results, and with claims that raise."""

import gc
import os

from making import pages

os.environ["ECIMP_BUILD"] = str(pages.shared_folder())
os.environ["ECIMP_AS_PUBLISHED"] = "1"
os.environ["TQDM_DISABLE"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # the cores are shared out already
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(100_000)  # imports and numba's compiler make many objects, and free few
