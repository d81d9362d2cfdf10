"""Simulated people and videos for the tests."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from betimes.core.keypoints import keypoints_of
from betimes.core.types import Frame, Impact, Look, Observation, Track, Verdict
from betimes.perception.io.mot import TrackFile
from betimes.pipeline.camera import replay
from betimes.pipeline.plan import RunOptions, SiteSettings, build_plan
from betimes.synthetic import routines
from betimes.synthetic.demo import write_video
from betimes.synthetic.figure import Camera, Move
from betimes.synthetic.routines import ALL_FOURS, PRONE, SQUAT, STAND, WALK, Routine
from betimes.synthetic.tracks import observe_routine
from betimes.video.writer import ClipWriter

SIDE_VIEW = Camera((640, 480), focal=700, distance=3.0, height=0.9, bearing=90)
FALL = [Move(STAND, 1.5), Move(PRONE, 0.8, free=True), Move(PRONE, 4.0)]
GET_UP = [Move(ALL_FOURS, 1.0), Move(SQUAT, 1.0), Move(STAND, 1.0), Move(STAND, 2.5)]
FALL_ONLY = build_plan(options=RunOptions(["fall"]))


def act(moves, camera=SIDE_VIEW):
    """Without the faults of perception."""
    return observe_routine(Routine(STAND, moves), camera, np.random.default_rng(1), faults=False)


def random_scene(name, seed):
    rng = np.random.default_rng(seed)
    routine = (routines.random_fall if name in routines.FALLS else routines.random_activity)(name, rng)
    return observe_routine(routine, replace(SIDE_VIEW, bearing=rng.uniform(0, 360)), rng, faults=False)


def alerts_of(observations, plan=FALL_ONLY):
    return [alert for step in replay("scene", observations, plan) for alert in step.alerts]


def plan_of(settings, kinds=""):
    parsed = SiteSettings.parse(settings, Path("site.toml"))
    return build_plan(SiteSettings(parsed.site), RunOptions(kinds.split(","), None, *parsed.site.cameras[:1]))


def walkers(*paths, rate=10, noise=0.0, dropped=0.0, pixels=50, seed=0):
    """Boxes whose feet follow paths of (time, x, y), in a picture 20 body heights wide and 10 high."""
    rng, unseen = np.random.default_rng(seed), np.full((17, 3), np.nan)
    paths = [np.array(path, float).T for path in paths]
    scene = []
    for time in np.arange(0, max(path[0, -1] for path in paths) + 1e-6, 1 / rate):
        tracks = []
        for id, (times, xs, ys) in enumerate(paths, 1):
            if times[0] - 1e-6 <= time <= times[-1] + 1e-6 and rng.random() >= dropped:
                x, y = np.interp(time, times, xs), np.interp(time, times, ys)
                xyxy = (np.array([x - 0.2, y - 1, x + 0.2, y]) + rng.normal(0, noise, 4)) * pixels
                tracks.append(Track(id, xyxy, unseen, unseen[:3, :2], True))
        scene.append(Observation(float(time), (20 * pixels, 10 * pixels), tuple(tracks)))
    return scene


def confirmed(alerts):
    return [alert for alert in alerts if alert.stage == "confirmed"]


def story(alerts):
    return [alert.reason or alert.stage for alert in alerts]


def moved(observations, id=None, dx=0.0, scale=1.0, since=-1.0):
    def move(track):
        return replace(
            track,
            id=id or track.id,
            xyxy=track.xyxy * scale + [dx, 0, dx, 0],
            joints=track.joints * scale + [dx, 0, 0],
            flow=track.flow * scale,
        )

    return [
        replace(seen, tracks=tuple(map(move, seen.tracks)), size=tuple(round(s * scale) for s in seen.size))
        if seen.time >= since
        else seen
        for seen in observations
    ]


def together(first, second):
    return [replace(a, tracks=a.tracks + b.tracks) for a, b in zip(first, second, strict=False)]


def looked_at(scene, time, impact=(), since=None, **verdict):
    """The scene with one simulated look, at whoever was last in view by that time."""
    at = next(number for number, seen in enumerate(scene) if seen.time >= time)
    box = next(seen.tracks[0].xyxy for seen in reversed(scene[: at + 1]) if seen.tracks)
    degrees = Verdict(**dict.fromkeys(Verdict._fields, 0.0) | verdict)
    look = Look(scene[at].time, time - 1 if since is None else since, box, degrees, Impact(*impact))
    return [*scene[:at], replace(scene[at], looks=(look,), has_update=True), *scene[at + 1 :]]


def write_clip(file, images, rate=25):
    file.parent.mkdir(parents=True, exist_ok=True)
    with ClipWriter(file) as writer:
        for number, image in enumerate(images):
            writer.write(Frame(number / rate, image))
    return file


def draw_clip(file, moves):
    """The demo's figure walks into the middle of its room, and makes these moves."""
    file.parent.mkdir(parents=True, exist_ok=True)
    write_video(file, Routine(WALK, [Move(WALK, 2.2, travel=1.5), Move(STAND, 0.5, travel=0.1), *moves]))
    return file


