"""Run Betimes with the faults that `faults.json` in the working folder names, as that file changes."""

import json
import threading
import time
from contextlib import suppress
from pathlib import Path

from betimes.cli import main
from betimes.perception.pose_perception import PosePerception

FAULTS = {}
_true_time, _true_update = time.time, PosePerception.update


def _follow():
    while True:
        with suppress(OSError, ValueError):
            FAULTS.update(json.loads(Path("faults.json").read_text()))
        time.sleep(0.1)


def _update(self, *arguments):
    time.sleep(FAULTS.get("seconds_a_frame", 0))
    if (every := FAULTS.get("raise_every")) and time.monotonic() > FAULTS.get("raised_at", 0) + every:
        FAULTS["raised_at"] = time.monotonic()
        raise RuntimeError("an injected fault")
    return _true_update(self, *arguments)


if __name__ == "__main__":
    time.time, PosePerception.update = lambda: _true_time() + FAULTS.get("clock", 0), _update
    threading.Thread(target=_follow, daemon=True).start()
    main()
