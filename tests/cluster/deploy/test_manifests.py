"""The Kustomize overlays, on a real kube-apiserver."""

import os
import re
from copy import deepcopy
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from longtake.app.runtime.cluster.kafka.brokers import TOPIC_OF, Brokers
from longtake.app.runtime.cluster.protocol.timers import SWEEP_SECONDS
from longtake.core.config.loading import load_settings
from longtake.core.config.settings import Settings
from longtake.core.stages import BY_NAME
from tests.cluster.deploy.kubernetes import kubernetes
from tests.cluster.deploy.manifests import (
    EXIT_SECONDS,
    OVERLAYS,
    PEOPLE_ROLES,
    ROLES,
    named,
    render,
    roles,
)
from tests.support.processes import ROOT

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("manifests")]

# Their fields are not checked here: that takes each operator's own definitions.
OPERATORS_KINDS = {
    "kafka.strimzi.io/v1": ("Kafka", "KafkaNodePool", "KafkaUser"),
    "keda.sh/v1alpha1": ("ScaledObject", "TriggerAuthentication"),
    "monitoring.coreos.com/v1": ("PodMonitor", "PrometheusRule"),
}
SCALED_ON_LAG = ("scan", "hear", "read", *PEOPLE_ROLES)
SEE_FRAMES = ("api", "caption", "watch")
MANUAL = ROOT / "docs/guides/operations.md"
NAME, COMPONENT = "app.kubernetes.io/name", "app.kubernetes.io/component"

every_overlay = pytest.mark.parametrize("overlay", OVERLAYS)


def definition(api_version, kind):
    group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": anything}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with kubernetes(tmp_path_factory.mktemp("kubernetes")) as started:
        started.define([definition(v, k) for v, kinds in OPERATORS_KINDS.items() for k in kinds])
        # A dry run makes no namespace, and Pod Security reads its labels from the real one.
        namespace = named(render("trial"), "Namespace").values()
        assert started.kubectl("apply", "--filename", "-", objects=namespace).returncode == 0
        yield started


def templates(objects):
    kinds = ("Deployment", "StatefulSet", "Job")
    return {o["metadata"]["name"]: o["spec"]["template"] for o in objects if o["kind"] in kinds}


