"""A real kube-apiserver on loopback. It has no controllers and no nodes, so nothing runs on it."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.cluster.deploy.manifests import BIN
from tests.support.processes import eventually, free_port


@dataclass(frozen=True)
class Kubernetes:
    folder: Path

    def kubectl(self, *arguments, objects=()):
        return subprocess.run(
            [BIN / "kubectl", "--kubeconfig", self.folder / "kubeconfig", *arguments],
            input=yaml.safe_dump_all(objects),
            env={"HOME": str(self.folder)},
            capture_output=True,
            text=True,
        )

    def dry_run(self, objects):
        """A Deployment that breaks Pod Security only warns, so warnings count as errors."""
        strict = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        return self.kubectl("apply", *strict, "--filename", "-", objects=objects)

    def create(self, objects):
        created = self.kubectl("create", "--filename", "-", objects=objects)
        assert created.returncode == 0, created.stderr

    def define(self, definitions):
        self.create(definitions)
        names = {each["metadata"]["name"] for each in definitions}
        eventually(lambda: names <= set(self.kubectl("api-resources", "-o", "name").stdout.split()))


@contextmanager
def kubernetes(folder):
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    key = folder / "accounts.key"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},tests,tests,system:masters\n")
    _write_kubeconfig(folder, port, token)
    commands = {
        "etcd": [
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={store}",
            f"--advertise-client-urls={store}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ],
        "kube-apiserver": [
            f"--etcd-servers={store}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",  # It refuses a loopback address.
            f"--secure-port={port}",
            f"--cert-dir={folder}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--service-account-issuer=https://127.0.0.1:{port}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
        ],
    }
    with ExitStack() as stack:
        checks = [stack.enter_context(server(folder, *command)) for command in commands.items()]
        cluster = Kubernetes(folder)
        eventually(
            lambda: (
                all(alive() for alive in checks)
                and cluster.kubectl("get", "--raw", "/readyz").returncode == 0
            )
        )
        yield cluster


@contextmanager
def server(folder, name, arguments):
    """Run a server, and give a check that fails with its log once it has died."""
    path = folder / f"{name}.log"
    with (
        path.open("w") as log,
        subprocess.Popen([BIN / name, *arguments], env={}, stdout=log, stderr=log) as process,
    ):

        def alive():
            assert process.poll() is None, path.read_text()[-2000:]
            return True

        try:
            yield alive
        finally:
            process.kill()


def _write_kubeconfig(folder, port, token):
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "tests", "cluster": cluster}],
        "users": [{"name": "tests", "user": {"token": token}}],
        "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests"}}],
        "current-context": "tests",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
