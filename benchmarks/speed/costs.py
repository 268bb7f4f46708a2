"""What each stage costs for an hour of the broadcast, from which a cluster is sized."""

from collections import Counter
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.support.labels import Figures
from benchmarks.support.service import following, serving
from longtake.core.models.local.adapters import SMOLVLM2


def of_words(folder: Path, home: Path) -> Figures:
    """Add HEAR and then READ to a library that has only frames. Return their CPU seconds."""
    spent = {}
    with serving(home) as (library, usage):
        for stage, ocr in (("HEAR", False), ("READ", True)):
            before = usage.cpu_seconds()
            info = library.index(folder / "broadcast.mp4", wait=False, captions=False, ocr=ocr)
            for _ in following(library, info):
                pass
            spent[stage] = usage.cpu_seconds() - before
    return spent


def of_vision_model(metrics: str) -> Figures:
    amounts: Counter[str] = Counter()
    for sample in (e for family in text_string_to_metric_families(metrics) for e in family.samples):
        if sample.name.endswith(("_count", "_total")) and sample.labels.get("model") == SMOLVLM2:
            direction = sample.labels.get("direction")
            amounts[f"{direction} tokens" if direction else "calls"] += round(sample.value)
    return {f"vision model, {name}": each for name, each in amounts.items()}


def of_storage(home: Path) -> Figures:
    sizes = {
        folder.name: sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
        for folder in sorted(home.glob("archive/streams/*/*/"))
    }
    return {f"MB of {name}": size / 1e6 for name, size in sizes.items()}


def hourly(found: dict[str, Any]) -> Figures:
    stages = found["stages"]
    before_captions = {"ingest, SCAN and REDUCE": found["frames"]["cpu_seconds"], **found["words"]}
    cpu = before_captions | {"CAPTION": stages["cpu_seconds"] - sum(before_captions.values())}
    amounts = {f"CPU seconds, {stage}": each for stage, each in cpu.items()}
    amounts |= {"scenes": stages["scenes"], **stages["amounts"]}
    return {name: round(each * 3600 / stages["length"]) for name, each in amounts.items()}