def nested(value):
    """Every mapping inside a document."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from nested(each)


@every_overlay
def test_the_server_accepts_every_object(cluster, overlay):
    objects = render(overlay)
    result = cluster.dry_run(objects)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("(server dry run)") == len(objects)


@pytest.mark.parametrize(
    ("field", "complaint"),
    [("allowPrivilegeEscalation", "violate PodSecurity"), ("readOnlyRoot", "unknown field")],
)
def test_the_server_refuses_a_bad_deployment(cluster, field, complaint):
    scan = named(render("trial"), "Deployment")["longtake-scan"]
    scan["spec"]["template"]["spec"]["containers"][0]["securityContext"][field] = True
    result = cluster.dry_run([scan])
    assert result.returncode != 0
    assert complaint in result.stderr


def test_the_pods_that_strimzi_makes_would_pass_pod_security(cluster):
    objects = render("production")
    operator = named(objects, "Kafka")["longtake"]["spec"]["entityOperator"]["template"]
    pools = [pool["spec"]["template"] for pool in named(objects, "KafkaNodePool").values()]
    parts = [(each["pod"], each["kafkaContainer"]) for each in pools]
    for pod, container in [*parts, (operator["pod"], operator["userOperatorContainer"])]:
        deployment = deepcopy(named(objects, "Deployment")["longtake-reduce"])
        containers = [{"name": "kafka", "image": "kafka"} | container]
        deployment["spec"]["template"]["spec"] = pod | {"containers": containers}
        result = cluster.dry_run([deployment])
        assert (result.returncode, result.stderr) == (0, "")


def test_the_manuals_own_overlay_works(cluster, tmp_path):
    example = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    production = os.path.relpath(ROOT / "k8s/overlays/production", tmp_path)
    (tmp_path / "kustomization.yaml").write_text(example.replace("../production", production))
    objects = render(tmp_path)
    assert cluster.dry_run(objects).returncode == 0
    for role, launch in roles(tmp_path).items():
        assert launch.environment["LONGTAKE_ARCHIVE_URL"] in example
        (container,) = templates(objects)[f"longtake-{role}"]["spec"]["containers"]
        assert container["image"].startswith("registry.example.com/")


@every_overlay
def test_every_pod_is_confined(overlay):
    for name, template in templates(render(overlay)).items():
        pod = template["spec"]
        assert pod["automountServiceAccountToken"] is pod["enableServiceLinks"] is False, name
        for container in pod["containers"]:
            assert container["securityContext"].get("readOnlyRootFilesystem") or name == "kafka"
            assert {"cpu", "memory"} <= set(container["resources"]["requests"]), name
            assert "memory" in container["resources"]["limits"], name
            assert re.search(r":(?!latest$)[^/]+$", container["image"]), name


@every_overlay
def test_each_role_has_valid_settings_and_the_same_models(overlay, monkeypatch):
    known = {f"LONGTAKE_{name.upper()}" for name in Settings.model_fields}
    choices = []
    for role, launch in roles(overlay).items():
        given = {k: v for k, v in launch.environment.items() if k.startswith("LONGTAKE_")}
        assert set(given) <= known
        with monkeypatch.context() as patch:
            for name, value in given.items():
                patch.setenv(name, value)
            settings = load_settings()
        assert settings.kafka_brokers
        assert bool(settings.token) == bool(settings.read_token) == (role == "api")
        choices.append(settings.model_choices())
    assert choices == [choices[0]] * len(ROLES)


@every_overlay
def test_each_role_can_write_where_its_settings_point(overlay):
    pods = templates(render(overlay))
    for role, launch in roles(overlay).items():
        (container,) = pods[f"longtake-{role}"]["spec"]["containers"]
        writable = {m["mountPath"] for m in container["volumeMounts"] if not m.get("readOnly")}
        needed = ["HOME", "LONGTAKE_HOME", *([] if role in ("ingest", "reduce") else ["HF_HOME"])]
        assert {launch.environment[name] for name in needed} <= writable, role


@every_overlay
def test_each_role_has_one_disruption_budget(overlay):
    objects = render(overlay)
    budgets = [each["spec"] for each in named(objects, "PodDisruptionBudget").values()]
    for role in ROLES:
        labels = templates(objects)[f"longtake-{role}"]["metadata"]["labels"]
        assert [
            each["maxUnavailable"] for each in budgets if selects(each["selector"], labels)
        ] == [1]


@every_overlay
def test_ingest_starts_a_successor_before_it_stops_a_pod(overlay):
    ingest = named(render(overlay), "Deployment")["longtake-ingest"]["spec"]
    assert ingest["strategy"]["rollingUpdate"] == {"maxSurge": 1, "maxUnavailable": 0}
    assert ingest["minReadySeconds"] > SWEEP_SECONDS


@every_overlay
def test_each_role_has_time_to_leave(overlay):
    pods = templates(render(overlay))
    for role in ROLES:
        pod = pods[f"longtake-{role}"]["spec"]
        pause = sum(each["sleep"]["seconds"] for each in nested(pod) if "sleep" in each)
        assert pod["terminationGracePeriodSeconds"] > pause + EXIT_SECONDS[role]


@every_overlay
def test_every_secret_is_a_reference_that_strimzi_or_the_manual_provides(overlay):
    objects = render(overlay)
    assert not named(objects, "Secret")
    documented = re.findall(r"^\| `([\w-]+)` \|", MANUAL.read_text(), re.MULTILINE)
    provided = {("longtake-keys", key) for key in documented}
    provided |= {(user, "password") for user in named(objects, "KafkaUser")}
    provided |= {(f"{kafka}-cluster-ca-cert", "ca.crt") for kafka in named(objects, "Kafka")}
    references = [each["secretKeyRef"] for each in nested(objects) if "secretKeyRef" in each]
    references += [ref for each in nested(objects) for ref in each.get("secretTargetRef", ())]
    assert {(each["name"], each["key"]) for each in references} <= provided
    for launch in roles(overlay).values():
        for name, value in launch.environment.items():
            assert value.startswith("secret:") == bool(
                re.search("_(KEY|KEY_ID|TOKEN|PASSWORD)$", name)
            )


@pytest.mark.parametrize("overlay", ["production", "gpu"])
def test_scalers_keep_a_worker_and_stop_at_the_partitions(overlay):
    objects = render(overlay)
    partitions = int(roles(overlay)["scan"].environment["LONGTAKE_KAFKA_PARTITIONS"])
    scalers = named(objects, "ScaledObject")
    for scaler in (each["spec"] for each in scalers.values()):
        is_opt_in = scaler["scaleTargetRef"]["name"].removeprefix("longtake-") in PEOPLE_ROLES
        assert scaler["minReplicaCount"] == (0 if is_opt_in else 1)
        assert 1 < scaler["maxReplicaCount"] <= partitions
        target = named(objects, "Deployment")[scaler["scaleTargetRef"]["name"]]
        assert "replicas" not in target["spec"]
    assert set(scalers) == {f"longtake-{stage}" for stage in BY_NAME}
    assert all(name == each["spec"]["scaleTargetRef"]["name"] for name, each in scalers.items())


def test_the_trial_runs_no_worker_for_people():
    deployments = named(render("trial"), "Deployment")
    assert [deployments[f"longtake-{role}"]["spec"]["replicas"] for role in PEOPLE_ROLES] == [0, 0]


def lag_triggers(objects):
    scalers = named(objects, "ScaledObject")
    return {role: scalers[f"longtake-{role}"]["spec"]["triggers"] for role in SCALED_ON_LAG}


def test_each_lag_scaler_names_its_topic_and_group_and_may_describe_them():
    objects = render("production")
    assert "LONGTAKE_KAFKA_PREFIX" not in roles("production")["scan"].environment
    brokers, needed = Brokers(Settings()), []
    for role, (lag,) in lag_triggers(objects).items():
        needed += (names := [brokers.topic(role), brokers.group(role)])
        assert [lag["metadata"]["topic"], lag["metadata"]["consumerGroup"]] == names
        assert lag["metadata"]["offsetResetPolicy"] == "earliest"
    rules = named(objects, "KafkaUser")["longtake-scaler"]["spec"]["authorization"]["acls"]
    assert [rule["resource"]["name"] for rule in rules] == needed


def test_the_manifests_have_every_role():
    assert set(ROLES) == {"api", *TOPIC_OF}


@dataclass(frozen=True)
class Pod:
    labels: dict
    namespace: str = "longtake"
    namespace_labels: tuple = ()


OUTSIDE = Pod({}, namespace="")
STRANGER = Pod({NAME: "stranger"})
BROKER = Pod({NAME: "kafka", "strimzi.io/cluster": "longtake", "strimzi.io/name": "longtake-kafka"})


def selects(selector, labels):
    wanted = {key: [value] for key, value in selector.get("matchLabels", {}).items()}
    for expression in selector.get("matchExpressions", ()):
        assert expression["operator"] == "In"
        wanted[expression["key"]] = expression["values"]
    return all(labels.get(key) in values for key, values in wanted.items())


def is_peer(peer, pod):
    if "ipBlock" in peer:
        assert peer["ipBlock"]["cidr"] == "0.0.0.0/0"
        return pod is OUTSIDE
    assert set(peer) <= {"podSelector", "namespaceSelector"}
    labels = {"kubernetes.io/metadata.name": pod.namespace} | dict(pod.namespace_labels)
    own = {"matchLabels": {"kubernetes.io/metadata.name": "longtake"}}
    return (
        pod is not OUTSIDE
        and selects(peer.get("namespaceSelector", own), labels)
        and selects(peer.get("podSelector", {}), pod.labels)
    )


class Network:
    """What an overlay's policies allow, by the rules of the NetworkPolicy API."""

    def __init__(self, overlay):
        self.objects = render(overlay)
        self.pods = {n: Pod(t["metadata"]["labels"]) for n, t in templates(self.objects).items()}
        self.policies = [each["spec"] for each in named(self.objects, "NetworkPolicy").values()]
        for kafka in named(self.objects, "Kafka").values():  # Strimzi writes this one.
            rules = [
                {"from": each["networkPolicyPeers"], "ports": [{"port": each["port"]}]}
                for each in kafka["spec"]["kafka"]["listeners"]
            ]
            selector = {"matchLabels": BROKER.labels}
            self.policies += [
                {"podSelector": selector, "policyTypes": ["Ingress"], "ingress": rules}
            ]

    def allows(self, source, target, port, protocol="TCP"):
        leaves = self._passes(source, "egress", "to", target, (port, protocol))
        return leaves and self._passes(target, "ingress", "from", source, (port, protocol))

    def resolve(self, address):
        """The pod and port that an address leads to."""
        parts = urlsplit(address if "//" in address else f"//{address}")
        name = parts.hostname.removesuffix(".longtake.svc")
        if name.removesuffix("-kafka-bootstrap") in named(self.objects, "Kafka"):
            return BROKER, parts.port
        service = named(self.objects, "Service")[name]["spec"]
        (pod,) = [p for p in self.pods.values() if service["selector"].items() <= p.labels.items()]
        assert parts.port in [each["port"] for each in service["ports"]]
        return pod, parts.port

    def _passes(self, pod, direction, side, other, port):
        policies = [
            each
            for each in self.policies
            if pod.namespace == "longtake"
            and direction.title() in each["policyTypes"]
            and selects(each["podSelector"], pod.labels)
        ]
        return not policies or any(
            (side not in rule or any(is_peer(peer, other) for peer in rule[side]))
            and (
                "ports" not in rule
                or port in [(each["port"], each.get("protocol", "TCP")) for each in rule["ports"]]
            )
            for policy in policies
            for rule in policy.get(direction, ())
        )


