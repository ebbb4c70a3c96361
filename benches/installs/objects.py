"""Live objects, without what differs between any two installs."""

import json
import re
from typing import Any, Iterator

from cluster import Client, Failure, Json

# Set by the server, or marks that the operator adds to Helm's.
UNSTATED = re.compile(
    r"/status(/|$)|/metadata/(uid|resourceVersion|creationTimestamp|generation|managedFields|ownerReferences)"
    r"|/metadata/labels/helm.sdk.operatorframework.io/chart$|/metadata/annotations/operator-sdk/primary-resource"
    r"|/spec/(clusterIPs?|healthCheckNodePort|ports/\d+/nodePort)|.*controller-uid$"
)


def fetch(client: Client, path: str) -> Json | None:
    try:
        found: Json = json.loads(client.send("GET", path, ""))
        return found
    except Failure as failure:
        if ": 404 " in str(failure):
            return None
        raise


def created(events: list[Json]) -> set[str]:
    """The path of each object that these requests created, or found there already."""
    paths = set()
    for event in events:
        name, collection = event.get("objectRef", {}).get("name"), event["requestURI"].partition("?")[0]
        if event["verb"] == "create" and event["responseStatus"]["code"] in (201, 409) and name:
            if not collection.endswith("/events") and "dryRun=" not in event["requestURI"]:
                paths.add(f"{collection}/{name}")
    return paths


def annotation(live: Json, name: str) -> str:
    return str((live["metadata"].get("annotations") or {}).get(name, ""))


def leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else None
    if members is None:
        yield path, value
    for key, member in members or ():
        yield from leaves(f"{path}/{key}", member)


def snapshot(client: Client, paths: set[str]) -> Json:
    """Every stated field of the objects, by object and JSON pointer. Hooks and release records are left out."""
    fields: Json = {}
    for path in paths:
        live = None if "/secrets/sh.helm.release." in path else fetch(client, path)
        if live and not annotation(live, "helm.sh/hook"):
            fields.update((f"{path} {at}", value) for at, value in leaves("", live) if not UNSTATED.match(at))
    return fields


def differing(one: Json, other: Json) -> set[str]:
    return {field for field in one.keys() | other.keys() if one.get(field) != other.get(field)}
