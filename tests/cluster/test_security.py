"""Every client of Kafka gets through SASL and TLS, and a wrong setting is named."""

import asyncio

import pytest

from longtake.app.runtime.cluster.kafka.brokers import Brokers
from longtake.core.config.settings import Settings
from longtake.core.errors import LongtakeError
from tests.cluster.services import KAFKA_PASSWORD, KAFKA_USER
from tests.support.processes import eventually

pytestmark = pytest.mark.cluster


def with_login(kafka, **changes):
    login = {"user": KAFKA_USER, "password": KAFKA_PASSWORD}
    return {"brokers": kafka.sasl, "ca_file": kafka.certificate, **login, **changes}


def with_certificate(kafka, **changes):
    identity = {"cert_file": kafka.certificate, "key_file": kafka.key}
    return {"brokers": kafka.mutual, "ca_file": kafka.certificate, **identity, **changes}


def as_variables(options):
    return {f"LONGTAKE_KAFKA_{name.upper()}": value for name, value in options.items()}


def greet(options):
    settings = Settings(
        archive_url="s3://unused",
        qdrant_url="http://127.0.0.1:1",
        **{f"kafka_{name}": value for name, value in options.items()},
    )
    asyncio.run(Brokers(settings).check_connection())


def test_each_kind_of_client_works_with_each_kind_of_login(cluster, kafka, programme):
    """Ingest's consumer is aiokafka's, and the others' are Faust's."""
    logins = {
        "api": with_login(kafka),
        "ingest": with_certificate(kafka),
        "scan": with_login(kafka, mechanism="plain"),
        "hear": with_login(kafka),
        "read": with_certificate(kafka),
        "caption": with_certificate(kafka),
        "reduce": with_login(kafka),
    }
    for pod in [cluster.add(role, **as_variables(login)) for role, login in logins.items()]:
        pod.wait_ready()
    with cluster.library() as library:
        assert library.index(programme).coverage.captioned == [(0, 20)]
        assert all(check.ok for check in library.doctor().checks)
    assert not any(KAFKA_PASSWORD in pod.log.read_text() for pod in cluster.pods)


@pytest.mark.parametrize(
    ("options", "changes", "remedy"),
    [
        (with_login, {"password": "wrong-secret"}, "refused the login"),
        (with_login, {"password": "wrong-secret", "mechanism": "PLAIN"}, "refused the login"),
        (with_login, {"mechanism": "SCRAM-SHA-256"}, "refused the login"),
        (with_login, {"ca_file": None, "tls": True}, "LONGTAKE_KAFKA_CA_FILE"),
        (with_login, {"ca_file": None}, "needs TLS or a login"),
        (with_login, {"user": None, "password": None}, "needs TLS or a login"),
        (with_login, {"ca_file": "absent.pem"}, "cannot load Kafka's TLS files"),
        (with_certificate, {"cert_file": None, "key_file": None}, "needs TLS or a login"),
    ],
)
def test_a_wrong_setting_is_named(kafka, options, changes, remedy):
    greet(options(kafka))
    with pytest.raises(LongtakeError, match=remedy) as refusal:
        greet(options(kafka, **changes))
    assert "secret" not in str(refusal.value)


def test_a_worker_with_a_wrong_password_says_so_and_is_not_ready(cluster, kafka):
    pod = cluster.add("reduce", **as_variables(with_login(kafka, password="wrong-secret")))
    (waiting,) = eventually(lambda: pod.events("stage_waiting"))
    assert "refused the login" in waiting["cause"]
    assert (pod.answers("/healthz"), pod.answers("/readyz")) == (True, False)
    assert pod.terminate() == 0
    assert "wrong-secret" not in pod.log.read_text()
