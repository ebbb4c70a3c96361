"""The floor: how long the API server alone needs for an operator's writes.

One resource is installed and upgraded while the server records the operator's request bodies.
A plain client then sends those writes for every resource of the fleet, with no reads and no rendering.
"""

import json
import re
import time
from dataclasses import dataclass
from typing import Callable

from cluster import MERGE_PATCH, PLURAL, Client, Json, Sandbox, is_write
from subject import Operator, Resource, Workload, for_each, plan_fleet

METHODS = {"create": "POST", "update": "PUT", "patch": "PATCH", "delete": "DELETE"}
# Stands for the resourceVersion of the custom resource, which cannot be replaced without one.
CURRENT = "@current@"


@dataclass(frozen=True)
class Write:
    method: str
    path: str
    media: str
    body: str


def as_write(event: Json) -> Write:
    body = event.get("requestObject", {})
    if isinstance(body, dict):
        body.pop("preconditions", None)
        metadata = body.get("metadata", {})
        metadata.pop("uid", None)
        metadata.pop("resourceVersion", None)
        if event["verb"] == "update" and event["objectRef"]["resource"] == PLURAL:
            metadata["resourceVersion"] = CURRENT
    text = json.dumps(body, separators=(",", ":"))
    # The audit log leaves out the content type, but a patch shows its own.
    media = "application/json"
    if event["verb"] == "patch":
        media = "application/strategic-merge-patch+json" if '"$setElementOrder/' in text else MERGE_PATCH
        media = "application/json-patch+json" if isinstance(body, list) else media
    return Write(METHODS[event["verb"]], event["requestURI"], media, text)


def recorded_writes(operator: Operator, sample: Resource) -> list[Write]:
    events = [event for event in operator.audit.take_until_quiet(1, longest=10) if is_write(event)]
    writes = [as_write(event) for event in events if event["responseStatus"]["code"] < 300]
    # What names no release, such as a chart's CRD, is written once and not once per resource.
    return [write for write in writes if sample.name in write.path + write.body]


def replay(client: Client, writes: list[Write], sample: Resource, resource: Resource) -> None:
    def retarget(text: str) -> str:
        text = text.replace(sample.name, resource.name).replace(sample.namespace, resource.namespace)
        return text.replace(sample.uid, resource.uid)

    own_path, own = f"{resource.collection()}/{resource.name}", b""
    for write in writes:
        path, body = retarget(write.path), retarget(write.body)
        if CURRENT in body:
            version = re.findall(rb'"resourceVersion":"(\d+)"', own or client.send("GET", own_path, ""))[0]
            body = body.replace(CURRENT, version.decode())
        answer = client.send(write.method, path, body, write.media)
        own = answer if path.startswith(own_path) else own


def measure(sandbox: Sandbox, workload: Workload, count: int) -> tuple[float, float]:
    """The seconds for installing and for upgrading `count` resources, the user's own writes included."""
    sample = Resource("sample-ns0", "unit-first")
    sandbox.create_namespace(sample.namespace)

    def create(resource: Resource) -> None:
        resource.create(sandbox, workload.values)

    def change(resource: Resource) -> None:
        resource.change(sandbox, workload.upgrade)

    with Operator(sandbox, sandbox.account("recorded"), workload) as operator:
        operator.wait_started()
        operator.carry_out([sample], create, "InstallSuccessful")
        install = recorded_writes(operator, sample)
        operator.carry_out([sample], change, "UpgradeSuccessful")
        upgrade = recorded_writes(operator, sample)

    client = Client(sandbox.access, sandbox.account("floor").token)
    fleet = plan_fleet(sandbox, count)

    def timed(action: Callable[[Resource], None], writes: list[Write]) -> float:
        start = time.monotonic()
        for_each(fleet, action)
        for_each(fleet, lambda resource: replay(client, writes, sample, resource))
        return time.monotonic() - start

    return timed(create, install), timed(change, upgrade)
