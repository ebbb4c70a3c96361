"""Compares a bundle's rules with the objects that Helm renders. It shares no code with the generator."""

from collections.abc import Iterator
from itertools import product

from project import NAMESPACE, Json, Project, Server, group_of

RBAC = "rbac.authorization.k8s.io"
VERBS = ("create", "delete", "get", "list", "patch", "update", "watch")
# Cluster-scoped kinds that the sandbox does not serve, besides those that start with "Cluster".
CLUSTER_SCOPED = ("GatewayClass", "PodSecurityPolicy", "SecurityContextConstraints")

# A verb, group, resource or URL, and name.
Need = tuple[str, str, str, str]


def allows(rule: Json, need: Need) -> bool:
    verb, group, resource, name = need
    if not {verb, "*"} & set(rule["verbs"]):
        return False
    if group == "URL":
        urls = rule.get("nonResourceURLs", [])
        return any(url == resource or (url.endswith("*") and resource.startswith(url[:-1])) for url in urls)
    resources = {resource, "*", "*/" + resource.partition("/")[2]}
    is_named = name in rule.get("resourceNames", [name])
    return bool({group, "*"} & set(rule.get("apiGroups", [])) and resources & set(rule.get("resources", [])) and is_named)


def granted_by(role: Json) -> Iterator[Need]:
    """What the API server demands of whoever creates the role."""
    for rule in filter(None, role.get("rules") or []):
        verbs, groups = rule.get("verbs") or [], [group or "" for group in rule.get("apiGroups") or []]
        yield from product(verbs, groups, rule.get("resources") or [], rule.get("resourceNames") or [""])
        yield from product(verbs, ["URL"], rule.get("nonResourceURLs") or [], [""])
    if role.get("aggregationRule"):
        yield "escalate", RBAC, "clusterroles", ""


def likely_plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith("y") and word[-2] not in "aeiou":
        return word[:-1] + "ies"
    return word + "es" if word.endswith(("ss", "us", "x", "ch")) else word.removesuffix("s") + "s"


def uncovered(rendered: list[Json], project: Project, server: Server) -> set[str]:
    """What the operator could not do when it watches only the release's namespace."""
    objects = [item for each in rendered for item in (each["items"] or [] if "items" in each else [each])]
    objects = [item for item in objects if item.get("kind") and item.get("apiVersion")]
    kinds = dict(server.kinds)
    for spec in (crd["spec"] for crd in objects + project.manifests if crd["kind"] == "CustomResourceDefinition"):
        kinds[spec["group"], spec["names"]["kind"]] = spec["names"]["plural"], spec.get("scope") != "Cluster"
    cluster_rules = project.rules("clusterPermissions")
    local_rules = cluster_rules + project.rules("permissions")
    roles = {(item["kind"], item["metadata"]["name"]) for item in objects if item["kind"] in ("Role", "ClusterRole")}
    missing: set[str] = set()
    for item in objects:
        group, kind = group_of(item), item["kind"]
        guess = likely_plural(kind), not kind.startswith("Cluster") and kind not in CLUSTER_SCOPED
        plural, namespaced = kinds.get((group, kind), guess)
        is_local = namespaced and ((item.get("metadata") or {}).get("namespace") or NAMESPACE) == NAMESPACE
        needs: list[Need] = [(verb, group, plural, "") for verb in VERBS]
        if group == RBAC and kind.endswith("Role"):
            needs += granted_by(item)
        elif group == RBAC and (item["roleRef"]["kind"], item["roleRef"]["name"]) not in roles:
            needs.append(("bind", RBAC, item["roleRef"]["kind"].lower() + "s", item["roleRef"]["name"]))
        lacking = (need for need in needs if not any(allows(rule, need) for rule in (local_rules if is_local else cluster_rules)))
        missing |= {f"{kind} needs {' '.join(filter(None, need[1:]))}{'' if is_local else ' cluster-wide'}" for need in lacking}
    return missing
