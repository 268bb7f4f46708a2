import structlog

from longtake.core.telemetry.logs import log


def test_a_host_program_gets_tracebacks_without_their_variables(caplog):
    structlog.reset_defaults()
    key = "".join(["hunter", "2"])
    try:
        {}[len(key)]
    except KeyError:
        log.exception("crashed")
    assert ("KeyError" in caplog.text, key in caplog.text) == (True, False)
