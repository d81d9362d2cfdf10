"""What a busy machine says, and what it puts off."""

import threading
from types import SimpleNamespace

import numpy as np

from betimes.config.service import Storage
from betimes.core.types import Frame
from betimes.service import upkeep
from betimes.service.cameras.health import ViewHealth
from tests.support.rig import until


def test_a_camera_that_is_late_is_overloaded_although_it_skips_nothing():
    health, image = ViewHealth(0, 60), np.zeros((36, 64, 3), np.uint8)
    for time in np.arange(0, 8, 0.08):
        health.note(Frame(time, image), time)
    assert health.overload(8, late=1) is None
    assert "alerts come 5 s late" in health.overload(8, late=5)


def test_clips_wait_until_the_cameras_have_caught_up_and_none_is_lost(monkeypatch):
    cpu, written = SimpleNamespace(is_overloaded=True), {name: threading.Event() for name in "abc"}
    monkeypatch.setattr(upkeep, "shared_cpu", lambda: cpu)
    monkeypatch.setattr(upkeep.Upkeep, "_adopt_drafts", lambda _: None)
    keeper = upkeep.Upkeep(SimpleNamespace(get=lambda _: None), None, Storage())

    def keep(name, is_draft=False):
        keeper.keep(
            SimpleNamespace(
                is_draft=is_draft, alert=SimpleNamespace(id=name), write=lambda _: written[name].set()
            )
        )

    keep("a")
    keep("b", is_draft=True)
    assert not written["a"].wait(0.5)
    cpu.is_overloaded = False
    until(written["a"].is_set)
    cpu.is_overloaded = True
    keep("c")
    keeper.finish()
    assert written["c"].is_set() and not written["b"].is_set()
