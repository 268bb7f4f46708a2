"""What the Kustomize overlays and the Compose file tell each role to run."""

import json
import math
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from tempfile import TemporaryDirectory

import yaml

from tests.support.processes import ROOT

BIN = ROOT / ".servers/conda/bin"
COMPOSE_FILE = ROOT / "deploy/compose.yaml"
OVERLAYS = ("trial", "production", "gpu")
PEOPLE_ROLES = ("face", "voice")
ROLES = ("api", "ingest", "scan", "hear", "read", *PEOPLE_ROLES, "caption", "reduce", "watch")
# The longest that each role may take after SIGTERM.
EXIT_SECONDS = dict.fromkeys(ROLES, 45) | {"api": 25}


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    """What follows `longtake`."""
    environment: dict[str, str]
    """A secret value reads `secret:<name>/<key>`. Compose's are `secret:compose/<variable>`."""
    probes: list[tuple[str, int]]


def render(overlay):
    """Build an overlay, given its name or an absolute path."""
    return list(yaml.load_all(_built(ROOT / "k8s/overlays" / overlay), yaml.CSafeLoader))


@cache
def _built(folder):
    built = subprocess.run([BIN / "kustomize", "build", folder], capture_output=True, text=True)
    assert (built.returncode, built.stderr) == (0, ""), built.stderr
    return built.stdout


def named(objects, kind):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


def roles(overlay):
    objects = render(overlay)
    deployments, maps = named(objects, "Deployment"), named(objects, "ConfigMap")
    return {role: _launch(deployments[f"longtake-{role}"], maps) for role in ROLES}


def compose(profile="people", **variables):
    """Resolve the Compose file with these variables, and none of the user's own."""
    files = ["--file", COMPOSE_FILE, "--env-file", os.devnull, "--profile", profile]
    with TemporaryDirectory() as home:
        return subprocess.run(
            [BIN / "docker-compose", *files, "config", "--format", "json"],
            env={"HOME": home} | variables,
            capture_output=True,
            text=True,
        )


def compose_secrets():
    required = re.findall(r"\$\{(\w+):\?", COMPOSE_FILE.read_text())
    return {name: f"secret:compose/{name}" for name in required}


def compose_services():
    resolved = compose(**compose_secrets())
    assert (resolved.returncode, resolved.stderr) == (0, ""), resolved.stderr
    return json.loads(resolved.stdout)["services"]


def compose_roles():
    services = compose_services()
    return {role: _compose_launch(services[role]) for role in ROLES}


def _compose_launch(service):
    check = " ".join(service["healthcheck"]["test"])
    port, path = re.search(r"http://127\.0\.0\.1:(\d+)(/\w+)", check).groups()
    given = {name: value for name, value in service["environment"].items() if value}
    return Launch(service["command"], given, [(path, int(port))])


def _launch(deployment, maps):
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert "command" not in container, "the image's entry point is `longtake`"
    environment = {}
    for source in container["envFrom"]:
        environment |= maps[source["configMapRef"]["name"]]["data"]
    environment |= {each["name"]: _value(each, container) for each in container["env"]}
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    requests = [probe["httpGet"] for key, probe in container.items() if key.endswith("Probe")]
    probes = {(each["path"], ports[each["port"]]) for each in requests}
    return Launch(container["args"], environment, sorted(probes))


def _value(variable, container):
    match variable:
        case {"value": value}:
            return value
        case {"valueFrom": {"configMapKeyRef": {"name": "longtake-vocabulary", "optional": True}}}:
            return ""
        case {"valueFrom": {"secretKeyRef": {"key": "streams", "optional": True}}}:
            return "[]"
        case {"valueFrom": {"secretKeyRef": {"key": "vlm-headers" | "llm-headers"}}}:
            return "{}"
        case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
            return f"secret:{name}/{key}"
        case {"valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}}:
            cpu = str(container["resources"]["requests"]["cpu"])
            return str(math.ceil(int(cpu[:-1]) / 1000 if cpu.endswith("m") else float(cpu)))
    raise AssertionError(f"cannot resolve {variable}")