def stick_masks(action, seed, frames=40):
    """White on black: a figure that waves, hops, walks, or waves while it hops."""
    rng = np.random.default_rng(seed)
    size, pace, phase = rng.uniform(65, 85), rng.uniform(0.32, 0.42), rng.uniform(0, 6)
    for frame in range(frames):
        beat = np.sin(phase + pace * frame)
        x = 50 + (2 * frame if action == "walk" else 20)
        feet = 125 - (12 * abs(beat) if "hop" in action else 0)
        image = np.zeros((144, 180, 3), np.uint8)

        def limb(start, end, width, image=image, x=x, feet=feet):
            a, b = ((round(x + size * dx), round(feet - size * up)) for dx, up in (start, end))
            cv2.line(image, a, b, (255, 255, 255), round(width * size))

        limb((0, 0.92), (0, 0.92), 0.15)
        limb((0, 0.5), (0, 0.76), 0.2)
        stride = 0.22 * beat if action == "walk" else 0.04
        for side in (1, -1):
            limb((0, 0.5), (side * stride, 0.03), 0.09)
        raised = 1.9 + 0.8 * beat if "wave" in action else 0.2
        limb((0, 0.78), (0.4 * np.sin(raised), 0.78 - 0.4 * np.cos(raised)), 0.07)
        yield image


def drive(start, *legs):
    """A path for `road`, from (x, y, x speed, y speed) and legs of (seconds, x and y acceleration)."""
    state, path, now = np.array(start, float), [], 0.0
    for seconds, *push in legs:
        for _ in range(round(seconds * 50)):
            path.append((now, *state[:2]))
            state += np.r_[state[2:], push] / 50
            now += 0.02
    return path


def road(folder, vehicles, people=(), objects=(), noise=0.0, seed=0):
    """Simulated boxes, through a track file. A unit is 2.5 m: a car's length in the cues, and 50 pixels."""
    rng, rows = np.random.default_rng(seed), []
    sorts = [(3, 1.5, 0.67, vehicles), (1, 0.25, 0.7, people), (2, 0.2, 0.2, objects)]
    paths = [(*sort, np.array(path).T) for *sort, each in sorts for path in each]
    for id, (sort, width, height, (times, xs, ys)) in enumerate(paths, 1):
        for frame in range(round(times[0] * 15), int(times[-1] * 15) + 1):
            x, y = (np.interp(frame / 15, times, each) for each in (xs, ys))
            box = (np.array([x - width / 2, y - height, width, height]) + rng.normal(0, noise, 4)) * 50
            rows.append(",".join(map(str, [frame + 1, id, *box, 1, sort, 1])))
    (folder / "road.txt").write_text("\n".join(rows))
    return list(TrackFile(folder / "road.txt", 15, (2000, 1000)))


def keypoints_in(scene):
    """Return (frames, 17, 3) keypoints of the one person in a scene, and the frames' times."""
    return np.array([keypoints_of(seen.tracks[0].joints) for seen in scene]), [seen.time for seen in scene]


def waving(seed):
    rng = np.random.default_rng(seed)
    wave = [
        Move(STAND._replace(arms=arms + rng.uniform(-10, 10)), rng.uniform(0.3, 0.5))
        for arms in (165, 110) * 4
    ]
    return act([Move(STAND, 1), *wave], replace(SIDE_VIEW, bearing=rng.uniform(50, 130)))


def write_keypoint_clips(folder):
    """Write simulated clips of waving, and of other things, as NumPy files in a folder for each label."""
    others = [random_scene(name, 1) for name in ("sit down", "pick up", "squat")]
    for label, scenes in (("wave", map(waving, range(3))), ("none", others)):
        (folder / label).mkdir(parents=True)
        for number, scene in enumerate(scenes):
            points, times = keypoints_in([seen for seen in scene if seen.tracks])
            np.savez(folder / label / f"{number}.npz", keypoints=points, time=times)
    return folder
