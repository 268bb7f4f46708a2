"""A certificate that nobody has signed, and TLS in front of a server on loopback."""

import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from socketserver import BaseRequestHandler, ThreadingTCPServer
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def make_certificate(folder, host="127.0.0.1", days_left=1):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "camera")])
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=9))
        .not_valid_after(now + timedelta(days=days_left))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))]), False)
        .sign(key, hashes.SHA256())
    )
    digest, pem = made.fingerprint(hashes.SHA256()).hex(), serialization.Encoding.PEM
    files = SimpleNamespace(file=folder / f"{digest}.crt", key=folder / f"{digest}.key", pin=digest)
    files.file.write_bytes(made.public_bytes(pem))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    files.key.write_bytes(key.private_bytes(pem, *plain))
    return files


@contextmanager
def serving(handle):
    """Call `handle` with each connection, and yield the host and port."""

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                handle(self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def behind_tls(host, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.file, certificate.key)

    def carry(connection):
        with (
            context.wrap_socket(connection, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", int(host.rpartition(":")[2]))) as inner,
        ):
            while True:
                ready = select.select([outer, inner], [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                (inner if ready is outer else outer).sendall(data)

    return serving(carry)
