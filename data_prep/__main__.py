"""The command line of data_prep."""

import argparse
import sys
from pathlib import Path

from ecimp.logs import data_directory

from . import DataError, aminer, travel, twitter, weibo

DATASETS = {"twitter": twitter, "weibo": weibo, "travel-full": travel, "aminer": aminer}


def main(arguments: list[str] | None = None) -> None:
    """Prepare each dataset that is named."""
    parser = argparse.ArgumentParser(
        "python -m data_prep",
        description="Write log folders under the data directory, which ECIMP_DATA overrides.",
    )
    parser.add_argument("datasets", nargs="+", choices=DATASETS)
    parser.add_argument("--source", type=Path, metavar="DIR", help="read local files; no download")
    parser.add_argument("--glove", type=Path, metavar="FILE", help="write twitter-glove instead")
    options = parser.parse_args(arguments)
    if options.glove and options.datasets != ["twitter"]:
        parser.error("--glove goes with twitter alone")
    for name in options.datasets:
        print(DATASETS[name].CREDIT, flush=True)
        folder = data_directory() / ("twitter-glove" if options.glove else name)
        try:
            if options.glove:
                twitter.prepare(folder, options.source, options.glove)
            else:
                DATASETS[name].prepare(folder, options.source)
        except (DataError, OSError) as error:
            sys.exit(f"error: {error}")
        print(f"Wrote {folder}\n")


if __name__ == "__main__":
    main()
