"""Runs the notebooks under nbval as the build does: with its cache, and with claims that raise."""

import os
from pathlib import Path

os.environ["ECIMP_CACHE"] = str(Path(__file__).parent / "_build" / "cache")
os.environ["ECIMP_AS_PUBLISHED"] = "1"
