import csv
import io
import json
import sqlite3
import subprocess
import time
from contextlib import suppress
from typing import get_args
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betimes.config.service import Storage
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError
from betimes.core.types import FrameResult, Observation, OpenIncident
from betimes.service.cameras.recorder import Moment
from betimes.service.storage import listing, retention
from betimes.service.storage.export import exported
from betimes.service.storage.records import CLIP, Message, Query, Status
from betimes.service.storage.store import Store
from betimes.service.upkeep import Upkeep
from tests.conftest import require
from tests.support.office import Office, incident
from tests.support.rig import images_of, until


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 60), st.integers(0, 5)), max_size=8))
def test_retention_keeps_its_limits_and_whatever_is_open_or_held(tmp_path_factory, cases):
    store = Store(tmp_path_factory.mktemp("store"))
    for id, (is_open, is_held, days, size) in enumerate(cases):
        store.save(
            incident(str(id), -days * 86_400, is_open=is_open, is_held=is_held, files={CLIP: size * 10**9})
        )
    limits = Storage(keep_days=30, max_gigabytes=6)
    gone = retention.expired(store, limits, now=0) + retention.with_expired_files(store, limits, now=0)
    kept = [case for id, case in enumerate(cases) if str(id) not in gone]
    loose = [case for case in kept if not any(case[:2])]
    assert len(kept) - len(loose) == sum(any(case[:2]) for case in cases)
    assert all(case[2] <= 30 for case in loose)
    assert sum(case[3] for case in kept) <= 6 or not any(case[3] for case in loose)
    assert not gone or sum(case[3] for case in cases) > 6 or any(case[2] > 30 for case in cases)


def test_removal_touches_only_the_incidents_own_files(tmp_path):
    store = Store(tmp_path)
    store.save(incident("a"))
    store.write_file("a", CLIP, lambda file: file.write_text("clip"))
    (mine := tmp_path / "media/holiday.mp4").write_text("mine")
    store.remove("a")
    assert list((tmp_path / "media").iterdir()) == [mine] and store.get("a") is None


def test_incidents_are_found_newest_first_past_any_page(tmp_path):
    store = Store(tmp_path)
    for number in range(230):
        store.save(incident(f"{number:03}", number // 20, source="ab"[number % 2]))
    assert [each.id for each in store.find(Query())] == [f"{number:03}" for number in reversed(range(230))]
    assert len(list(store.find(Query(source="a", since=2, before=4)))) == 20


@pytest.fixture
def small_disk(tmp_path):
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", tmp_path], capture_output=True)
    require(mounted.returncode == 0, "needs the right to mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(folder):
    with suppress(OSError), (folder / "filling").open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


def test_a_full_disk_still_takes_incidents_and_their_messages(small_disk):
    Store(small_disk).reserve_room()
    fill(small_disk)
    store = Store(small_disk)
    for id in map(str, range(100)):
        store.save(incident(id), [("phone", Message(id=id, type="test", made_at=0, subject=id, data={}))])
    assert "full" in store.problem and store.write_file("0", CLIP, lambda file: file.write_text("x")) is None
    after_a_crash = Store(small_disk)
    assert len(list(after_a_crash.find(Query()))) == len(after_a_crash.unsent("phone")) == 100


def test_a_store_begun_on_a_full_disk_is_written_once_there_is_room(small_disk):
    fill(small_disk)
    store = Store(small_disk)
    store.save(incident("a"))
    assert [each.id for each in store.find(Query())] == ["a"]
    (small_disk / "filling").unlink()
    store.flush()
    assert Store(small_disk).get("a")


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    Store(tmp_path)
    file = tmp_path / "incidents.sqlite"
    sqlite3.connect(file).execute("PRAGMA user_version = 99")
    with pytest.raises(BetimesError, match="newer Betimes"):
        Store(tmp_path)
    file.write_text("something else " * 20)
    with pytest.raises(BetimesError, match="not a database"):
        Store(tmp_path)
    assert file.read_text() == "something else " * 20


def test_a_name_like_a_formula_is_exported_as_text(tmp_path):
    file = io.BytesIO(b"".join(exported(Store(tmp_path), [incident("a", source='=1+1,"é"')], lambda _: True)))
    (row,) = csv.DictReader(io.StringIO(ZipFile(file).read("incidents.csv").decode("utf-8-sig")))
    assert row["source"] == '\'=1+1,"é"'


def test_scan_adds_incidents_once_and_skeleton_privacy_keeps_no_pixel(cli, demo_video, tmp_path):
    (settings := tmp_path / "site.toml").write_text('privacy = "skeleton"')
    video, store = demo_video, tmp_path / "site-store"
    for extra in (["--out", tmp_path / "out"], []):
        assert cli("scan", video, "--config", settings, "--store", store, *extra).returncode == 0
    assert cli("incidents", settings, "--export", tmp_path / "all.zip").returncode == 0
    assert cli("incidents", store, "--export", tmp_path / "all.zip").returncode == 2
    (stored,) = map(json.loads, ZipFile(tmp_path / "all.zip").read("incidents.jsonl").splitlines())
    assert (stored["kind"], stored["has_clip"], stored["has_snapshot"]) == ("fall", True, True)
    for drawn in [*store.glob("media/*.mp4"), *tmp_path.glob("out/*.mp4")]:
        assert min((abs(image.astype(int) - 70) < 8).all(axis=2).mean() for image in images_of(drawn)) > 0.75


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", 'b"a', "é"]), st.booleans(), st.booleans(), st.booleans()), max_size=6
    ),
    st.sampled_from(get_args(Status)),
    st.sampled_from([None, "a", "é"]),
    st.none() | st.frozensets(st.sampled_from(["a", 'b"a'])),
)
def test_sql_chooses_just_what_a_query_means(tmp_path_factory, cases, status, source, cameras):
    store, query = Store(tmp_path_factory.mktemp("store")), Query(status, source, "fall", cameras=cameras)
    made = [
        incident(str(at), at, *case[:2], is_held=case[2], is_false_alarm=case[3])
        for at, case in enumerate(cases)
    ]
    for each in made:
        store.save(each)
    condition, values = listing.condition_of(query)
    chosen = store.rows(f"SELECT id FROM incidents WHERE {condition} ORDER BY id", *values)
    assert chosen == [(each.id,) for each in made if query.matches(each)]


def test_a_record_can_outlast_its_pictures(tmp_path):
    office, limits = Office(tmp_path), Storage(keep_days=30, keep_records_days=365)
    for id, days in (("new", 1), ("old", 40), ("ancient", 400)):
        office.store.save(incident(id, time.time() - days * 86_400, files={CLIP: 4}))
        office.store.write_file(id, CLIP, lambda file: file.write_text("clip"))
    upkeep = Upkeep(office.store, office.incidents, limits)
    upkeep.tick(0)
    until(
        lambda: (
            [(each.id, bool(each.files)) for each in office.store.find(Query())]
            == [("new", True), ("old", False)]
        )
    )
    upkeep.finish()
    assert [file.name for file in (tmp_path / "media").iterdir()] == ["new.mp4"]


def test_a_clip_has_no_caption_of_an_alert_that_was_withdrawn():
    own, other = (incident(id).alerts[0] for id in "ab")
    seen = Observation(0, (64, 48), ())

    def drawn(*alerts):
        step = FrameResult(seen, open_incidents=tuple(OpenIncident(alert, None) for alert in alerts))
        return Moment(step, None, Camera()).of(own).drawn().tobytes()

    assert drawn(own, other) == drawn(own) != drawn()
