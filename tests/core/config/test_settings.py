import pytest

from longtake.core.config.loading import load_settings, misspelt_variables
from longtake.core.errors import InputError

VLM = {"vlm_url": "http://localhost:1/v1/", "vlm_model": "eyes", "vlm_key": "secret"}


def save(home, content):
    home.mkdir(exist_ok=True)
    (home / "settings.toml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )


def test_flags_beat_variables_which_beat_the_file(home, monkeypatch):
    save(home, "clip_seconds = 2\nframes_per_call = 2\nendpoint_timeout = 2")
    monkeypatch.setenv("LONGTAKE_FRAMES_PER_CALL", "3")
    monkeypatch.setenv("LONGTAKE_ENDPOINT_TIMEOUT", "3")
    settings = load_settings(endpoint_timeout=4, url=None)
    assert (settings.clip_seconds, settings.frames_per_call, settings.endpoint_timeout) == (2, 3, 4)


def test_a_file_saved_on_windows_reads_like_a_clean_one(home):
    save(home, b'\xef\xbb\xbfclip_seconds = 2\r\ndevice = " CPU"\r\n')
    assert (load_settings().clip_seconds, load_settings().device) == (2, "cpu")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("clip_second = 2", "'clip_second'; did you mean clip_seconds"),
        ("LONGTAKE_DEVICE = 'cpu'", "did you mean device"),
        ("clip_seconds = ", "not TOML"),
        ("kafka_user = 'José'".encode("cp1252"), "UTF-8"),
        ("token = 012345", "password in quotes"),
        ("token = 0x12", "token that TOML reads as a number; put it in quotes"),
        ("clip_seconds = 0", "LONGTAKE_CLIP_SECONDS.*greater than"),
        ("vlm_url = 'localhost:1'", "LONGTAKE_VLM_URL.*http://"),
        ("vlm_url = 'http://localhost:1'", "LONGTAKE_VLM_MODEL"),
        ("vlm_ability = 'full'", "LONGTAKE_VLM_URL"),
        ("kafka_brokers = 'kafka://a:9092'", "LONGTAKE_KAFKA_BROKERS.*no scheme"),
        ("kafka_brokers = ['a:9092']", "LONGTAKE_ARCHIVE_URL"),
        ("[[streams]]\nname = 'a'\nulr = 'rtsp://b'", "stream 1 .* 'ulr'; did you mean url"),
        ("[[streams]]\nname = 'a'", "stream 1 .* bad url: field required"),
        ("[[streams]]\nname = 'a'\nurl = 'srt://b:1'", "for 'a', srt:// is not read"),
        ("[[streams]]\nname = 'a'\nurl = 'rtsp://b'\n" * 2, "two of the streams are named 'a'"),
        ("kafka_user = 'me'", "LONGTAKE_KAFKA_PASSWORD"),
        ("archive_url = 'bucket/prefix'", "s3://bucket/prefix"),
    ],
)
def test_a_bad_file_is_explained(home, content, message):
    save(home, content)
    with pytest.raises(InputError, match=message):
        load_settings()


@pytest.mark.parametrize(
    "given", [{"vlm_url": "http://me:secret@localhost"}, {"vlm_key": "secret\nmore"}]
)
def test_a_refused_value_is_not_quoted(given):
    with pytest.raises(InputError) as refusal:
        load_settings(**VLM | given)
    assert "secret" not in str(refusal.value)
    assert refusal.value.__cause__ is None


def test_the_llm_is_the_vlm_unless_it_is_named():
    assert load_settings(**VLM).llm == load_settings(**VLM).vlm
    assert load_settings(**VLM, vlm_ability="small").llm.ability == "small"
    assert load_settings(**VLM, llm_model="brain").llm.url == "http://localhost:1/v1"


def test_the_vlms_key_is_not_sent_to_another_address():
    assert load_settings(**VLM, llm_url="http://localhost:2", llm_model="brain").llm.key is None


