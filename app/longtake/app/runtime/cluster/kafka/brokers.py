"""Reaching Kafka: its names, TLS and SASL, and failures as one line that holds no secret."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from longtake.core.config.settings import Settings
from longtake.core.errors import AccessDenied, InputError, LongtakeError, Unavailable
from longtake.core.telemetry.metrics import dependency_up

TIMEOUT_SECONDS = 10

RoleName = Literal["ingest", "scan", "hear", "read", "caption", "reduce", "watch"]
Topic = Literal["streams", "scan", "hear", "read", "caption", "observations", "dead-letters"]
TOPIC_OF: dict[RoleName, Topic] = {
    "ingest": "streams",
    "scan": "scan",
    "hear": "hear",
    "read": "read",
    "caption": "caption",
    "reduce": "observations",
    "watch": "streams",
}

_BAD_LOGIN = (
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)
_FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)


class Brokers:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tls = _tls(settings)
        secret = settings.kafka_password
        self.password = secret.get_secret_value() if secret else None

    def __str__(self) -> str:
        return f"Kafka at {', '.join(self.settings.kafka_brokers)}"

    def topic(self, topic: Topic) -> str:
        return f"{self.settings.kafka_prefix}.{topic}"

    def group(self, role: RoleName) -> str:
        return f"{self.settings.kafka_prefix}-{role}"

    def client_options(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.settings.kafka_brokers, **self._security()}

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[None]:
        """Give a few requests a time limit, and classify what goes wrong."""
        up = dependency_up.labels("kafka")
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                yield
        except (errors.KafkaError, OSError) as error:
            up.set(0)
            raise self._classified(error) from None
        up.set(1)

    async def greet(self) -> None:
        """Raise the reason that no broker can be used. The clients only log it."""
        hosts = collect_hosts(self.settings.kafka_brokers)
        outcomes = await asyncio.gather(*(self._greet(host, port) for host, port, _ in hosts))
        if all(outcomes):
            dependency_up.labels("kafka").set(0)
            raise next((each for each in outcomes if isinstance(each, InputError)), outcomes[0])
        dependency_up.labels("kafka").set(1)

    async def _greet(self, host: str, port: int) -> Any:
        try:
            async with self.calling():
                connection = await create_conn(host, port, **self._security())
                try:
                    await connection.send(MetadataRequest([]))
                finally:
                    connection.close()
        except LongtakeError as error:
            return error
        return None

    def _security(self) -> dict[str, Any]:
        transport = "SSL" if self.tls else "PLAINTEXT"
        if not self.password:
            return {"security_protocol": transport, "ssl_context": self.tls}
        return {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": self.tls,
            "sasl_mechanism": self.settings.kafka_mechanism,
            "sasl_plain_username": self.settings.kafka_user,
            "sasl_plain_password": self.password,
        }

    def _classified(self, error: Exception) -> LongtakeError:
        if isinstance(error, _BAD_LOGIN):
            return AccessDenied(
                f"{self} refused the login; check LONGTAKE_KAFKA_USER, _PASSWORD and _MECHANISM"
            )
        if isinstance(error, _FORBIDDEN):
            return AccessDenied(
                f"{self} refused access; allow this user the topics and groups that begin with "
                f"{self.settings.kafka_prefix}"
            )
        if isinstance(error, ssl.SSLCertVerificationError):
            return InputError(
                f"{self} has a certificate that is not trusted ({error.verify_message}); set "
                "LONGTAKE_KAFKA_CA_FILE, and call the broker by a name that the certificate has"
            )
        reason = " ".join(str(error).split())[:200] or "no reply in time"
        return Unavailable(
            f"cannot use {self} ({reason}); start it, or check LONGTAKE_KAFKA_BROKERS, and whether "
            "it needs TLS or a login"
        )


def _tls(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            # With no password given, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
    except OSError as error:
        raise InputError(
            f"cannot load Kafka's TLS files ({error.strerror}); LONGTAKE_KAFKA_CA_FILE, _CERT_FILE "
            "and _KEY_FILE must be unencrypted PEM"
        ) from None
    return context
