"""Runs the operator through a release's life with only the rights that OLM would give it in its own namespace."""

import json
import os
import subprocess
from pathlib import Path

from rights import RBAC
from project import NAMESPACE, Failure, Json, Project, Server, wait

# For up to 30 seconds after a CRD is made, the API server refuses owner references to its kind.
NEW_KIND = "cannot find RESTMapping"


def kubeconfig(project: Project, server: Server) -> Path:
    name = project.kind.lower()
    account: Json = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": f"{name}-operator"}}
    server.create(account)
    subject = {"kind": "ServiceAccount", "name": account["metadata"]["name"], "namespace": NAMESPACE}
    for kind, section in (("Role", "permissions"), ("ClusterRole", "clusterPermissions")):
        header = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name}}
        server.create({**header, "kind": kind, "rules": project.rules(section)})
        role = {"apiGroup": RBAC, "kind": kind, "name": name}
        server.create({**header, "kind": f"{kind}Binding", "roleRef": role, "subjects": [subject]})
    config = json.loads(Path(server.access["kubeconfig"]).read_text())
    config["users"][0]["user"]["token"] = server.send("POST", f"{server.path(account)}/token", {})["status"]["token"]
    path = project.folder / "kubeconfig"
    path.write_text(json.dumps(config))
    return path


def live(project: Project, server: Server, change: Json) -> None:
    for crd in (item for item in project.manifests if item["kind"] == "CustomResourceDefinition"):
        server.define(crd)
    sample = json.loads(project.csv["metadata"]["annotations"]["alm-examples"])[0]
    path = server.path(sample)
    environment = {**os.environ, "KUBECONFIG": str(kubeconfig(project, server)), "WATCH_NAMESPACE": NAMESPACE}
    command = [str(project.product), "run", "--metrics-bind-address=0", "--health-probe-bind-address=0"]
    log = project.folder / "operator.log"

    def reaches(revision: int) -> bool:
        status = server.send("GET", path).get("status", {})
        for condition in status.get("conditions", []):
            has_failed = condition["type"] in ("ReleaseFailed", "Irreconcilable") and condition["status"] == "True"
            if has_failed and NEW_KIND not in condition["message"]:
                raise Failure(condition["message"])
        return bool(status.get("deployedRelease", {}).get("revision") == revision)

    with log.open("w") as output, subprocess.Popen(command, cwd=project.folder, env=environment, stderr=output) as operator:
        try:
            server.create(sample)
            wait("the install", lambda: reaches(1))
            server.send("PATCH", path, {"spec": change})
            wait("the upgrade", lambda: reaches(2))
            server.delete(sample)
            wait("the uninstall", lambda: not server.send("GET", path))
        finally:
            operator.terminate()
    for line in log.read_text().splitlines():
        if "forbidden" in line.lower() and NEW_KIND not in line:
            raise Failure(line)
