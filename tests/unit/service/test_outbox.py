"""An outbox sends for real, in its own thread, to receivers on loopback."""

import time

import pytest

from betimes.config.service import Output
from betimes.service.notifications import answers, outbox
from betimes.service.notifications.people import People
from betimes.service.notifications.sender import NotDelivered, Sender
from tests.support.office import Office
from tests.support.rig import until


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(outbox, "_CONFIG", outbox.OutboxConfig(first_retry=0.05, last_retry=0.2, attempt=1))


def office_with(rig, sender, type="apprise"):
    office = Office(rig.folder, {"out": {"type": type}})
    office.now = time.time()
    (box,) = office.router.outboxes
    box.sender = sender
    rig.callback(box.stop)
    return office, box


def people(url):
    return People(Output(type="apprise", url=url))


def test_a_message_that_is_always_refused_holds_up_no_other(rig):
    taken = []

    class Choosy(Sender):
        def send(self, message, picture):
            if message.subject == "a" or message.id == "b-early":
                raise NotDelivered("no", is_refusal=True)
            taken.append(message.id)

    office, box = office_with(rig, Choosy(), "webhook")
    for id in "ab":
        office.alert(id, "early", "confirmed", "ended")
    box.start()
    until(lambda: office.told("out") == ["a-confirmed", "a-ended"])
    assert taken == ["b-confirmed", "b-ended"] and box.problem == "no"


def test_after_an_outage_the_open_fall_comes_first_and_the_rest_as_one_summary(rig):
    phone = rig.receiver()
    office, box = office_with(rig, people(f"json://{phone.host}/"))
    for number in range(19):
        office.alert(f"up{number}", "early", "confirmed", "ended")
    with office.incidents.editing("up3") as marked:
        marked.is_false_alarm = True
    office.alert("down", "early", "confirmed", source="yard")
    box.start()
    until(lambda: not box.waiting)
    assert [each.json["title"] for each in phone.received] == [
        "Fall: yard",
        "18 earlier incidents have ended",
    ]


def test_a_recipient_who_has_the_alert_does_not_get_it_again_for_one_who_refuses(rig):
    server = rig.receiver()
    server.refuses = b'"ben"'
    office, box = office_with(rig, people(f"ntfy://{server.host}/anna/ben"))
    office.alert("a", "early", "confirmed")
    box.start()
    until(lambda: box.failed >= 3)
    assert "one of its recipients" in box.problem
    box.stop()
    office.restart()
    (again,) = office.router.outboxes
    again.sender, server.refuses = people(f"ntfy://{server.host}/anna/ben"), None
    rig.callback(again.stop)
    again.start()
    until(lambda: not again.waiting)
    topics = [each.json["topic"] for each in server.received]
    assert topics.count("anna") == 1 and topics[-1] == "ben"


def test_retry_after_is_honoured(rig):
    phone = rig.receiver()
    phone.status, phone.headers = 429, {"retry-after": "2"}
    office, box = office_with(rig, people(f"json://{phone.host}/"))
    office.alert("a", "early", "confirmed")
    office.alert("b", "early", "confirmed")
    box.start()
    until(lambda: len(phone.received) > 1)
    assert phone.received[1].at - phone.received[0].at >= 2


def test_a_server_that_trickles_is_a_problem_and_the_alert_is_sent_when_it_mends(rig):
    phone = rig.receiver()
    phone.is_trickling = True
    office, box = office_with(rig, people(f"json://{phone.host}/"))
    office.alert("a", "early", "confirmed")
    box.start()
    until(lambda: box.problem == "it answers too slowly")
    phone.is_trickling = False
    until(lambda: not box.waiting and not box.problem)


def test_an_idle_output_that_cannot_be_reached_is_a_problem(rig):
    phone = rig.receiver()
    _, box = office_with(rig, people(f"json://{phone.host}/"))
    phone.stop()
    box.start()
    assert until(lambda: box.problem) == "it cannot be reached"


def test_a_link_answers_one_incident_for_a_day():
    signed = answers.answer_link("http://home/", "token", "a", "anna", 0).rpartition("/")[2]
    other = answers.answer_link("http://home/", "token", "b", "anna", 0).rpartition("/")[2]
    assert answers.read_answer("token", signed, 86_000)[:2] == ("a", "anna")
    assert not answers.read_answer("token", signed, 86_401) and not answers.read_answer("another", signed, 0)
    assert not answers.read_answer("token", other.partition(".")[0] + "." + signed.partition(".")[2], 0)
    assert not answers.read_answer("token", "é", 0)
