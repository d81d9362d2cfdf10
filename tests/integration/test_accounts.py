"""Over every route and role, nobody sees a camera, a clip or a count that is not theirs."""

import time
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import pytest
import requests

from betimes.service.storage.records import CLIP, SNAPSHOT
from betimes.service.storage.store import Store
from tests.support.office import incident
from tests.support.rig import Rig, Scene, images_of, until

PASSWORD, PIXELS = "a long password", b"their pixels"
ROLES = ("viewer", "carer", "manager")
FOR_ANYONE = {"/healthz", "/api/sign-in"}
OWN = {"/api/sign-out", "/api/password"}  # these end the session, and have a test of their own
FOR_VIEWERS = {
    "status",
    "picture",
    "incidents",
    "incidents/{id}",
    "incidents/{id}/snapshot",
    "incidents/{id}/clip",
    "tickets",
}
FOR_CARERS = ("incidents/{id}/", "snooze", "report", "export", "walk-test", "search/")
BODY = {"on": True, "minutes": 1, "text": "a note", "outcome": "hurt"}


@pytest.fixture(scope="module")
def home(tmp_path_factory, demo_video):
    with Rig(tmp_path_factory.mktemp("home")) as rig:
        store, camera = Store(rig.folder / "site-store"), rig.receiver(Scene(images_of(demo_video)[0], 6))
        for id, source in (("mine", "own"), ("theirs", "secret"), ("shared", "secret")):
            made = incident(id, time.time() - 60, source, files={CLIP: 1, SNAPSHOT: 1})
            if id == "shared":
                made.alerts = [replace(each, place="hall", sources=("secret", "own")) for each in made.alerts]
            store.save(made)
            for suffix in (CLIP, SNAPSHOT):
                store.write_file(
                    id, suffix, lambda file, id=id: file.write_bytes(b"x" if id == "mine" else PIXELS)
                )
        cameras = f'{{ name = "own", source = "http://{camera.host}/" }}, '
        cameras += '{ name = "secret", source = "http://127.0.0.1:9/" }'
        rig.watcher = rig.watch(rig.settings(f"health.patience = 1\ncameras = [{cameras}]"))
        rig.watcher.request("PUT", "api/snooze", json={"minutes": 9, "camera": "secret"})
        until(lambda: rig.watcher.get("status")["troubles"])
        for role in ROLES:
            account = {
                "name": role,
                "role": role,
                "cameras": None if role == "manager" else ["own"],
                "password": PASSWORD,
            }
            assert rig.watcher.request("POST", "api/accounts", json=account).ok
        yield rig


def sign_in(home, name, password=PASSWORD):
    return requests.post(
        f"{home.watcher.address}api/sign-in", json={"name": name, "password": password}, timeout=20
    )


def as_whom(home, name):
    headers = {"authorization": f"Bearer {sign_in(home, name).json()['key']}"}
    return lambda method, path, **options: home.watcher.request(
        method, path.lstrip("/"), headers=headers, **options
    )


def least_role(path):
    name = path.removeprefix("/api/")
    return "viewer" if name in FOR_VIEWERS else "carer" if name.startswith(FOR_CARERS) else "manager"


@pytest.mark.parametrize("role", ["viewer", "carer"])
def test_every_route_keeps_to_the_role_and_its_cameras(home, role):
    call, answered = as_whom(home, role), 0
    for path, methods in home.watcher.get("openapi.json")["paths"].items():
        for method in methods if path not in FOR_ANYONE | OWN else ():
            for id, camera in (("theirs", "secret"), ("shared", "own"), ("mine", "own"), ("mine", None)):
                query = {"camera": camera, "source": camera, "name": camera, "status": "all"}
                response = call(method, path.format(id=id), params=query, json=BODY | {"camera": camera})
                content = response.content
                if response.headers["content-type"] == "application/zip":
                    content += b"".join(map((archive := ZipFile(BytesIO(content))).read, archive.namelist()))
                assert not any(word in content for word in (b"secret", b"theirs", PIXELS)), (method, path, id)
                is_allowed = ROLES.index(role) >= ROLES.index(least_role(path))
                assert (response.status_code != 403) == is_allowed and response.status_code < 500, (
                    method,
                    path,
                )
                assert not (response.ok and "{id}" in path and id == "theirs"), (method, path)
                answered += response.ok
    assert answered > 15 and len(call("GET", "api/incidents").json()) == 2
    untouched = home.watcher.get("incidents/theirs")
    assert not (untouched["acknowledged"] or untouched["held"] or untouched["notes"])
    assert None not in [each["camera"] for each in home.watcher.get("status")["snoozes"]]


def test_a_manager_sees_all_and_the_trail_says_who_did_what(home):
    carer, manager = as_whom(home, "carer"), as_whom(home, "manager")
    carer("POST", "api/incidents/mine/reopen")
    for method, part in (("GET", "clip"), ("POST", "acknowledge"), ("GET", "page")):
        assert carer(method, f"api/incidents/mine/{part}").ok
    assert manager("GET", "api/incidents/theirs/clip").content == PIXELS
    done = {
        (each["who"], each["action"]) for each in manager("GET", "api/trail", params={"limit": 999}).json()
    }
    assert {
        ("carer", action) for action in ("signed in", "viewed the clip", "acknowledged", "exported")
    } <= done
    assert manager("GET", "api/incidents/mine").json()["acknowledged_by"] == "carer"


def test_guessing_is_slowed_for_any_name_and_nothing_typed_is_stored(home):
    for name in ("viewer", "Hunter2"):
        assert [sign_in(home, name, "hunter2").status_code for _ in range(4)] == [401, 401, 401, 429]
    assert sign_in(home, "viewer").status_code == 429
    key = until(lambda: sign_in(home, "viewer").json().get("key"))
    stored = (home.watcher.store / "incidents.sqlite").read_bytes().decode("latin-1") + home.watcher.log
    assert not any(word in stored for word in (PASSWORD, "unter2", key))


def test_a_ticket_works_once_and_a_new_password_ends_every_session(home):
    first, second = as_whom(home, "manager"), as_whom(home, "manager")
    ticket = first("POST", "api/tickets").json()
    assert [
        requests.get(f"{home.watcher.address}api/status", ticket, timeout=9).status_code for _ in "ab"
    ] == [200, 401]
    assert first("PUT", "api/password", json={"old": "wrong", "new": PASSWORD}).status_code == 403
    assert first("PUT", "api/password", json={"old": PASSWORD, "new": PASSWORD}).ok
    assert second("GET", "api/status").status_code == 401


def test_a_running_service_is_backed_up_and_reported_on(home, cli):
    assert cli("backup", "site.toml", "-o", "all.zip", cwd=home.folder).returncode == 0
    assert cli("restore", "all.zip", "-o", "again", cwd=home.folder).returncode == 0
    assert len(cli("incidents", "again", "--json", cwd=home.folder).stdout.splitlines()) == 3
    again = Store(home.folder / "again")
    assert (len(again.rows("SELECT * FROM accounts")), again.rows("SELECT * FROM sessions")) == (3, [])
    home.watcher.request("GET", "api/report")
    assert [name for (name,) in Store(home.watcher.store).rows("SELECT DISTINCT camera FROM watched")] == [
        "own"
    ]
    assert cli("report", "site.toml", "-o", "week.html", cwd=home.folder).returncode == 0
    assert (home.folder / "week.html").read_text().count("<td>Fall: ") == 3
