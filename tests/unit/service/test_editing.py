"""The console's edits keep a settings file sound, however it was typed."""

import tomllib
from types import SimpleNamespace

import pytest

from betimes.config.settings import Camera, Line, Zone
from betimes.core.errors import BetimesError
from betimes.service.editing import cameras, contacts, places
from betimes.service.editing.cameras import CameraChange
from betimes.service.setup import ServiceSetup

SOURCE = "rtsp://127.0.0.1:9/a#b"
BED = Zone(name="bed", kind="rest", points=[(0, 0), (0.5, 0), (0.5, 0.25)])
OLD = '{ name = "old", kind = "privacy", points = [[0, 0], [0.2, 0], [0.2, 0.1]] }'
LAYOUTS = {
    "tables": f"""# first
[[cameras]]  # second
name = "a"
source = "{SOURCE}"
[[cameras.zones]]
name = "old"  # third
kind = "privacy"
points = [
    [0, 0],  # fourth
    [0.2, 0], [0.2, 0.1],
]

# fifth
[[outputs]]
type = "apprise"
url = "json://127.0.0.1:9/"
cameras = "A"
""",
    "inline": f"""# first
cameras = [  # second
    {{ name = "a", source = "{SOURCE}", zones = [{OLD}] }},  # third
]  # fourth
# fifth
outputs = [{{ type = "apprise", url = "json://127.0.0.1:9/", cameras = ["a"] }}]
""",
}
LAYOUTS["capitals"] = "\ufeff" + LAYOUTS["tables"].replace("cameras", "Cameras").replace(
    "name", "Name"
).replace("\n", "\r\n")


class Site:
    """This stands in for the service, which would connect to the cameras."""

    watches, accounts = True, SimpleNamespace(everyone=list)

    def __init__(self, folder, text):
        self.file = folder / "site.toml"
        self.file.write_text(text, newline="")
        self.reload()

    def reload(self):
        self.setup = ServiceSetup(str(self.file))
        self.cameras = {each.name: SimpleNamespace(plan=self.setup.plan(each)) for each in self.setup.cameras}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_edit_keeps_the_comments_and_means_what_was_asked(tmp_path, layout):
    site = Site(tmp_path, LAYOUTS[layout])
    places.save_place(site, "a", BED)
    places.save_place(site, "a", Line(name="gate", points=[(0.5, 0), (0.5, 1)], direction="right"))
    cameras.change_camera(
        site, "a", CameraChange(name="b", rotate=90, behaviours={"fall": {"sensitivity": 0.6}})
    )
    (camera,) = site.setup.cameras
    assert camera.zones[0].points == [(1, 0), (1, 0.2), (0.9, 0.2)] and camera.lines[0].direction == "down"
    places.remove_place(site, "b", "zones", "old")
    contacts.add_contact(site, contacts.NewContact(name="Ben", server="http://127.0.0.1:9"))
    contacts.change_contact(site, "ben", contacts.ContactChange(hours=["sun"]))
    assert [(each.cameras, each.hours) for each in site.setup.site.outputs] == [(["b"], []), ([], ["sun"])]
    contacts.remove_contact(site, "apprise")
    (camera,) = site.setup.cameras
    assert (camera.source, [zone.name for zone in camera.zones], camera.behaviours["fall"].sensitivity) == (
        SOURCE,
        ["bed"],
        0.6,
    )
    for word in ("first", "second", "third", "fourth", "fifth"):
        assert site.file.read_text().count(f"# {word}") == 1


def test_an_edit_that_would_break_the_next_start_changes_nothing(tmp_path):
    site = Site(tmp_path, LAYOUTS["tables"])
    site.file.write_text(renamed := LAYOUTS["tables"].replace('"a"', '"b"').replace('"A"', '"b"'))
    with pytest.raises(BetimesError, match="not among the cameras"):
        places.save_place(site, "a", BED)
    site.reload()
    for edit, words in (
        (lambda: cameras.remove_camera(site, "b"), "this camera alone"),
        (lambda: places.save_place(site, "b", BED.model_copy(update={"name": "old"})), "more than one"),
        (
            lambda: contacts.add_contact(site, contacts.NewContact(name="x", url="nothing://")),
            "does not accept",
        ),
    ):
        with pytest.raises(BetimesError, match=words):
            edit()
    assert tomllib.loads(site.file.read_text()) == tomllib.loads(renamed)


def test_a_zone_is_of_its_kind_whatever_its_name():
    camera = Camera(zones=[BED.model_copy(update={"name": "privacy"})])
    assert camera.zones_of("privacy") == [] and camera.zones_of("rest") == camera.zones
