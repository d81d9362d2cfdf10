"""Who is told what, and when. The clock is the test's own."""

import pytest

from betimes.service.monitor import Trouble
from tests.support.office import Office


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path)


def test_people_hear_of_each_confirmed_incident_and_automations_of_every_stage(office):
    office.alert("a", "early", "confirmed")
    office.alert("b", "early", "ended")
    office.alert("c", "early", "confirmed", "ended")
    office.wait(1)
    assert office.told("first") == ["a-confirmed", "c-confirmed", "c-ended"] and office.told("second") == []
    assert office.told("robot") == "a-early a-confirmed b-early b-ended c-early c-confirmed c-ended".split()


def test_only_the_unanswered_are_escalated_once_and_a_restart_changes_nothing(office):
    for id in ("down", "answered", "closed", "up"):
        office.alert(id, "early", "confirmed")
    office.alert("up", "ended")
    office.incidents.acknowledge("answered")
    office.incidents.close("closed")
    office.wait(119)
    assert office.told("second") == []
    office.restart()
    office.wait(2)
    office.wait(400)
    assert sorted(office.told("second")) == ["down-unanswered", "up-unanswered"]
    assert sum(name.endswith("confirmed") for name in office.told("first")) == 4
    office.wait(900)
    assert {incident.id for incident in office.store.unsettled()} == {"down", "answered"}


def test_a_fall_during_a_snooze_is_told_when_it_expires_even_if_they_are_up(office):
    office.router.snooze("hall", 60)
    office.alert("down", "early", "confirmed")
    office.alert("up", "early", "confirmed", "ended")
    office.alert("other", "early", "confirmed", source="yard")
    office.restart()
    office.wait(59)
    assert office.told("first") == ["other-confirmed"]
    office.wait(100)
    assert office.told("first") == ["other-confirmed", "down-confirmed", "up-confirmed"]
    assert "up-unanswered" not in office.told("second") and office.store.get("up").confirmation


def test_routing_by_camera_kind_and_hours(tmp_path):
    routes = {"yard": {"cameras": "Yard"}, "guard": {"kinds": "assault"}, "night": {"hours": "22:00-06:00"}}
    office = Office(tmp_path, {name: {"type": "apprise", **route} for name, route in routes.items()})
    office.alert("a", "early", "confirmed", "ended")
    office.alert("b", "early", "confirmed", source="yard")
    office.wait(1)
    assert [office.told(name) for name in routes] == [["b-confirmed"], [], []]
    office.wait(10 * 3600)
    assert office.told("night") == ["b-confirmed"]


def test_a_failing_output_is_told_to_all_the_others_once(office):
    troubles = {"x": Trouble("Output first", "it cannot be reached", output="first")}
    for state in (troubles, troubles, {}):
        office.wait(1, state)
    assert office.told("first") == []
    assert office.told("second") == office.told("robot") == ["trouble.began", "trouble.ended"]


def test_an_alert_repeats_until_it_is_answered_and_the_others_hear_who_is_on_it(tmp_path):
    office = Office(tmp_path, {name: {"type": "apprise"} for name in ("anna", "ben")})
    office.alert("a", "early", "confirmed")
    for _ in range(3):
        office.deliver()
        office.wait(119)
        assert office.told("anna") == []
        office.wait(2)
        assert [name[:10] for name in office.told("anna")] == ["a-reminder"]
    office.deliver()
    office.incidents.acknowledge("a", "anna")
    office.wait(200)
    assert (office.told("anna"), office.told("ben")) == ([], ["a-acknowledged"])
    office.wait(60)
    office.wait(3600)
    office.alert("a", "ended")
    assert office.told("anna") == ["a-still_down", "a-ended"]


@pytest.mark.parametrize("jump", [-86_400, 365 * 86_400])
def test_setting_the_clock_changes_no_wait(office, jump):
    office.alert("a", "early", "confirmed")
    office.router.snooze("yard", 100)
    office.now += jump
    office.incidents.shift(jump)
    office.wait(90)
    assert office.told("second") == [] and office.router.is_snoozed("yard")
    office.wait(31)
    assert office.told("second") == ["a-unanswered"] and not office.router.is_snoozed("yard")
