"""Real servers, a camera and receivers on loopback, around a real `betimes watch`. Tests use it too."""

import base64
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
import requests
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from prometheus_client.parser import text_string_to_metric_families

from betimes.core.types import Image
from betimes.video.reader import VideoFile

SECRET = "whsec_" + base64.b64encode(b"a key for tests, and for nothing else").decode()
_MEDIAMTX = """
logLevel: error
rtspTransports: [tcp]
rtspAddress: 127.0.0.1:{port}
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
- {{user: any, permissions: [{{action: publish}}]}}
- {{user: {user}, pass: {password}, permissions: [{{action: read}}]}}
paths: {{all_others: {{}}}}
"""
_MEDIAMTX_TLS = """
rtspEncryption: optional
rtspsAddress: 127.0.0.1:{port}
rtspServerCert: {certificate.file}
rtspServerKey: {certificate.key}
"""
_MOSQUITTO = """
listener {port} 127.0.0.1
allow_anonymous true
set_tcp_nodelay true
user {user}
persistence true
persistence_location {folder}/
"""


def find_program(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))


def until(condition: Callable[[], Any], seconds: float = 40) -> Any:
    """The wait is generous: it bounds a hang, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.05)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def images_of(video: Path) -> list[Image]:
    with VideoFile(video) as frames:
        return [frame.image for frame in frames]


class Certificate(NamedTuple):
    file: Path
    key: Path


def serve(handler: Any, certificate: Certificate | None = None) -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    return server


class Files:
    """This serves a folder over HTTP."""

    def __init__(self, folder: Path, certificate: Certificate | None = None) -> None:
        self._server = serve(partial(SimpleHTTPRequestHandler, directory=folder), certificate)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()


class Server:
    tls_port: int | None = None

    def __init__(self, command: list[str], port: int, folder: Path) -> None:
        self._command, self.port, self._folder = command, port, folder
        self.start()

    def start(self) -> None:
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=quiet, stderr=quiet)
        until(self._listens)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def _listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Scene:
    """What a camera sees: whatever it is given to play, and then that last picture, with a sensor's noise."""

    def __init__(self, first: Image, rate: float = 25) -> None:
        self.rate, self._image = rate, first
        self._coming: deque[Image] = deque()
        self._random = np.random.default_rng(0)
        self.played_at = 0.0  # Unix time

    def play(self, images: Iterable[Image]) -> None:
        self.played_at = time.time()
        self._coming.extend(images)

    @property
    def is_still(self) -> bool:
        return not self._coming

    def __iter__(self) -> Iterator[Image]:
        due = time.monotonic()
        while True:
            self._image = self._coming.popleft() if self._coming else self._image
            yield cv2.add(self._image, self._random.integers(0, 4, self._image.shape, np.uint8))
            due += 1 / self.rate
            time.sleep(max(due - time.monotonic(), 0))


