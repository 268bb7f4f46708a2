"""The Dockerfile, the Compose file, and the monitoring queries on a real Prometheus."""

import json
import re
import threading
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
import yaml
from prometheus_client import Counter, Gauge, Histogram

from longtake.core.config.settings import Settings
from longtake.core.telemetry import metrics
from tests.cluster.deploy.kubernetes import server
from tests.cluster.deploy.manifests import (
    EXIT_SECONDS,
    PEOPLE_ROLES,
    ROLES,
    compose,
    compose_roles,
    compose_secrets,
    compose_services,
    named,
    render,
)
from tests.cluster.services import HTTP
from tests.support.processes import ROOT, eventually, free_port

pytestmark = pytest.mark.cluster

WORKERS = [role for role in ROLES if role != "api"]


def read(path):
    return (ROOT / path).read_text()


def test_the_image_is_built_with_the_makefiles_uv_and_the_lock():
    dockerfile = read("deploy/Dockerfile")
    version = re.search(r"UV_VERSION := (\S+)", read("Makefile"))[1]
    assert f"ARG UV_VERSION={version}\n" in dockerfile
    assert "--constraints constraints.txt" in dockerfile


def test_the_build_context_holds_what_the_wheel_needs_and_no_more():
    project = tomllib.loads(read("pyproject.toml"))
    folders = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    files = ["pyproject.toml", "constraints.txt", "LICENSE", project["project"]["readme"]]
    first, *rest = read(".dockerignore").split()
    assert first == "*"
    assert {line[1:] for line in rest if line.startswith("!")} == {*folders, *files}


def test_the_image_and_the_pods_have_one_user_who_is_not_root():
    user, group = map(int, re.search(r"\nUSER (\d+):(\d+)\n", read("deploy/Dockerfile")).groups())
    pod = named(render("trial"), "Deployment")["longtake-api"]["spec"]["template"]["spec"]
    assert 0 not in (user, group)
    assert (pod["securityContext"]["runAsUser"], pod["securityContext"]["fsGroup"]) == (user, group)


def test_compose_publishes_only_the_api_and_only_on_loopback():
    services = compose_services()
    ports = [(name, port["host_ip"]) for name, s in services.items() for port in s.get("ports", ())]
    assert ports == [("api", "127.0.0.1")]


@pytest.mark.parametrize("missing", ["LONGTAKE_TOKEN", "QDRANT_KEY", "S3_SECRET_KEY"])
def test_compose_has_no_default_for_a_secret(missing):
    result = compose(**compose_secrets() | {missing: ""})
    assert result.returncode != 0
    assert f"required variable {missing}" in result.stderr


def test_compose_gives_each_role_the_servers_own_keys():
    services = compose_services()
    qdrant, minio = (services[name]["environment"] for name in ("qdrant", "minio"))
    known = {f"LONGTAKE_{name.upper()}" for name in Settings.model_fields}
    for role, launch in compose_roles().items():
        given = launch.environment
        assert {name for name in given if name.startswith("LONGTAKE_")} <= known
        assert given["LONGTAKE_QDRANT_KEY"] == qdrant["QDRANT__SERVICE__API_KEY"]
        assert given["AWS_ACCESS_KEY_ID"] == minio["MINIO_ROOT_USER"]
        assert given["AWS_SECRET_ACCESS_KEY"] == minio["MINIO_ROOT_PASSWORD"]
        assert ("LONGTAKE_TOKEN" in given) == (role == "api")
        assert [port for _, port in launch.probes] == [int(launch.arguments[-1])]


def test_compose_passes_on_each_setting_of_endpoints_and_a_secret_only_to_its_users():
    starts = ("vlm_", "llm_", "endpoint_", "keep_", "ask_max_", "frames_per_call")
    starts += ("people", "face_", "voice_")
    names = [f"LONGTAKE_{n.upper()}" for n in Settings.model_fields if n.startswith(starts)]
    resolved = compose(**compose_secrets(), **dict.fromkeys(names, "given"))
    services = json.loads(resolved.stdout)["services"]
    users = {
        name: {role for role in ROLES if services[role]["environment"].get(name) == "given"}
        for name in names
    }
    assert all("api" in roles for roles in users.values()), users
    assert users["LONGTAKE_LLM_URL"] == users["LONGTAKE_KEEP_ALL"] == set(ROLES)
    assert users["LONGTAKE_ENDPOINT_CONCURRENCY"] >= {"caption", "reduce"}
    for secret in ("KEY", "HEADERS"):
        assert users[f"LONGTAKE_VLM_{secret}"] == {"api", "caption", "watch"}
        assert users[f"LONGTAKE_LLM_{secret}"] == {"api"}


def test_compose_starts_the_workers_for_people_only_with_their_profile():
    plain = json.loads(compose("none", **compose_secrets()).stdout)["services"]
    assert compose_services().keys() - plain.keys() == set(PEOPLE_ROLES)


