"""Inject each failure in turn around a fall, and print who was told. `test_failures.py` runs it, isolated."""

import json
import math
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import requests

from tests.support.home_assistant import HomeAssistant
from tests.support.household import FAILURES, RESTARTS, Household, wait_for_message
from tests.support.rig import Rig, find_program, until


def next_second():
    """ntfy gives times in whole seconds."""
    time.sleep((moment := math.ceil(time.time())) - time.time())
    return moment


def row_of(home, assistant, failure, trouble):
    until(home.is_well, 60)
    row, began = {}, next_second()
    with failure(home):
        if trouble:
            row["trouble"] = wait_for_message(home, began, trouble)
            row["is_well"], beats = home.is_well(), len(home.pulse.received)
            row["is_shown"] = bool(home.watcher.get("status")["troubles"])
        fell, before = time.time(), len(home.watcher.alerts("confirmed"))
        home.fall()
        if trouble:
            row["beats"] = len(home.pulse.received) - beats
        if not home.camera.is_stalled:
            until(lambda: len(home.watcher.alerts("confirmed")) > before, 30)
        alerts = home.watcher.alerts("confirmed")[before:]
    if alerts:
        row["fall"] = wait_for_message(home, fell, "Fall: hall")
        row["has_clip"] = until(lambda: home.watcher.get(f"incidents/{alerts[0]['id']}")["has_clip"])
        home.watcher.request("POST", f"api/incidents/{alerts[0]['id']}/acknowledge")
        if home.watcher.get("status")["open"]:
            row["sensor"] = until(lambda: assistant.states()["binary_sensor.hall_fall"] == "on", 60)
    home.get_up()
    until(lambda: assistant.states()["binary_sensor.hall_fall"] == "off", 60)
    return row | {"stored": len(home.watcher.get("incidents"))}


def conversation(home, assistant, subscriber):
    """Anna answers one fall from ntfy, and another from Home Assistant's notification."""
    began = next_second()
    home.fall()
    (alarm,) = until(lambda: home.anna(began))
    (button,) = alarm["actions"]
    requests.get(button["url"], timeout=9)
    seen = {"answer_when_fetched": home.watcher.get("incidents")[0]["acknowledged_by"]}
    requests.request(button["method"], button["url"], timeout=9)
    seen["answer_when_tapped"] = home.watcher.get("incidents")[0]["acknowledged_by"]
    seen["occupancy"] = assistant.states()["binary_sensor.hall_occupancy"]
    home.get_up()
    wait_for_message(home, began, "up again")
    seen["anna"] = [(each["title"], each.get("priority", 3)) for each in home.anna(began)]

    home.fall()
    until(lambda: len(subscriber.on("phone")) == 3)
    shown = [json.loads(each) for each in subscriber.on("phone")]
    seen["phone"] = [each["title"] for each in shown]
    assistant.post("events/mobile_app_notification_action", action=shown[2]["data"]["actions"][1]["action"])
    seen["false_alarms"] = len(until(lambda: home.watcher.get("incidents", status="false-alarm")))
    home.get_up()

    assistant.post("services/switch/turn_on", entity_id="switch.hall_snooze")
    (snooze,) = until(lambda: home.watcher.get("status")["snoozes"])
    seen["snooze_minutes"] = round((datetime.fromisoformat(snooze["until"]).timestamp() - time.time()) / 60)
    assistant.post("services/switch/turn_off", entity_id="switch.hall_snooze")
    until(lambda: not home.watcher.get("status")["snoozes"])
    return seen


def renamed(home, assistant):
    home.rig.settings(home.settings.replace('name = "hall"', 'name = "lobby"'))
    until(lambda: assistant.states().get("binary_sensor.lobby_fall") == "off")
    return [entity for entity in assistant.states() if ".hall_" in entity]


if __name__ == "__main__":
    subprocess.run([find_program("ip"), "link", "set", "lo", "up"], check=True)
    with Rig(Path.cwd()) as rig:
        home = Household(rig, Path(sys.argv[1]))
        assistant, subscriber = HomeAssistant(rig, home.broker), rig.subscriber(home.broker)
        home.start()
        until(lambda: assistant.states().get("binary_sensor.hall_fall") == "off", 60)
        try:
            print(json.dumps({"conversation": conversation(home, assistant, subscriber)}), flush=True)
            # Failing analysis stays a trouble for a minute, so nothing waits behind it.
            for name, (failure, trouble) in sorted(
                (FAILURES | RESTARTS).items(), key=lambda row: "analysis" in row[0]
            ):
                print(json.dumps({name: row_of(home, assistant, failure, trouble)}), flush=True)
            print(json.dumps({"left by a renamed camera": renamed(home, assistant)}))
        finally:
            print(home.watcher.log, file=sys.stderr)
