"""Try a labelled broadcast's queries as description watches, and print how they would have fired.

FOLDER holds search.jsonl, and HOME is a library in which broadcast.mp4 is indexed.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.questions import report_share
from benchmarks.support.labels import HIT_TOLERANCE, Row, rows_of, within
from longtake.app import Library, LongtakeError


def run(library: Library, rows: list[Row], *, verbose: bool) -> None:
    caught: dict[str, list[bool]] = defaultdict(list)
    astray: dict[str, int] = defaultdict(int)
    for row in rows:
        alerts = library.test_watch("description", row["query"], streams="broadcast").alerts
        right = [within(alert.time, row.get("spans") or [], HIT_TOLERANCE) for alert in alerts]
        caught[row["kind"]].append(any(right))
        astray[row["kind"]] += right.count(False)
        if verbose:
            print(f"{row['kind']}: {row['query']} {row.get('spans') or ''}")
            for alert, is_right in zip(alerts, right, strict=True):
                print(f"  {'right' if is_right else 'wrong'} at {alert.time:.1f}: {alert.evidence}")
    if absent := caught.pop("absent", None):
        print(f"Alerts for {len(absent)} absent things: {astray['absent']}")
    print("Fired within a labelled span, by the kind of query")
    for kind, outcomes in caught.items():
        report_share(f"{kind}, with {astray[kind]} alerts elsewhere", outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list every alert with its score")
    arguments = parser.parse_args()
    if not (rows := rows_of(arguments.folder, "search")):
        sys.exit(f"{arguments.folder} has no search.jsonl with queries in it")
    try:
        with Library(arguments.home) as library:
            run(library, rows, verbose=arguments.verbose)
    except LongtakeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
