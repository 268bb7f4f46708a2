import pytest

from longtake.core.errors import InputError
from longtake.core.text import urls
from longtake.core.text.stream_names import default_name


@pytest.mark.parametrize(
    ("url", "shown", "name"),
    [
        ("rtsp://me:secret@cam.test:554/door", "rtsp://cam.test:554/door", "door"),
        ("RTSP://me:sec@ret@cam.test", "rtsp://cam.test", "cam.test"),
        ("rtsp://me:12/secret@cam.test/door", "rtsp://cam.test/door", "door"),
        ("rtsp://me:12?secret@cam.test/door", "rtsp://cam.test/door", "door"),
        ("https://tv.test/news/index.m3u8?token=secret", "https://tv.test/news/index.m3u8", "news"),
        ("https://tv.test/a?user=me@secret&key=secret", "https://tv.test/a", "a"),
        ("https://tv.test/ch@12/master.m3u8", "https://tv.test/***/master.m3u8", "tv.test"),
        ("rtsp://cam.test/user=me&password=secret&ch=1/a", "rtsp://cam.test/***/***", "cam.test"),
        ("rtmp://tv.test/live/door", "rtmp://tv.test/live/***", "tv.test"),
        ("rtmps://tv.test/1234", "rtmps://tv.test/***", "tv.test"),
        ("http://tv.test/live/alice/1234/55.ts", "http://tv.test/live/***/***/55.ts", "55"),
        (
            "http://tv.test/alice/swordfish/index.m3u8",
            "http://tv.test/***/***/index.m3u8",
            "tv.test",
        ),
        ("http://tv.test/hls/abcd-efgh-ijkl-mnop.m3u8", "http://tv.test/hls/***", "tv.test"),
        ("http://tv.test/live.m3u8;jsessionid=AB12", "http://tv.test/live.m3u8", "live"),
        ("rtsps://nvr.test/Ab3dEf9hIjKlMn0p?enableSrtp", "rtsps://nvr.test/***", "nvr.test"),
        ("rtsp://cam.test/Streaming/Channels/101", "rtsp://cam.test/Streaming/Channels/101", "101"),
        ("rtsp://cam.test/%E7%8E%84%E9%96%A2", "rtsp://cam.test/%E7%8E%84%E9%96%A2", "玄関"),
    ],
)
def test_what_is_shown_holds_no_secret(url, shown, name):
    assert (urls.redacted(url, default_name(url)), default_name(url)) == (shown, name)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("rtsp://c.test/a?channel=1&token=x", "rtsp://me:pw@C.test:554/a?token=y&channel=1", True),
        ("https://c.test/a?Expires=1&Signature=x", "https://c.test/a?Expires=2&Signature=y", True),
        ("https://c.test/a?key=8f3a9c1e", "https://c.test/a?key=77b0d2aa", True),
        ("rtsp://c.test/password=x_channel=1.sdp", "rtsp://c.test/password=y_channel=1.sdp", True),
        ("rtsp://c.test/password=x_channel=1.sdp", "rtsp://c.test/password=x_channel=2.sdp", False),
        ("rtsp://c.test/a?channel=1&token=x", "rtsp://c.test/a?channel=2&token=x", False),
        ("https://c.test/a?key=door", "https://c.test/a?key=yard", False),
        ("rtmp://c.test/live/8f3a9c1e", "rtmp://c.test/live/77b0d2aa", False),
    ],
)
def test_a_feed_is_known_by_all_but_its_credentials(one, other, same):
    assert (urls.fingerprint(one) == urls.fingerprint(other)) is same


@pytest.mark.parametrize(
    "url",
    [
        "file:///secret",
        "me:secret@cam.test/door",
        "rtsp://me:secret/word@cam.test",
        "rtmp://cam.test/a secret=1",
        "http://ok.test\\secret@other.test",
        "udp://secret.test",
        "http://[secret",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError) as refusal:
        urls.parse(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("rtsp://CAM.test:8554/a", True),
        ("https://a.cdn.test/a", True),
        ("https://tv.test/a", True),
        ("udp://[::1]:5000", True),
        ("http://tv.test/a", False),
        ("https://cdn.test/a", False),
        ("https://a.cdn.test.other.test/a", False),
        ("rtsp://cam.test@other.test/a", False),
        ("rtsp://other.test/@cam.test", False),
        ("rtsp://other.test#@cam.test", False),
    ],
)
def test_hosts_are_matched_whole(url, allowed):
    hosts = ["cam.test", "*.cdn.test", "tv.test:443", "[::1]"]
    assert urls.is_allowed(url, hosts) is allowed
