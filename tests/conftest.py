from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from ecimp.logs import log_folder

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
matplotlib.use("Agg")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture
def prepared():
    def require(name):
        if not log_folder(name).is_dir():
            pytest.skip(f"the {name} log is not prepared; run `make data`")
        return name

    return require
