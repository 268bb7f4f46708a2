"""RTSPS and RTMPS, against a real server that has a certificate of its own."""

import json
import time

import pytest

from longtake.app import Unavailable
from tests.cluster.services import MediaMtx
from tests.support.processes import eventually, free_port
from tests.support.servers.camera import Camera
from tests.support.servers.tls import make_certificate

pytestmark = [pytest.mark.cluster, pytest.mark.alone, pytest.mark.xdist_group("protocols")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    server, own = MediaMtx(folder), make_certificate(folder, "192.0.2.1")
    settings = json.loads((folder / "settings.yml").read_text())
    server.pin, server.hosts = own.pin, {e: f"127.0.0.1:{free_port()}" for e in ("rtsps", "rtmps")}
    for protocol in ("rtsp", "rtmp"):
        settings |= {
            f"{protocol}Encryption": "optional",
            f"{protocol}sAddress": server.hosts[f"{protocol}s"],
            f"{protocol}ServerKey": str(own.key),
            f"{protocol}ServerCert": str(own.file),
        }
    settings["rtspAuthMethods"] = ["digest"]
    (folder / "settings.yml").write_text(json.dumps(settings))
    with server:
        camera = Camera(time.time(), "flv", f"rtmp://{server.rtmp}/live/a")
        try:
            camera.start()
            eventually(lambda: "is publishing" in server.log.read_text())
            yield server
        finally:
            camera.kill()


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps"])
def test_a_source_is_read_only_once_its_certificate_is_pinned(library, server, scheme):
    host, (user, password) = server.hosts[scheme], server.LOGIN.split(":")
    url = {
        "rtsps": f"rtsps://{server.LOGIN}@{host}/live/a",
        "rtmps": f"rtmps://{host}/live/a?user={user}&pass={password}",
    }[scheme]
    with pytest.raises(Unavailable, match=f"not trusted.*#sha256={server.pin}"):
        library.index(url, wait=False)
    library.index(f"{url}#sha256={server.pin}", name="a", captions=False, wait=False)
    eventually(lambda: library.stream("a").seconds >= 3)
    assert library.stop("a").coverage.gaps == []