class Publisher:
    """A camera that sends H.264 to an RTSP server, and connects again when that has been away."""

    def __init__(self, url: str, scene: Scene) -> None:
        self._url, self._scene, self._is_stopped = url, scene, False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._is_stopped = True
        self._thread.join()

    def _run(self) -> None:
        while not self._is_stopped:
            with suppress(av.FFmpegError, OSError):
                self._publish()
            time.sleep(0.2)

    def _publish(self) -> None:
        rate = round(self._scene.rate)
        with av.open(self._url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as container:
            settings = {"preset": "ultrafast", "tune": "zerolatency", "g": str(rate), "threads": "1"}
            stream = container.add_stream("libx264", rate, options=settings)
            encoder = stream.codec_context
            for number, image in enumerate(self._scene):
                if not number:
                    encoder.height, encoder.width = image.shape[:2]
                if self._is_stopped or image.shape[:2] != (encoder.height, encoder.width):
                    return
                frame = av.VideoFrame.from_ndarray(image, format="bgr24")
                frame.pts, frame.time_base = number, Fraction(1, rate)
                container.mux(stream.encode(frame))


class Received(NamedTuple):
    place: str  # a path or a topic
    body: bytes
    headers: dict[str, str]
    at: float

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Receiver:
    """Keeps the HTTP requests that it gets. With a scene, it is also a camera that sends MJPEG."""

    def __init__(
        self, scene: Scene | None = None, login: str | None = None, certificate: Certificate | None = None
    ) -> None:
        self.logins: list[str | None] = []  # of each request for video
        self.received: list[Received] = []
        self.status, self.is_stalled, self.is_trickling = 200, False, False
        self.headers: dict[str, str] = {}  # of its answers
        self.refuses: bytes | None = None  # any request that holds these
        own = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers, status = {key.lower(): value for key, value in self.headers.items()}, own.status
                status = 403 if own.refuses and own.refuses in body else status
                own.received.append(Received(self.path, body, headers, time.time()))
                with suppress(OSError):
                    self.send_response(status)
                    while own.is_trickling:
                        self.send_header("wait", "a moment")
                        self.flush_headers()
                        time.sleep(2)
                    for header in (
                        {"content-length": "0", "set-cookie": "frigate_token=abc"} | own.headers
                    ).items():
                        self.send_header(*header)
                    self.end_headers()

            def do_GET(self) -> None:
                if not scene:
                    return self.do_POST()
                own.logins.append(self.headers["authorization"])
                if (
                    login
                    and self.headers["authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}"
                ):
                    return self._answer(
                        401, {"www-authenticate": 'Basic realm="camera"', "content-length": "0"}
                    )
                self._answer(200, {"content-type": "multipart/x-mixed-replace; boundary=frame"})
                with suppress(OSError):
                    for image in scene:
                        jpeg = cv2.imencode(".jpg", image)[1].tobytes()
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(b"" if own.is_stalled else head.encode() + jpeg + b"\r\n")
                        if own.status != 200:
                            break
                return None

            def _answer(self, status: int, headers: dict[str, str]) -> None:
                self.send_response(status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()

            def log_message(self, *_: Any) -> None:
                pass

        self._server = serve(Handler, certificate)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def of_type(self, type: str) -> list[Received]:
        return [each for each in self.received if each.body and each.json.get("type") == type]

    def stop(self) -> None:
        self.status, self.is_trickling = 503, False
        self._server.shutdown()
        self._server.server_close()


class Subscriber:
    """The broker keeps its session, as it does Home Assistant's."""

    def __init__(self, port: int) -> None:
        self.received: list[Received] = []
        self.client = Client(CallbackAPIVersion.VERSION2, "subscriber", clean_session=False)
        subscribed = threading.Event()
        self.client.on_connect = lambda client, *_: client.subscribe("#", 1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _, __, m: self.received.append(
            Received(m.topic, m.payload, {}, time.time())
        )
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        subscribed.wait()

    def on(self, topic: str) -> list[str]:
        return [each.body.decode() for each in self.received if each.place == topic]

    def events(self, type: str) -> list[Received]:
        return [e for e in self.received if e.place.endswith("/event") and e.json["event_type"] == type]

    def stop(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()


class Watcher:
    """A running `betimes watch --json`."""

    def __init__(
        self,
        folder: Path,
        *arguments: str,
        module: str = "betimes",
        command: str = "watch",
        port: int = 0,
        **environment: str,
    ) -> None:
        words = [sys.executable, "-m", module, command, *arguments, "--port", str(port)]
        words += ["--json"] if command == "watch" else []
        paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])]))
        environment = os.environ | {"XDG_DATA_HOME": str(folder / "data"), "PYTHONPATH": paths} | environment
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            words, cwd=folder, env=environment, stdout=pipe, stderr=pipe, text=True
        )
        self._out: list[str] = []
        self._err: list[str] = []
        for lines, stream in ((self._out, self.process.stdout), (self._err, self.process.stderr)):
            threading.Thread(
                target=lambda to, of: [to.append(line) for line in of], args=(lines, stream)
            ).start()
        until(lambda: "Console: " in self.log or self.process.poll() is not None)
        assert (told := re.search(r"Store: (.*)\nConsole: (\S+)", self.log)), self.log
        self.store, self.address = folder / told[1], told[2]
        self.token = (self.store / "token").read_text()

    @property
    def log(self) -> str:
        return "".join(self._err)

    def alerts(self, stage: str | None = None) -> list[dict[str, Any]]:
        return [alert for alert in map(json.loads, self._out) if stage in (None, alert["stage"])]

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        headers = {"authorization": f"Bearer {self.token}"} | options.pop("headers", {})
        return requests.request(method, self.address + path, headers=headers, timeout=20, **options)

    def get(self, path: str, **parameters: Any) -> Any:
        return self.request("GET", f"api/{path}", params=parameters).json()

    def samples(self) -> Counter[tuple[str, str | None]]:
        """The metrics, summed over cameras, by name and bucket."""
        totals: Counter[tuple[str, str | None]] = Counter()
        for family in text_string_to_metric_families(self.request("GET", "metrics").text):
            for sample in family.samples:
                totals[sample.name.removeprefix("betimes_"), sample.labels.get("le")] += round(sample.value)
        return totals

    def wait_until_watching(self) -> None:
        until(lambda: all(camera["frames_per_second"] for camera in self.get("status")["cameras"]))

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait()


