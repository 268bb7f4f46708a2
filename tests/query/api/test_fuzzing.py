"""Whatever a client sends, no route fails with a 5xx."""

from urllib.parse import quote

import httpx2
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings, strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from longtake.core.models import factory
from tests.support.libraries import copy_library, shared_library

# Half of the requests name what exists, so that they get past the first check.
KNOWN = {"name": "programme", "entity": "e1", "number": 1}
# The HTTP server may refuse a longer one before any route, and close while it is being sent.
LONGEST_QUERY = 16_000


@pytest.fixture(scope="module")
def served(indexed_home, tmp_path_factory):
    copy_library(indexed_home, home := tmp_path_factory.mktemp("fuzzed"))
    # This token may name no file and no host, so no request can make the service reach out.
    with shared_library(home, token="shared"):
        address = (home / "address").read_text().strip()
        headers = {"Authorization": "Bearer shared"}
        described = httpx2.get(f"{address}/openapi.json", headers=headers, trust_env=False)
        api = schemathesis.openapi.from_dict(described.json())
        api.config.update(base_url=address, headers=headers)
        yield api


def test_no_request_gives_a_server_error(served, fakes, monkeypatch):
    monkeypatch.setattr(factory, "absent_models", lambda _: [])  # It would import torch.
    statuses = set()

    def send(case):
        if len(quote(str(case.query), errors="replace")) > LONGEST_QUERY:
            return
        statuses.add(case.call_and_validate(checks=[not_a_server_error]).status_code)
        if case.path_parameters and case.method != "DELETE":
            case.path_parameters |= {k: v for k, v in KNOWN.items() if k in case.path_parameters}
            case.call_and_validate(checks=[not_a_server_error])

    for operation in (each.ok() for each in served.get_all_operations()):
        cases = strategies.one_of(operation.as_strategy(mode) for mode in GenerationMode)
        quickly = settings(max_examples=12, suppress_health_check=list(HealthCheck))
        quickly(given(cases)(send))()
    assert {200, 400, 404} <= statuses
