"""Lets the notebooks that nbval runs share the build's cache of results."""

import os
from pathlib import Path

os.environ["ECIMP_CACHE"] = str(Path(__file__).parent / "_build" / "cache")
os.environ["TQDM_DISABLE"] = "1"
