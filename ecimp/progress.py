"""A bar for long work, in a terminal or a notebook."""

import sys

from tqdm import tqdm

PATIENCE = 1.5  # seconds before a bar appears
LAYOUT = "{desc} {percentage:3.0f}%|{bar:20}| {elapsed} so far, {remaining} to go"


def bar(doing: str, total: int, wanted: bool = True) -> tqdm:
    """A bar that clears itself. It stays out of logs, and TQDM_DISABLE=1 hides it anywhere."""
    in_a_notebook = "ipykernel" in type(sys.stdout).__module__
    stream = sys.stdout if in_a_notebook else sys.stderr  # a notebook shows stderr as an error
    watched = in_a_notebook or (stream is not None and stream.isatty())
    hidden = {} if wanted and watched else {"disable": True}
    return tqdm(
        desc=doing,
        total=total,
        file=stream,
        delay=PATIENCE,
        mininterval=0.3,
        leave=False,
        bar_format=LAYOUT,
        **hidden,
    )
