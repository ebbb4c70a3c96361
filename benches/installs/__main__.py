"""Installs each chart from a custom resource and with `helm install --no-hooks`, and compares the live objects."""

import argparse
import queue
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "fleet"))

from cluster import Sandbox
from trial import AGREES, NOT_FOR_HELM, Bench, Case


def read_cases(path: Path) -> list[Case]:
    """Each line is a chart and perhaps, after a tab, a values file; both count from the file's folder."""
    lines = [line.split("\t") + [""] for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    return [Case(path.parent / chart, path.parent / values if values else None) for chart, values, *_ in lines]


def main() -> int:
    parser = argparse.ArgumentParser(prog="make compare-installs ARGS=", description=__doc__)
    parser.add_argument("charts", nargs="*", type=Path, help="charts to install with their defaults")
    parser.add_argument("--cases", type=Path, help="a file with a chart on each line, and after a tab its values")
    parser.add_argument("--only", default="", help="a regular expression that picks cases")
    parser.add_argument("--jobs", type=int, default=2, help="how many sandboxes work side by side")
    parser.add_argument("--product", type=Path, required=True, help="the helm-operator binary")
    args = parser.parse_args()
    cases = [Case(chart, None) for chart in args.charts] + (read_cases(args.cases) if args.cases else [])
    waiting: queue.SimpleQueue[Case | None] = queue.SimpleQueue()
    for case in [case for case in cases if re.search(args.only, str(case))] + [None] * args.jobs:
        waiting.put(case)
    verdicts: list[str] = []

    def work(folder: Path) -> None:
        with Sandbox(args.product.resolve(), folder) as sandbox:
            bench = Bench(args.product.resolve(), sandbox)
            for case in iter(waiting.get, None):
                verdict, detail = bench.judge(case)
                verdicts.append(verdict)
                print(f"{verdict:<20}{case}  {detail:.600}".rstrip(), flush=True)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(work, [Path(scratch, str(number)) for number in range(args.jobs)]))
    counts = Counter(verdicts)
    installable = len(verdicts) - counts[NOT_FOR_HELM]
    print(f"\nHelm installs {installable} of {len(verdicts)} cases. The operator agrees on {counts[AGREES]} of those.")
    return 0 if counts[AGREES] == installable else 1


sys.exit(main())
