"""Time one stream through a cluster with one caption worker, and with four.

Kafka and MinIO are real. The caption endpoint takes a second a call, and the local models are the
tests' fakes, so that the workers do not compete for this machine's cores.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.support.labels import report
from tests.cluster.harness import new_cluster
from tests.cluster.services import Kafka, Minio
from tests.support.media.programme import SHOTS, make_programme
from tests.support.processes import eventually
from tests.support.servers.endpoint import scripted_endpoint, sensibly

CALL_SECONDS = 1.0
# About a minute for one worker, since a scene takes one call.
SCENES_PER_CALL_AT_ONCE = 60
PARTITIONS = 12


def slowly(call: Any) -> Any:
    time.sleep(CALL_SECONDS)
    return sensibly(call)


def seconds_to_index(cluster: Any, video: Path, workers: int) -> float:
    cluster.start("api", "ingest", "scan", "hear", "read", "reduce", *["caption"] * workers)
    captioners = [pod for pod in cluster.pods if pod.role == "caption"]
    eventually(lambda: all(len(pod.partitions) == PARTITIONS // workers for pod in captioners))
    with cluster.library() as library:
        started = time.monotonic()
        info = library.index(video)
        seconds = time.monotonic() - started
    if info.coverage.captioned != [(0, info.seconds)]:
        raise SystemExit(f"the stream was not captioned in full: {info}")
    return seconds


def run(folder: Path, concurrency: int) -> None:
    shots = list(islice(cycle(SHOTS), SCENES_PER_CALL_AT_ONCE * concurrency))
    video = make_programme(folder / "programme.mp4", shots)
    seconds, calls = {}, {}
    with Kafka(folder / "kafka") as kafka, Minio(folder / "minio") as minio:
        for workers in (4, 1):  # The cold broker counts against the four.
            with (
                scripted_endpoint() as endpoint,
                new_cluster(folder / f"with-{workers}", kafka, minio) as cluster,
            ):
                endpoint.rule = slowly
                cluster.variables |= {
                    "LONGTAKE_VLM_URL": endpoint.url,
                    "LONGTAKE_VLM_MODEL": "slow",
                    "LONGTAKE_ENDPOINT_CONCURRENCY": concurrency,
                    "LONGTAKE_KAFKA_PARTITIONS": PARTITIONS,
                    "LONGTAKE_CLIP_SECONDS": 4,
                }
                seconds[workers] = seconds_to_index(cluster, video, workers)
                calls[workers] = len(endpoint.calls)
    report(
        f"Caption workers, each with an endpoint_concurrency of {concurrency}",
        {
            "scenes": len(shots),
            **{f"calls with {workers}": calls[workers] for workers in (1, 4)},
            **{f"seconds with {workers}": seconds[workers] for workers in (1, 4)},
            "speed-up": seconds[1] / seconds[4],
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--concurrency", type=int, nargs="+", default=[1, 4])
    for concurrency in parser.parse_args().concurrency:
        with TemporaryDirectory() as scratch:
            run(Path(scratch), concurrency)


if __name__ == "__main__":
    main()
