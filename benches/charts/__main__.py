"""Packages each chart as an operator, and has Helm and a real API server judge the result."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rights import uncovered
from life import live
from project import NAMESPACE, Failure, Json, Project, Server, documents, run

# What was checked, and what is wrong with it, if anything.
Result = tuple[str, str]
REFUSED = "cases left out because Helm refuses them"
SUITE = "--select-optional=suite=operatorframework"


def read_cases(inputs: list[Path]) -> dict[Path, list[Path | None]]:
    """Each chart with its values files. None stands for its defaults."""
    cases: dict[Path, list[Path | None]] = {}
    for given in (path.resolve() for path in inputs):
        if given.suffix != ".tsv":
            cases.setdefault(given, []).append(None)
            continue
        for line in filter(str.strip, given.read_text(encoding="utf-8-sig").splitlines()):
            chart, _, values = line.partition("\t")
            cases.setdefault(given.parent / chart, []).append(given.parent / values if values.strip() else None)
    return cases


def render(chart: Path, values: Path | None) -> str | None:
    """None if Helm refuses."""
    try:
        flags = ["--values", str(values)] if values else []
        return run("helm", "template", "probe", str(chart), f"--namespace={NAMESPACE}", *flags)
    except Failure:
        return None


def check_case(project: Project, server: Server, values: Path | None) -> list[Result]:
    manifest = render(project.chart, values)
    if manifest is None:
        return [(REFUSED, "")]
    # Without a values file, the chart's own shows what the schema does to the most values.
    source = values or project.chart / "values.yaml"
    spec = project.as_helm_reads(source) if source.is_file() else {}
    try:
        kept = server.create(project.resource(spec), dry_run=True)["spec"]
        changed = "" if kept == spec else "the API server changed the values"
    except Failure as failure:
        changed = str(failure)
    missing = sorted(uncovered(documents(manifest), project, server))
    label = values.name if values else "defaults"
    return [
        ("cases whose values are kept whole", changed and f"{label}: {changed}"),
        ("cases whose objects the rules cover", f"{label}: {'; '.join(missing)}" if missing else ""),
    ]


def try_other_crds(project: Project, server: Server) -> None:
    """Those from the chart, unless the server has them already."""
    for crd in project.manifests:
        if crd["kind"] == "CustomResourceDefinition" and crd is not project.crd and not server.send("GET", server.path(crd)):
            server.send("POST", f"{server.collection(crd)}?dryRun=All", crd)


def check_chart(args: argparse.Namespace, server: Server, case: tuple[int, tuple[Path, list[Path | None]]]) -> list[Result]:
    number, (chart, values) = case
    results: list[Result] = []

    def attempt(what: str, step: partial[object]) -> bool:
        try:
            step()
            results.append((what, ""))
        except Failure as failure:
            results.append((what, str(failure)))
        return not results[-1][1]

    with tempfile.TemporaryDirectory() as folder:
        project = Project(args.product, Path(folder), chart, f"Probe{number}")
        if attempt("charts packaged", partial(project.generate)):
            attempt("bundles valid", partial(project.command, "bundle", "validate", "./bundle", SUITE))
            attempt("bundles whose other CRDs are accepted", partial(try_other_crds, project, server))
            if server.serves("operators.coreos.com", "ClusterServiceVersion"):
                attempt("ClusterServiceVersions accepted", partial(server.create, project.csv, dry_run=True))
            if attempt("CRDs accepted", partial(server.define, project.crd)):
                for each in values:
                    results += check_case(project, server, each)
                if args.install:
                    attempt("charts installed, upgraded and uninstalled", partial(live, project, server, args.upgrade))
                server.delete(project.crd)
        elif all(render(chart, each) is None for each in values):
            return [(REFUSED, "")] * len(values)
    for what, fault in results:
        if fault:
            print(f"{chart}: not among the {what}: {fault}", flush=True)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/charts", description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="a chart, or a .tsv file with lines of CHART<tab>[VALUES]")
    parser.add_argument("--product", type=lambda path: Path(shutil.which(path) or path).resolve(), required=True)
    parser.add_argument("--crds", action="append", default=[], help="CRDs to create first, such as OLM's or stand-ins")
    parser.add_argument("--install", action="store_true", help="run the operator on the sample, with the bundle's rights")
    change = {"replicaCount": 2, "commonLabels": {"upgraded": "yes"}}
    parser.add_argument("--upgrade", type=json.loads, default=change, help="values, as JSON, that change the release")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    cases = read_cases(args.inputs)
    command = [str(args.product), "sandbox", "--output=json", "--exit-with-stdin", "--no-admission-webhooks"]
    command += [f"--crds={path}" for path in args.crds]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sandbox:
        ready = sandbox.stdout.readline() if sandbox.stdout else b""
        if not ready:
            return 2
        access: Json = json.loads(ready)
        with ThreadPoolExecutor(1 if args.install else args.jobs) as pool:
            checked = pool.map(partial(check_chart, args, Server(access)), enumerate(cases.items()))
            results = [result for each in checked for result in each]
    passed = Counter(what for what, fault in results if not fault)
    for what, total in Counter(what for what, _ in results).items():
        print(f"{total} {what}" if what == REFUSED else f"{passed[what]} of {total} {what}")
    return 0 if passed.total() == len(results) else 1


sys.exit(main())
