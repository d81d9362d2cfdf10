from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betimes.config.address import Address
from betimes.core.errors import BetimesError
from betimes.core.files import safe_name

PASSWORDS = st.text("ab1@:/#?% $é", min_size=1, max_size=12)


def parsed(url, **login):
    return Address.parse(url, ("rtsp", "http"), **login)


@given(PASSWORDS, st.sampled_from(["10.0.0.7", "hall.local:554", "[::1]:8554"]), st.booleans())
def test_any_password_typed_or_encoded_reaches_the_right_host(password, host, encode):
    address = parsed(f"rtsp://admin:{quote(password, safe='') if encode else password}@{host}/live?channel=1")
    assert (str(address), address.path, address.username) == (f"rtsp://{host}", "/live?channel=1", "admin")
    assert password in [unquote(urlsplit(address.url(each)).password) for each in address.passwords]


@pytest.mark.parametrize(
    ("url", "shown", "passwords"),
    [
        (" RTSP://10.0.0.7/a@b.c ", "rtsp://10.0.0.7", ("",)),
        ("http://10.0.0.7:81/video?user=me@mail.example&password=x", "http://10.0.0.7:81", ("",)),
        ("http://me:x@10.0.0.7/video?user=me@mail.example", "http://10.0.0.7", ("x",)),
        ("rtsp://me@mail.example:12/34@camera/live", "rtsp://camera", ("12/34",)),
    ],
)
def test_an_at_sign_elsewhere(url, shown, passwords):
    assert (str(parsed(url)), parsed(url).passwords) == (shown, passwords)


def test_the_password_key_is_taken_as_it_is(monkeypatch):
    monkeypatch.setenv("WORD", "100%41")
    assert parsed("rtsp://camera/live", username="me", password="${WORD}").passwords == ("100%41",)
    assert "100" not in repr(parsed("rtsp://me:${WORD}@camera/live"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["watch", "ftp://me:hunter2@127.0.0.1/"], "must begin with"),
        (["watch", "rtsp://me:hunter2"], "must be like"),
        (["watch", "me:hunter2@127.0.0.1/live"], "not a video file"),
        (["watch", "rtsp://me:${NOT_SET_ANYWHERE}@127.0.0.1/"], "NOT_SET_ANYWHERE is not set"),
        (["scan", "rtsp://me:hunter2@127.0.0.1/"], "betimes watch"),
    ],
)
def test_a_wrong_address_is_refused_without_its_password(cli, arguments, cause):
    result = cli(*arguments)
    assert result.returncode == 2 and cause in result.stderr and "hunter2" not in result.stderr


def test_a_port_out_of_range():
    with pytest.raises(BetimesError):
        parsed("rtsp://camera:99999/")


@given(st.text(), st.text())
def test_names_for_topics_and_files_are_plain_and_distinct(first, second):
    assert set(safe_name(first)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")
    assert (safe_name(first) == safe_name(second)) == (first == second)