@every_overlay
def test_each_role_reaches_what_its_settings_name_and_a_stranger_does_not(overlay):
    network = Network(overlay)
    for role, launch in roles(overlay).items():
        pod, given = network.pods[f"longtake-{role}"], launch.environment
        names = ["LONGTAKE_KAFKA_BROKERS", "LONGTAKE_QDRANT_URL", "AWS_ENDPOINT_URL"]
        for address in filter(None, map(given.get, names)):
            assert network.allows(pod, *network.resolve(address)), (role, address)
            assert not network.allows(STRANGER, *network.resolve(address))
        if endpoint := given.get("LONGTAKE_VLM_URL"):
            assert network.allows(pod, *network.resolve(endpoint)) == (role in SEE_FRAMES)
        goes_out = role != "reduce" or "AWS_ENDPOINT_URL" not in given
        assert network.allows(pod, OUTSIDE, 443) == goes_out, role
        assert network.allows(pod, OUTSIDE, 80) == (role in ("api", "ingest", "watch"))
        for port in (554, 1935):
            assert network.allows(pod, OUTSIDE, port) == (role in ("api", "ingest"))
        assert not network.allows(pod, OUTSIDE, 22)
        assert network.allows(pod, Pod({}, "kube-system"), 53, "UDP")


@every_overlay
def test_only_labelled_namespaces_reach_the_api(overlay):
    network = Network(overlay)
    api = network.resolve("longtake-api:8750")
    client = Pod({}, "newsroom", (("longtake-client", "true"),))
    assert network.allows(client, *api)
    assert not network.allows(Pod({}, "newsroom"), *api)
    assert not network.allows(client, network.pods["longtake-scan"], 8751)