def test_a_key_alone_names_no_endpoint(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert load_settings(vlm_key="secret").vlm is None


def test_brokers_are_listed_as_kafkas_own_tools_take_them(monkeypatch):
    monkeypatch.setenv("LONGTAKE_KAFKA_BROKERS", "a:9092, b.example:9093,[::1]:9094")
    settings = load_settings(archive_url="s3://bucket/", qdrant_url="http://localhost:1")
    assert settings.kafka_brokers == ["a:9092", "b.example:9093", "[::1]:9094"]


def test_a_listed_streams_login_may_hold_any_sign(home):
    save(home, "[[streams]]\nname = 'a'\nurl = 'rtsp://b/c'\nuser = 'me'\npassword = 'se#/@cret'")
    (listed,) = load_settings().streams
    assert listed.address == "rtsp://me:se%23%2F%40cret@b/c"
    assert "@cret" not in repr(load_settings())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_that_powershell_wrote_is_read(home, encoding):
    save(home, 'clip_seconds = 2.5\r\nkafka_prefix = "news"\r\n'.encode(encoding))
    assert (load_settings().clip_seconds, load_settings().kafka_prefix) == (2.5, "news")


@pytest.mark.parametrize("digits", ["123456", "1.50", "12e3"])
def test_a_password_of_digits_needs_no_quotes(home, digits):
    save(
        home,
        f"token = {digits}\nkafka_user = 7\nkafka_password = {digits}\n[[streams]]\nname = 101\n"
        f"url = 'rtsp://b/c'\nuser = 42\npassword = {digits}\nheaders = {{ X-Pin = {digits} }}",
    )
    settings = load_settings()
    assert settings.token.get_secret_value() == settings.kafka_password.get_secret_value() == digits
    (listed,) = settings.streams
    assert (listed.name, listed.address) == ("101", f"rtsp://42:{digits}@b/c")
    assert listed.plain_headers == {"X-Pin": digits}


def test_a_misspelt_variable_is_noticed(monkeypatch):
    monkeypatch.setenv("LONGTAKE_VML_URL", "x")
    monkeypatch.setenv("LONGTAKE_SERVICE_PORT", "1")
    assert list(misspelt_variables()) == ["LONGTAKE_VML_URL"]


def test_the_vlms_headers_and_fields_go_to_its_own_address_only(home, monkeypatch):
    save(home, "[vlm_extra_body]\ntop_p = 0.50")
    monkeypatch.setenv("LONGTAKE_VLM_HEADERS", '{"X-Key": "hush"}')
    given = {"vlm_url": "http://127.0.0.1:1/v1", "vlm_model": "sees", "llm_model": "thinks"}
    same = load_settings(**given)
    assert same.llm.headers["X-Key"].get_secret_value() == "hush"
    assert same.llm.extra_body == {"top_p": 0.5}
    assert "hush" not in f"{same!r} {same.llm!r} {same.model_dump_json()}"
    other = load_settings(**given, llm_url="http://127.0.0.1:2/v1").llm
    assert (other.headers, other.extra_body) == ({}, {})


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("VLM_HEADERS", "X-Key: hush", 'write it as {"name"'),
        ("VLM_HEADERS", '{"X Key: hush": "a"}', "name must be letters"),
        ("VLM_HEADERS", '{"X-Key": "hush\\nHost: b"}', "one line of ASCII"),
        ("LLM_HEADERS", '{"Host": "hush"}', "sets Host itself"),
        ("LLM_EXTRA_BODY", '{"stream": true}', "sets stream itself"),
    ],
)
def test_a_bad_header_or_field_is_explained_and_not_quoted(name, value, reason, monkeypatch):
    monkeypatch.setenv(f"LONGTAKE_{name}", value)
    with pytest.raises(InputError, match=f"LONGTAKE_{name}.*{reason}") as refusal:
        load_settings()
    assert "hush" not in str(refusal.value)
