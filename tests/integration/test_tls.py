"""Certificates are checked, against MediaMTX and HTTPS servers on loopback."""

import pickle
from contextlib import closing

import av
import certifi
import numpy as np
import pytest

from betimes.core.errors import InputError
from betimes.service.setup import ServiceSetup
from tests.support.rig import Scene, until

pytestmark = pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")

GREY = np.full((64, 64, 3), 90, np.uint8)
FRIGATE = "/O=FRIGATE DEFAULT CERT/CN=*"
ADVICE = "ca_file.*verify = false"


def source_of(rig, url, keys=""):
    rig.settings(f'[[cameras]]\nsource = "{url}"\n{keys}')
    setup = ServiceSetup(str(rig.folder / "site.toml"))
    return pickle.loads(pickle.dumps(setup.source(setup.cameras[0])))  # as a cluster sends it


def shows_video(source):
    with closing(source.packets()) as packets:
        return any(packet.decode() for packet in packets)


def refusal(source, cause=ADVICE):
    with pytest.raises(InputError, match=cause) as raised:
        shows_video(source)
    assert "hunter2" not in str(raised.value)


@pytest.fixture(params=["rtsps", "https"])
def camera(request, servers):
    """This starts a camera with a certificate, and returns its address."""

    def start(certificate):
        if request.param == "https":
            host = servers.receiver(Scene(GREY), "me:hunter2", certificate).host
            return f"https://me:hunter2@{host}/hall"
        server = servers.mediamtx("me", "hunter2", certificate)
        servers.publish(server, "hall", Scene(GREY))
        plain = source_of(servers, f"rtsp://me:hunter2@127.0.0.1:{server.port}/hall")

        def is_published():
            try:
                return shows_video(plain)
            except InputError:
                return False

        until(is_published)
        return f"rtsps://me:hunter2@127.0.0.1:{server.tls_port}/hall"

    return start


def test_a_self_signed_camera_needs_its_certificate_or_no_check(rig, camera):
    url = camera(rig.certificate("own", "/CN=IP Camera"))
    rig.certificate("another", "/CN=IP Camera")
    refusal(source_of(rig, url), f"self.signed.*{ADVICE}")
    refusal(source_of(rig, url, 'ca_file = "another.pem"'))
    assert shows_video(source_of(rig, url, 'ca_file = "own.pem"'))
    assert shows_video(source_of(rig, url, "verify = false"))
    refusal(source_of(rig, url.replace("me:", "you:"), 'ca_file = "own.pem"'), "refuses the user name")


def test_an_authority_vouches_only_for_the_host_that_it_names(rig, camera, monkeypatch):
    authority = rig.certificate("authority", "/CN=Authority")
    url = camera(rig.certificate("own", "/CN=hall", "DNS:localhost", authority))
    named = url.replace("127.0.0.1", "localhost")
    assert shows_video(source_of(rig, named, 'ca_file = "authority.pem"'))
    refusal(source_of(rig, url, 'ca_file = "authority.pem"'), f"another host.*{ADVICE}")
    assert shows_video(source_of(rig, url, 'ca_file = "own.pem"'))
    refusal(source_of(rig, named))
    monkeypatch.setattr(certifi, "where", lambda: str(authority.file))  # it is now a public one
    assert shows_video(source_of(rig, named))
    refusal(source_of(rig, url), "another host")
    rig.certificate("another", "/CN=Another")
    refusal(source_of(rig, named, 'ca_file = "another.pem"'))


def test_ffmpeg_checks_the_connection_that_carries_the_login(rig, camera, monkeypatch):
    url = camera(rig.certificate("own", "/CN=hall", "IP:127.0.0.1"))
    monkeypatch.setattr("betimes.config.trust.Trust.listed_name", lambda *_: None)
    refusal(source_of(rig, url), "Input/output error|not trusted")


def test_the_login_is_not_sent_to_an_unverified_server(rig):
    server = rig.receiver(Scene(GREY), "me:hunter2", rig.certificate("own", "/CN=hall", "IP:127.0.0.1"))
    refusal(source_of(rig, f"https://me:hunter2@{server.host}/?password=hunter2"))
    assert not server.logins


def test_a_stream_with_the_certificate_of_frigate(rig, camera):
    url = camera(rig.certificate("frigate", FRIGATE))
    refusal(source_of(rig, url))
    assert shows_video(source_of(rig, url, "verify = false"))
    if url.startswith("https"):
        assert shows_video(source_of(rig, url, 'ca_file = "frigate.pem"'))
    else:
        refusal(source_of(rig, url, 'ca_file = "frigate.pem"'), f"names no host.*{ADVICE}")


@pytest.mark.parametrize(
    ("keys", "is_sent"),
    [
        ("", False),
        ('ca_file = "another.pem"', False),
        ('ca_file = "own.pem"', True),
        ("verify = false", True),
    ],
)
def test_the_frigate_output(rig, cli, keys, is_sent):
    frigate = rig.receiver(certificate=rig.certificate("own", FRIGATE))
    rig.certificate("another", FRIGATE)
    rig.settings(f'[[outputs]]\ntype = "frigate"\nurl = "https://me:hunter2@{frigate.host}"\n{keys}')
    result = cli("test-alert", rig.folder / "site.toml")
    told = result.stdout + result.stderr
    assert (result.returncode == 0, len(frigate.received)) == (is_sent, 2 * is_sent), told
    assert ("ca_file" in told) != is_sent and "hunter2" not in told and "Warning" not in told


def test_each_part_of_a_playlist_is_checked(rig):
    with av.open(str(rig.folder / "hall.m3u8"), "w") as container:
        stream = container.add_stream("libx264", 25, width=64, height=64)
        for _ in range(25):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(GREY)))
        container.mux(stream.encode())
    (rig.folder / "live").mkdir()  # the server redirects this to live/
    (rig.folder / "live/index.html").write_bytes((rig.folder / "hall0.ts").read_bytes())
    own, other = (rig.files(rig.folder, rig.certificate(name, FRIGATE)) for name in ("own", "other"))
    for keys in ('ca_file = "own.pem"', "verify = false"):
        assert shows_video(source_of(rig, f"https://{own.host}/hall.m3u8", keys))
        assert shows_video(source_of(rig, f"https://{own.host}/live", keys))
    playlist = (rig.folder / "hall.m3u8").read_text()
    for part, cause in (
        (f"https://{other.host}/hall0.ts", ADVICE),
        (f"file:{rig.folder}/hall0.ts", "reached"),
    ):
        (rig.folder / "hall.m3u8").write_text(playlist.replace("hall0.ts", part))
        refusal(source_of(rig, f"https://{own.host}/hall.m3u8", 'ca_file = "own.pem"'), cause)


def test_an_https_camera_that_falls_silent_is_given_up(rig):
    server = rig.receiver(Scene(GREY), certificate=rig.certificate("own", FRIGATE))
    packets = source_of(rig, f"https://{server.host}/", 'ca_file = "own.pem"').packets()
    next(packets)
    server.is_stalled = True
    with pytest.raises(InputError, match="does not answer"):
        list(packets)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('ca_file = "absent.pem"', "absent.pem: no such file"),
        ('ca_file = "site.toml"', "holds no certificate"),
        ('ca_file = "own.pem"\nverify = false', "keep one"),
    ],
)
def test_check_finds_a_useless_ca_file(rig, cli, keys, cause):
    result = cli("check", rig.settings(f'[[cameras]]\nname = "hall"\n{keys}'), cwd=rig.folder)
    assert result.returncode == 2 and "camera 'hall'" in result.stderr and cause in result.stderr
