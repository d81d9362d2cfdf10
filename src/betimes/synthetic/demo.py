"""Draw the demo's video: a figure walks, sits, stands, then falls."""

from pathlib import Path

import cv2
import numpy as np

from betimes.core.types import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Floats, Frame, Image
from betimes.synthetic.figure import Camera, Move, Posture, perform
from betimes.synthetic.routines import PERCH, PRONE, SIT, STAND, WALK, Routine
from betimes.video.writer import ClipWriter

_RATE = 25
_CAMERA = Camera((640, 360), focal=760, distance=3.8, height=1.0, bearing=-62, target=(1.45, 0, 0.5))
_SKIN, _SHIRT, _TROUSERS, _DARK = (140, 172, 224), (70, 70, 200), (110, 70, 45), (35, 35, 45)
_WALL, _FLOOR, _STOOL = (232, 236, 238), (178, 198, 210), (120, 150, 110)
_TO_STOOL = 1.0

ROUTINE = Routine(
    WALK,
    [
        Move(WALK, 1.6, travel=_TO_STOOL - 0.1),
        Move(STAND, 0.5, travel=0.1),
        Move(SIT._replace(torso=20), 1.5),
        Move(SIT, 1.0),
        Move(PERCH, 0.7),
        Move(STAND, 0.8),
        Move(WALK, 0.4, travel=0.15),
        Move(WALK, 0.8, travel=0.45),
        Move(Posture(45, 15, 35, arms=60), 0.55, travel=0.1, free=True),
        Move(PRONE, 0.3, travel=0.05, free=True),
        Move(PRONE, 3.0),
    ],
)


def write_video(file: Path, routine: Routine = ROUTINE) -> None:
    times = np.arange(0, routine.seconds, 1 / _RATE)
    room = _room()
    with ClipWriter(file) as writer:
        for time, joints in zip(times, perform(routine.start, routine.moves, times), strict=True):
            writer.write(Frame(float(time), _with_figure(room, _CAMERA.project(joints))))


def _room() -> Image:
    image = np.full((*_CAMERA.size[::-1], 3), _WALL, np.uint8)
    image[215:] = _FLOOR
    corners = (
        np.array(np.meshgrid([_TO_STOOL - 0.38, _TO_STOOL - 0.14], [-0.13, 0.13], [0, 0.24])).reshape(3, -1).T
    )
    cv2.fillConvexPoly(
        image, cv2.convexHull(_CAMERA.project(corners)[:, :2].astype(np.int32)), _STOOL, cv2.LINE_AA
    )
    cv2.putText(image, "SYNTHETIC SCENE", (470, 348), cv2.FONT_HERSHEY_SIMPLEX, 0.55, _DARK, 1, cv2.LINE_AA)
    return image


def _with_figure(room: Image, joints: Floats) -> Image:
    image, stature = room.copy(), _CAMERA.focal / joints[HIPS, 2].mean()
    points = joints[:, :2]

    def limb(start: Floats, end: Floats, colour: tuple[int, int, int], thickness: float) -> None:
        ends = np.rint([start, end]).astype(np.int32)
        cv2.polylines(image, [ends], False, colour, max(round(thickness * stature), 1), cv2.LINE_AA)

    def arm(side: int, shade: int) -> None:
        limb(points[ELBOWS[side]], points[WRISTS[side]], _SKIN, 0.045)
        limb(points[SHOULDERS[side]], points[ELBOWS[side]], (_SHIRT[0] - shade, _SHIRT[1] - shade, 170), 0.06)

    arm(0, 30)
    for side in (0, 1):
        limb(points[HIPS[side]], points[KNEES[side]], _TROUSERS, 0.09)
        limb(points[KNEES[side]], points[ANKLES[side]], _TROUSERS, 0.065)
        shin = points[ANKLES[side]] - points[KNEES[side]]
        limb(points[ANKLES[side]], points[ANKLES[side]] + 0.25 * np.array([shin[1], -shin[0]]), _DARK, 0.05)
    head, neck = points[[3, 4]].mean(axis=0), points[SHOULDERS].mean(axis=0)
    limb(neck, head, _SKIN, 0.05)
    for side in (0, 1):
        limb(0.85 * points[SHOULDERS[side]] + 0.15 * points[HIPS[side]], points[HIPS[side]], _SHIRT, 0.1)
    limb(points[SHOULDERS[0]], points[SHOULDERS[1]], _SHIRT, 0.07)
    crown = head + 0.15 * (head - neck) - 0.15 * (points[0] - head)
    limb(crown, crown, _DARK, 0.13)
    limb(head, head + 0.15 * (points[0] - head), _SKIN, 0.115)
    for feature in points[[1, 2]]:
        limb(feature, feature, _DARK, 0.014)
    arm(1, 15)
    return image
