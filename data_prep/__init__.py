"""Turns published raw data into log folders. Run it as `python -m data_prep`."""


class DataError(Exception):
    """Raw data that is missing, cut off or not what it should be."""
