"""A generated project, and the API server that judges it."""

import json
import re
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]

NAMESPACE = "default"
GROUP = "probe.example.com"


class Failure(Exception):
    """A check has failed."""


class Loader(yaml.CSafeLoader):
    """Leaves dates, `=` and scalars with unknown tags as text, and takes `1e-05` for a number, as Kubernetes does."""


for tag in ("timestamp", "value"):
    Loader.add_constructor(f"tag:yaml.org,2002:{tag}", Loader.construct_yaml_str)
Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9]+[eE][-+]?[0-9]+$"), list("+-0123456789"))
Loader.add_multi_constructor("", lambda loader, _, node: loader.construct_scalar(node))


def documents(text: str) -> list[Json]:
    return [document for document in yaml.load_all(text, Loader) if isinstance(document, dict)]


def run(*command: str, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        lines = (done.stdout + done.stderr).splitlines()
        raise Failure(" ".join(line for line in lines if not line.lower().startswith("warning"))[:600])
    return done.stdout


def wait(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise Failure(f"timed out waiting for {what}")
        time.sleep(0.2)


def group_of(item: Json) -> str:
    return str(item.get("apiVersion", "")).rpartition("/")[0]


class Project:
    def __init__(self, product: Path, folder: Path, chart: Path, kind: str) -> None:
        self.product, self.folder, self.chart, self.kind = product, folder, chart, kind
        self.manifests: list[Json] = []
        self.csv: Json = {}
        self.crd: Json = {}

    def command(self, *args: str) -> str:
        return run(str(self.product), *args, folder=self.folder)

    def generate(self) -> None:
        self.command("init", "--domain=example.com", "--project-name=probe-operator")
        self.command("create", "api", "--group=probe", "--version=v1", f"--kind={self.kind}", f"--helm-chart={self.chart}")
        self.command("generate", "bundle", "--version=1.0.0", "--image=example.com/probe-operator:v1.0.0")
        self.manifests = [documents(path.read_text())[0] for path in (self.folder / "bundle/manifests").iterdir()]
        self.csv = next(item for item in self.manifests if item["kind"] == "ClusterServiceVersion")
        self.crd = next(item for item in self.manifests if item.get("spec", {}).get("group") == GROUP)

    def rules(self, section: str) -> list[Json]:
        return [rule for entry in self.csv["spec"]["install"]["spec"].get(section, []) for rule in entry["rules"]]

    def resource(self, spec: Json) -> Json:
        return {"apiVersion": f"{GROUP}/v1", "kind": self.kind, "metadata": {"name": "probe"}, "spec": spec}

    def as_helm_reads(self, values: Path) -> Json:
        """Python's YAML differs from Helm's, so Helm itself turns the file into JSON."""
        echo = self.folder / "echo"
        (echo / "templates").mkdir(parents=True, exist_ok=True)
        (echo / "Chart.yaml").write_text("{apiVersion: v2, name: echo, version: 1.0.0}")
        (echo / "templates/values.yaml").write_text("values: {{ toJson .Values | quote }}")
        read: Json = json.loads(documents(run("helm", "template", str(echo), "--values", str(values)))[0]["values"])
        return read


class Server:
    """The sandbox's administrator."""

    def __init__(self, access: Json) -> None:
        self.access = access
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=access["certificateAuthority"]))
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
        # The plural of each group and kind, and whether it is namespaced.
        self.kinds: dict[tuple[str, str], tuple[str, bool]] = {}
        for path in self.send("GET", "/")["paths"]:
            if path == "/api/v1" or (path.startswith("/apis/") and path.count("/") == 3):
                group = "" if path == "/api/v1" else path.split("/")[2]
                for served in (each for each in self.send("GET", path)["resources"] if "/" not in each["name"]):
                    self.kinds[group, served["kind"]] = served["name"], served["namespaced"]

    def send(self, method: str, path: str, body: Json | None = None) -> Json:
        """The answer, which is empty where there is nothing to get."""
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.access['token']}", "Content-Type": media, "Accept": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with self.opener.open(urllib.request.Request(self.access["server"] + path, data, headers, method=method)) as answer:
                return dict(json.load(answer))
        except urllib.error.HTTPError as error:
            if error.code == 404 and method == "GET":
                return {}
            raise Failure(f"{method} {path}: {error.read()[:600].decode(errors='replace')}") from error

    def serves(self, group: str, kind: str) -> bool:
        return (group, kind) in self.kinds

    def collection(self, item: Json) -> str:
        plural, namespaced = self.kinds[group_of(item), item["kind"]]
        root = "apis" if group_of(item) else "api"
        return f"/{root}/{item['apiVersion']}/{f'namespaces/{NAMESPACE}/' if namespaced else ''}{plural}"

    def path(self, item: Json) -> str:
        return f"{self.collection(item)}/{item['metadata']['name']}"

    def create(self, item: Json, dry_run: bool = False) -> Json:
        return self.send("POST", f"{self.collection(item)}?fieldValidation=Strict{'&dryRun=All' if dry_run else ''}", item)

    def delete(self, item: Json) -> None:
        self.send("DELETE", self.path(item))

    def define(self, crd: Json) -> None:
        """Creates a CRD unless it exists, and waits until its kind is served."""
        if not self.send("GET", self.path(crd)):
            self.send("POST", self.collection(crd), crd)
        spec = crd["spec"]
        self.kinds[spec["group"], spec["names"]["kind"]] = spec["names"]["plural"], spec["scope"] == "Namespaced"
        version = next(version["name"] for version in spec["versions"] if version["served"])
        wait("the CRD", lambda: self.send("GET", f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"))