def test_the_trials_job_reaches_the_store_that_needs_its_bucket():
    network = Network("trial")
    (container,) = templates(network.objects)["bucket"]["spec"]["containers"]
    (script,) = container["args"]
    assert network.allows(
        network.pods["bucket"], *network.resolve(re.search(r"http\S+", script)[0])
    )
    archive = roles("trial")["api"].environment["LONGTAKE_ARCHIVE_URL"]
    assert script.split()[-1] == f"store/{urlsplit(archive).netloc}"


@pytest.mark.parametrize("overlay", ["production", "gpu"])
def test_prometheus_keda_and_kafka_reach_what_they_need(overlay):
    network = Network(overlay)
    monitor = named(network.objects, "PodMonitor")["longtake"]["spec"]
    (endpoint,) = monitor["podMetricsEndpoints"]
    for role in ROLES:
        pod = network.pods[f"longtake-{role}"]
        (container,) = templates(network.objects)[f"longtake-{role}"]["spec"]["containers"]
        (port,) = [p["containerPort"] for p in container["ports"] if p["name"] == endpoint["port"]]
        assert selects(monitor["selector"], pod.labels)
        assert (pod.labels[monitor["jobLabel"]], pod.labels[COMPONENT]) == ("longtake", role)
        assert network.allows(Pod({}, "monitoring"), pod, port)
    for (lag,) in lag_triggers(network.objects).values():
        brokers = network.resolve(lag["metadata"]["bootstrapServers"])
        assert network.allows(Pod({}, "keda"), *brokers)
    assert network.allows(BROKER, OUTSIDE, 6443)


def test_vllm_can_download_its_model_and_shares_its_key_with_its_callers():
    network = Network("gpu")
    assert network.allows(network.pods["vllm"], OUTSIDE, 443)
    (container,) = templates(network.objects)["vllm"]["spec"]["containers"]
    (key,) = [each["valueFrom"] for each in container["env"] if each["name"] == "VLLM_API_KEY"]
    keys = {role: each.environment.get("LONGTAKE_VLM_KEY") for role, each in roles("gpu").items()}
    shared = "secret:{name}/{key}".format(**key["secretKeyRef"])
    assert {keys[role] for role in SEE_FRAMES} == {shared}