class Rig(ExitStack):
    """Whatever it starts, it stops."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def certificate(
        self, name: str, subject: str, names: str = "", issuer: Certificate | None = None
    ) -> Certificate:
        """Without an issuer it signs itself. `names` is like `DNS:localhost,IP:127.0.0.1`."""
        made = Certificate(self.folder / f"{name}.pem", self.folder / f"{name}.key")
        command: list[Any] = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj".split()
        command += [subject, "-out", made.file, "-keyout", made.key]
        if names:
            command += ["-addext", f"subjectAltName={names}"]
        if issuer:
            command += ["-CA", issuer.file, "-CAkey", issuer.key, "-addext", "basicConstraints=CA:FALSE"]
        subprocess.run(command, check=True, capture_output=True)
        return made

    def mediamtx(
        self, user: str = "any", password: str = "", certificate: Certificate | None = None
    ) -> Server:
        """With a certificate, it also serves RTSPS on `tls_port`."""
        port, file = free_port(), self.folder / "mediamtx.yml"
        settings = _MEDIAMTX.format(port=port, user=user, password=json.dumps(password))
        tls_port = free_port() if certificate else None
        file.write_text(
            settings + (_MEDIAMTX_TLS.format(port=tls_port, certificate=certificate) if tls_port else "")
        )
        server = Server([find_program("mediamtx") or "mediamtx", str(file)], port, self.folder)
        server.tls_port = tls_port
        return self._own(server)

    def ntfy(self) -> Server:
        """Like a default one, it refuses pictures."""
        port = free_port()
        options = f"--listen-http 127.0.0.1:{port} --cache-file ntfy.db"
        options += " --visitor-request-limit-exempt-hosts 127.0.0.1"
        return self._own(
            Server([find_program("ntfy") or "ntfy", "serve", *options.split()], port, self.folder)
        )

    def mosquitto(self, more: str = "") -> Server:
        port, file = free_port(), self.folder / "mosquitto.conf"
        file.write_text(_MOSQUITTO.format(port=port, folder=self.folder, user=self.folder.owner()) + more)
        return self._own(
            Server([find_program("mosquitto") or "mosquitto", "-c", str(file)], port, self.folder)
        )

    def publish(self, server: Server, path: str, scene: Scene) -> Publisher:
        return self._own(Publisher(f"rtsp://127.0.0.1:{server.port}/{path}", scene))

    def receiver(
        self, scene: Scene | None = None, login: str | None = None, certificate: Certificate | None = None
    ) -> Receiver:
        return self._own(Receiver(scene, login, certificate))

    def files(self, folder: Path, certificate: Certificate | None = None) -> Files:
        return self._own(Files(folder, certificate))

    def subscriber(self, broker: Server) -> Subscriber:
        return self._own(Subscriber(broker.port))

    def settings(self, text: str) -> str:
        (self.folder / "site.toml").write_text(text)
        return "site.toml"

    def watch(self, *arguments: str, **environment: Any) -> Watcher:
        return self._own(Watcher(self.folder, *arguments, **environment))

    def _own(self, thing: Any) -> Any:
        self.callback(thing.stop)
        return thing
