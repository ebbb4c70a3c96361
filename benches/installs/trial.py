"""One chart's life under the operator, and then under Helm."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator
from urllib.request import ProxyHandler, build_opener

from cluster import GROUP, KIND, MERGE_PATCH, PLURAL, VERSION, Audit, Failure, Json, Sandbox, is_write
from objects import annotation, created, differing, fetch, snapshot

AGREES, NOT_FOR_HELM = "agrees", "Helm fails"
RELEASE = "demo"
PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Case:
    chart: Path
    values: Path | None

    def __str__(self) -> str:
        return f"{self.chart} {self.values.name if self.values else '-'}"


class Fault(Exception):
    """A verdict, and its detail."""


class Bench:
    def __init__(self, product: Path, sandbox: Sandbox) -> None:
        self.product, self.sandbox, self.admin = product, sandbox, sandbox.admin
        self.operator_account, self.helm_account = sandbox.account("operator"), sandbox.account("helm")
        self.log = sandbox.folder / "operator.log"
        self.count = 0
        self.namespace = ""

    def judge(self, case: Case) -> tuple[str, str]:
        self.count += 1
        self.namespace = f"case-{self.count}"
        self.sandbox.create_namespace(self.namespace)
        ours: Json | Fault
        audit, made = Audit(self.sandbox, self.operator_account.user), set[str]()
        try:
            ours = self.operate(case, audit, made)
        except Fault as fault:
            ours = fault
        self.remove(made | created(audit.take()) | {self.resource()})
        try:
            theirs = self.helm_install(case)
            if isinstance(ours, Fault):
                raise ours
            found = differing(ours, theirs)
            # What differs between two installs by Helm is random.
            found -= differing(theirs, self.helm_install(case)) if found else set()
        except Fault as fault:
            return str(fault.args[0]), " ".join(str(fault.args[1]).split())
        shown = [f"{field}: {ours.get(field)!r:.60} for {theirs.get(field)!r:.60}" for field in sorted(found)]
        return ("objects differ", "; ".join(shown)) if found else (AGREES, "")

    def resource(self) -> str:
        return f"/apis/{GROUP}/{VERSION}/namespaces/{self.namespace}/{PLURAL}/{RELEASE}"

    def operate(self, case: Case, audit: Audit, made: set[str]) -> Json:
        text = case.values.read_text(encoding="utf-8-sig", errors="replace") if case.values else ""
        spec = "".join(f"  {line}" for line in text.splitlines(keepends=True) if line.rstrip() != "---")
        body = f"apiVersion: {GROUP}/{VERSION}\nkind: {KIND}\nmetadata: {{name: {RELEASE}}}\nspec:\n{spec}"
        try:
            self.admin.send("POST", self.resource().rpartition("/")[0], body, "application/yaml")
        except Failure as failure:
            raise Fault("spec refused", failure) from failure

        with self.operator(case) as process:
            self.wait("install fails", process, lambda: self.has_condition("Deployed"))
            # A definition among the objects becomes ready a little later, which the status then says.
            self.wait("install fails", process, self.has_established_all)
            made |= created(audit.take_until_quiet(0.5, longest=10))
            ours = snapshot(self.admin, made)
        audit.take()
        with self.operator(case) as process:
            self.wait("restart fails", process, self.has_reconciled)
            writes = [f"{event['verb']} {event['requestURI']}" for event in audit.take() if is_write(event)]
            if writes:
                raise Fault("writes again", writes)
            self.admin.send("DELETE", self.resource(), "")
            self.wait("uninstall fails", process, lambda: not fetch(self.admin, self.resource()))
        made |= created(audit.take())
        left = [path for path in sorted(made) if self.is_leftover(path)]
        if left:
            raise Fault("leaves objects", left)
        return ours

    @contextmanager
    def operator(self, case: Case) -> Iterator["subprocess.Popen[bytes]"]:
        watches = self.sandbox.folder / "watches.yaml"
        watch = {"group": GROUP, "version": VERSION, "kind": KIND, "chart": str(case.chart.resolve())}
        watches.write_text(json.dumps([watch]))
        command = [str(self.product), "run", f"--watches-file={watches}", "--health-probe-bind-address=0"]
        command += ["--metrics-bind-address=127.0.0.1:0", f"--kubeconfig={self.operator_account.kubeconfig}"]
        with self.log.open("wb") as log, subprocess.Popen(command, env={}, stderr=log) as process:
            try:
                yield process
            finally:
                process.terminate()

    def wait(self, verdict: str, process: "subprocess.Popen[bytes]", is_done: Callable[[], bool]) -> None:
        start = time.monotonic()
        while not is_done():
            waited = time.monotonic() - start
            if process.poll() is not None or waited > PATIENCE_SECONDS or self.has_condition("ReleaseFailed"):
                raise Fault(verdict, self.log.read_text().splitlines()[-1:])
            self.finish_hooks()
            time.sleep(min(0.05 + waited / 4, 0.5))

    def has_condition(self, kind: str) -> bool:
        conditions = (fetch(self.admin, self.resource()) or {}).get("status", {}).get("conditions", [])
        return any(each["type"] == kind and each["status"] == "True" for each in conditions)

    def has_established_all(self) -> bool:
        return "it is not established" not in str(fetch(self.admin, self.resource()))

    def has_reconciled(self) -> bool:
        address = re.search(r"127\.0\.0\.1:\d+", self.log.read_text())
        metrics = build_opener(ProxyHandler({})).open(f"http://{address[0]}/metrics").read() if address else b""
        return bool(re.search(rb"(?m)^controller_runtime_reconcile_total\{.*\} [1-9]", metrics))

    def finish_hooks(self) -> None:
        """Does what a kubelet would."""
        for root, plural in (("/apis/batch/v1", "jobs"), ("/api/v1", "pods")):
            listed = fetch(self.admin, f"{root}/{plural}?labelSelector=helm.sdk.operatorframework.io/chart") or {}
            for hook in listed.get("items", []):
                metadata, status = hook["metadata"], {"phase": "Succeeded"}
                if plural == "jobs":
                    ends = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
                    now = metadata["creationTimestamp"]
                    status = {"startTime": now, "completionTime": now, "conditions": ends}
                if annotation(hook, "helm.sh/hook") and not status.items() <= hook["status"].items():
                    path = f"{root}/namespaces/{metadata['namespace']}/{plural}/{metadata['name']}/status"
                    with suppress(Failure):
                        self.admin.send("PATCH", path, json.dumps({"status": status}), MERGE_PATCH)

    def is_leftover(self, path: str) -> bool:
        live = fetch(self.admin, path)
        if not live or "deletionTimestamp" in live["metadata"] or annotation(live, "helm.sh/resource-policy") == "keep":
            return False
        return live["kind"] != "CustomResourceDefinition" or bool(annotation(live, "meta.helm.sh/release-name"))

    def helm_install(self, case: Case) -> Json:
        audit = Audit(self.sandbox, self.helm_account.user)
        command = ["helm", "install", RELEASE, str(case.chart), "--no-hooks", "--namespace", self.namespace]
        command += ["--values", str(case.values)] if case.values else []
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.sandbox.folder)}
        environment["KUBECONFIG"] = str(self.helm_account.kubeconfig)
        helm = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
        made = created(audit.take())
        theirs = snapshot(self.admin, made)
        self.remove(made)
        if helm.returncode:
            raise Fault(NOT_FOR_HELM, helm.stderr.rpartition("Error: ")[2])
        return theirs

    def remove(self, paths: set[str]) -> None:
        """Leaves the cluster as the next install expects it, definitions and kept objects included."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (paths := {path for path in paths if self.is_there(path)}) and time.monotonic() < deadline:
            for path in paths:
                with suppress(Failure):
                    self.admin.send("DELETE", path, '{"propagationPolicy": "Background"}')
                    if "/customresourcedefinitions/" not in path:
                        self.admin.send("PATCH", path, '{"metadata": {"finalizers": null}}', MERGE_PATCH)
            time.sleep(0.05)

    def is_there(self, path: str) -> bool:
        try:
            return fetch(self.admin, path) is not None
        except Failure:
            return False