def test_compose_gives_each_role_time_to_leave():
    services = yaml.safe_load(read("deploy/compose.yaml"))["services"]
    for role in ROLES:
        assert int(services[role]["stop_grace_period"].removesuffix("s")) > EXIT_SECONDS[role]


def test_compose_and_the_trial_run_the_same_kafka():
    kafka = compose_services()["kafka"]
    pod = named(render("trial"), "StatefulSet")["kafka"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["image"] == kafka["image"]
    assert {each["name"]: each["value"] for each in container["env"]} == kafka["environment"]
    assert f">{kafka['image'].split(':')[1]}<" in read("tests/cluster/servers/pom.xml")


def rule_file():
    """The rules for a plain Prometheus, cut out as the manual says."""
    return read("k8s/monitoring/alerts.yaml").partition("\nspec:\n")[2]


def alert_names():
    return {rule["alert"] for g in yaml.safe_load(rule_file())["groups"] for rule in g["rules"]}


def panel_queries():
    panels = json.loads(read("k8s/monitoring/dashboard.json"))["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    return [each.replace("$__rate_interval", "5m").replace("$stream", ".*") for each in queries]


def scaler_query():
    (trigger,) = named(render("production"), "ScaledObject")["longtake-caption"]["spec"]["triggers"]
    return trigger["metadata"]["query"]


def metrics_in(text):
    found = re.findall(r"\blongtake_\w+", text)
    return {re.sub("_(bucket|sum|count)$", "", name) for name in found}


def test_the_manual_gives_each_metric_its_labels():
    rows = re.findall(
        r"^\| (`longtake_.*?) \|(.*?)\|", read("docs/guides/operations.md"), re.MULTILINE
    )
    documented = {
        name.removesuffix("_total"): set(re.findall(r"\w+", labels))
        for names, labels in rows
        for name in re.findall(r"\w+", names)
    }
    assert documented == label_names()


def metric_names():
    return set(metrics.STREAM_GAUGES) | {
        family.name + ("_total" if family.type == "counter" else "")
        for metric in vars(metrics).values()
        if isinstance(metric, Counter | Gauge | Histogram)
        for family in metric.describe()
    }


def test_every_query_names_metrics_that_exist():
    assert metrics_in(read("k8s/monitoring/dashboard.json")) == metric_names()
    assert metrics_in(rule_file() + scaler_query()) <= metric_names()


def test_the_manual_has_every_metric_and_a_section_for_each_alert():
    manual = read("docs/guides/operations.md")
    assert metrics_in(manual.partition("\n## Metrics\n")[2]) == metric_names()
    assert set(re.findall(r"^### (Longtake\w+)$", manual, re.MULTILINE)) == alert_names()


def label_names():
    streams = {name: set(labels) for name, (_, labels) in metrics.STREAM_GAUGES.items()}
    return streams | {
        metric.describe()[0].name: set(metric._labelnames)
        for metric in vars(metrics).values()
        if hasattr(metric, "_labelnames")
    }


def sample(name, value, **labels):
    """One line of a scrape, which must have the labels that longtake gives that metric."""
    name = f"longtake_{name}"
    assert set(labels) - {"le"} == label_names()[re.sub("_(bucket|count|total)$", "", name)]
    return name + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + f"}} {value}"


def histogram(name, count, **labels):
    yield sample(f"{name}_count", count, **labels)
    yield from (sample(f"{name}_bucket", count, le=edge, **labels) for edge in ("1", "+Inf"))


def api_metrics(tick, ill):
    for stream, state in (("news", "indexing"), ("sport", "waiting" if ill else "indexing")):
        yield sample("stream_state", 1, stream=stream, state=state)
        yield sample("backlog_seconds", 100, stream=stream, stage="caption")
        yield sample("kept_bytes", 1000, stream=stream, kind="video")
        yield sample("lost_seconds", 15 + tick * ill, stream=stream, reason="gap")
    yield sample("unwatched_seconds", 90 if ill else 4, stream="news", lane="fast")
    yield sample("unwatched_seconds", 90, stream="news", lane="question")
    yield sample("backlog_seconds", 24, stream="news", stage="hear")  # Its source is away.
    yield sample("backlog_seconds", 100 * ill, stream="sport", stage="read")
    for stage in ("ingest", "scan", "hear", "read", "caption"):
        yield sample("seconds_behind", 900 if ill else 5, stream="news", live="true", stage=stage)
        yield sample("seconds_behind", 9000, stream="film", live="false", stage=stage)
    yield from histogram("request_seconds", tick, route="search", status="200")
    yield from histogram("request_seconds", 1 + tick * ill, route="search", status="503")
    yield sample("questions_total", tick, strategy="auto", outcome="answered")
    yield sample("question_replies_total", tick, source="cache")
    yield sample("dependency_up", 0, dependency="kafka")  # Its last call was in a past outage.


def worker_metrics(tick, ill):
    for role in WORKERS:
        if not (ill and role in ("hear", "read", "reduce", "watch")):
            yield sample("worker_ready", int(not (ill and role == "scan")), role=role)
        yield from histogram("job_seconds", 1 if ill or role == "hear" else tick, stage=role)
        yield sample("failures_total", 2 + tick * ill, stage=role)
        yield sample("dead_letters_total", 2 + tick * ill, stage=role)
        yield sample("stage_waiting", int(ill), stage=role)
    yield sample("dependency_up", int(not ill), dependency="archive")
    yield from histogram("model_seconds", tick, model="able")
    yield sample("model_tokens_total", tick, model="able", direction="input")
    yield sample("expired_bytes_total", tick, kind="video")
    yield sample("alerts_total", tick, kind="phrase")
    yield sample("webhooks_total", tick, outcome="retried" if ill else "delivered")
    yield sample("webhooks_waiting", int(ill))
    yield sample("spool_bytes", 60 if ill else 1)
    yield sample("spool_limit_bytes", 100)


@contextmanager
def exporter(lines, ill):
    class Handler(BaseHTTPRequestHandler):
        tick = 0

        def do_GET(self):
            Handler.tick += 1
            self.send_response(200)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write("".join(f"{line}\n" for line in lines(self.tick, ill)).encode())

        def log_message(self, *_):
            pass

    list(lines(0, ill))  # A wrong label fails here, and not unseen in the thread.
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield f"127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


class Prometheus:
    def __init__(self, address):
        self._address = address

    def get(self, path, **parameters):
        url = f"http://{self._address}{path}"
        return HTTP.get(url, params=parameters)

    def is_ready(self):
        with suppress(httpx2.TransportError):
            return self.get("/-/ready").is_success

    def values(self, query):
        reply = self.get("/api/v1/query", query=query)
        assert reply.is_success, reply.text
        return [float(each["value"][1]) for each in reply.json()["data"]["result"]]

    def alerts(self):
        """The labels of each alert, pending or firing, once every rule has been evaluated anew."""
        for _ in range(2):  # The first round may have begun already.
            before = self._group()["lastEvaluation"]
            eventually(lambda before=before: self._group()["lastEvaluation"] != before)
        rules = self._group()["rules"]
        assert {rule["health"] for rule in rules} == {"ok"}
        alerts = [alert for rule in rules for alert in rule["alerts"]]
        assert not [each for each in alerts if "<" in each["annotations"]["summary"]]
        return [each["labels"] for each in alerts]

    def _group(self):
        return self.get("/api/v1/rules").json()["data"]["groups"][0]


@contextmanager
def watching(folder, *, ill=False, apis=(api_metrics, api_metrics)):
    """A Prometheus that has scraped these API replicas and one set of workers a few times."""
    with ExitStack() as stack:
        sources = [*(("api", lines) for lines in apis), ("scan", worker_metrics)]
        targets = [
            {"targets": [stack.enter_context(exporter(lines, ill))], "labels": {"component": role}}
            for role, lines in sources
        ]
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "250ms"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [{"job_name": "longtake", "static_configs": targets}],
        }
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
        (folder / "rules.yaml").write_text(rule_file())
        address = f"127.0.0.1:{free_port()}"
        flags = [
            f"--config.file={folder / 'prometheus.yaml'}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={address}",
        ]
        alive = stack.enter_context(server(folder, "prometheus", flags))
        prometheus = Prometheus(address)
        eventually(lambda: alive() and prometheus.is_ready())
        eventually(lambda: len(prometheus.values("sum_over_time(up[5m]) >= 3")) == len(targets))
        yield prometheus


def test_a_healthy_service_raises_no_alert_and_fills_every_panel(tmp_path):
    with watching(tmp_path) as prometheus:
        assert prometheus.alerts() == []
        assert [query for query in panel_queries() if not prometheus.values(query)] == []
        assert prometheus.values(scaler_query()) == [200]


def test_each_fault_raises_its_alert_once(tmp_path):
    with watching(tmp_path, ill=True) as prometheus:
        alerts = prometheus.alerts()
        assert {each["alertname"] for each in alerts} == alert_names() - {"LongtakeApiDown"}
        missing = sorted(each["role"] for each in alerts if "role" in each)
        assert missing == ["hear", "read", "reduce", "scan", "watch"]
        late = [each["stream"] for each in alerts if each["alertname"] == "LongtakeCaptionsBehind"]
        assert late == ["news"]
        stages = {(each["alertname"], each.get("stage")) for each in alerts}
        assert stages >= {("LongtakeWordsBehind", "hear"), ("LongtakeStageStalled", "read")}
        assert prometheus.values(scaler_query()) == [100]


def test_a_lost_api_raises_its_alert_and_gives_the_scaler_no_value(tmp_path):
    with watching(tmp_path, apis=[]) as prometheus:
        assert [each["alertname"] for each in prometheus.alerts()] == ["LongtakeApiDown"]
        assert prometheus.values(scaler_query()) == []


def test_an_idle_api_gives_the_scaler_zero(tmp_path):
    with watching(tmp_path, apis=[lambda *_: []]) as prometheus:
        assert prometheus.alerts() == []
        assert prometheus.values(scaler_query()) == [0]
