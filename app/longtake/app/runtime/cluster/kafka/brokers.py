"""How to reach Kafka: the names of topics and groups, TLS and SASL, and readable errors."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from longtake.app.runtime.cluster.protocol import timers
from longtake.core.config.settings import Settings
from longtake.core.errors import AccessDenied, InputError, LongtakeError, Unavailable
from longtake.core.stages import BY_NAME
from longtake.core.telemetry.metrics import dependency_up

# Each role, and the topic that it reads. A stage's role and topic both have the stage's name.
TOPIC_OF = {
    "ingest": "streams",
    **{stage: stage for stage in BY_NAME},
    "reduce": "observations",
    "watch": "streams",
}
TOPICS = (*dict.fromkeys(TOPIC_OF.values()), "dead-letters")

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
    """The connection settings that all of a process's Kafka clients share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tls = _tls(settings)
        secret = settings.kafka_password
        self.password = secret.get_secret_value() if secret else None

    def __str__(self) -> str:
        return f"Kafka at {', '.join(self.settings.kafka_brokers)}"

    def topic(self, topic: str) -> str:
        return f"{self.settings.kafka_prefix}.{topic}"

    def group(self, role: str) -> str:
        return f"{self.settings.kafka_prefix}-{role}"

    def client_options(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.settings.kafka_brokers, **self._security()}

    @asynccontextmanager
    async def requesting(self) -> AsyncIterator[None]:
        """Put a time limit on the block's Kafka requests, and raise failures as `LongtakeError`."""
        up = dependency_up.labels("kafka")
        try:
            async with asyncio.timeout(timers.REQUEST_SECONDS):
                yield
        except (errors.KafkaError, OSError) as error:
            up.set(0)
            raise self._classified(error) from None
        up.set(1)

    async def check_connection(self) -> None:
        """Try every broker, and raise the reason if none works. Kafka's clients only log it."""
        hosts = collect_hosts(self.settings.kafka_brokers)
        refusals = await asyncio.gather(*(self._try(host, port) for host, port, _ in hosts))
        if all(refusals):
            dependency_up.labels("kafka").set(0)
            raise next((error for error in refusals if isinstance(error, InputError)), refusals[0])
        dependency_up.labels("kafka").set(1)

    async def _try(self, host: str, port: int) -> Any:
        try:
            async with self.requesting():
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
