"""Works out what each stage costs for an hour of the broadcast, for sizing a cluster."""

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
    families = text_string_to_metric_families(metrics)
    for sample in (sample for family in families for sample in family.samples):
        if sample.name.endswith(("_count", "_total")) and sample.labels.get("model") == SMOLVLM2:
            direction = sample.labels.get("direction")
            amounts[f"{direction} tokens" if direction else "calls"] += round(sample.value)
    return {f"vision model, {name}": amount for name, amount in amounts.items()}


def of_storage(home: Path) -> Figures:
    sizes = {
        folder.name: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        for folder in sorted(home.glob("archive/streams/*/*/"))
    }
    return {f"MB of {name}": size / 1e6 for name, size in sizes.items()}


def hourly(found: dict[str, Any]) -> Figures:
    stages = found["stages"]
    before_captions = {"ingest, SCAN and REDUCE": found["frames"]["cpu_seconds"], **found["words"]}
    cpu = before_captions | {"CAPTION": stages["cpu_seconds"] - sum(before_captions.values())}
    amounts = {f"CPU seconds, {stage}": seconds for stage, seconds in cpu.items()}
    amounts |= {"scenes": stages["scenes"], **stages["amounts"]}
    return {name: round(amount * 3600 / stages["length"]) for name, amount in amounts.items()}
