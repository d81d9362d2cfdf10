import base64

import pytest
from standardwebhooks import Webhook

from betimes.core.errors import BetimesError
from betimes.service.notifications.router import trial_message
from betimes.service.setup import ServiceSetup
from tests.support.rig import SECRET, free_port


def test_one_command_tests_every_output(servers, cli):
    broker = servers.mosquitto()
    subscriber, (hook, phone, frigate) = servers.subscriber(broker), (servers.receiver() for _ in range(3))
    nowhere = f"http://127.0.0.1:{free_port()}/hunter2"
    settings = servers.settings(f"""
        cameras = [{{ name = "Front/door", frigate_name = "front_door" }}]
        outputs = [
            {{ type = "mqtt", url = "mqtt://127.0.0.1:{broker.port}", hours = "mon 03:00-03:01" }},
            {{ type = "webhook", url = "http://{hook.host}/", secret = "{SECRET}", pictures = true }},
            {{ type = "webhook", name = "dead", url = "{nowhere}", secret = "{SECRET}" }},
            {{ type = "apprise", url = "json://{phone.host}/", escalate_after = 60 }},
            {{ type = "frigate", url = "http://me:p@ss@{frigate.host}/" }},
        ]
    """)
    result = cli("test-alert", settings, cwd=servers.folder)
    assert (result.returncode, result.stdout.count(": sent")) == (1, 4)
    assert result.stderr == "error: dead: it cannot be reached\n"
    assert [each.json["source"] for each in subscriber.received] == ["Front/door"]
    snapshot = Webhook(SECRET).verify(hook.received[0].body, hook.received[0].headers)["data"]["snapshot"]
    assert base64.b64decode(snapshot).startswith(b"\xff\xd8")
    assert phone.received[0].json["title"] == "Betimes test" and not phone.received[0].json["attachments"]
    login, event = frigate.received
    assert (login.place, login.json) == ("/api/login", {"user": "me", "password": "p@ss"})
    assert (event.place, event.headers["cookie"]) == (
        "/api/events/front_door/test/create",
        "frigate_token=abc",
    )


def test_a_phone_gets_words_a_link_and_the_picture_it_asked_for(rig):
    phone = rig.receiver()
    rig.settings(f'[[outputs]]\ntype = "apprise"\nurl = "json://{phone.host}/?format=html"')
    setup = ServiceSetup(str(rig.folder / "site.toml"))
    message = trial_message("<b>hall", "https://home.example/").model_copy(
        update={"type": "incident.confirmed"}
    )
    message.data.update(kind="fall", why="<i>went down")
    setup.sender(setup.site.outputs[0]).send(message, b"jpeg")
    sent = phone.received[0].json
    assert (
        sent["title"].startswith("Fall:")
        and "<i>" not in sent["message"]
        and "home.example" in sent["message"]
    )
    assert base64.b64decode(sent["attachments"][0]["base64"]) == b"jpeg"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ('type = "webhook"\nurl = "http://127.0.0.1/hunter2"', "needs a secret"),
        ('type = "apprise"\nurl = "nothing://hunter2"', "Apprise does not accept"),
        ('type = "mqtt"\nurl = "me:hunter2@127.0.0.1"', "mqtt://"),
        ('type = "mqqt"\nurl = "hunter2"', "did you mean 'mqtt'"),
        ('type = "mqtt"\nurl = "hunter2"\ncameras = "hal"', "unknown camera 'hal'; did you mean 'hall'"),
        ('type = "frigate"\nurl = "hunter2"\npictures = true', "pictures has no use"),
        ('type = "mqtt"\npassword = "hunter2"', "url: is missing"),
        ('type = "mqtt"\nurl = "hunter2"\n[store]\nkeepdays = 1', "did you mean 'keep_days'"),
    ],
)
def test_a_wrong_output_is_refused_at_the_start_without_its_secrets(tmp_path, output, cause):
    (file := tmp_path / "site.toml").write_text(f'[[cameras]]\nname = "hall"\n[[outputs]]\n{output}')
    with pytest.raises(BetimesError, match=cause) as refusal:
        setup = ServiceSetup(str(file))
        setup.sender(setup.site.outputs[0])
    assert "hunter2" not in str(refusal.value)
