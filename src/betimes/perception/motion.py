"""What differs from the empty room, and how it moves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from betimes.types import FLOW_GRID, Floats, Frame, Image

_WORK_PIXELS = 192 * 144
_MIN_WORK_SIDE = 32  # optical flow needs room for its pyramid
_MEMORY_SECONDS = 30.0
_DOUBT_SECONDS = 3.0
_CHANGE_LEVELS, _NOISE_MARGIN = 12, 5
_EDGE_LEVELS, _UPSET_CELLS, _UPSET_SHARE = 24, (5, 4), 0.75
_COMMOTION_SPEED, _COMMOTION_SHARE = 0.15, 0.04  # picture lengths a second, over this share of it
_LEAST_STEADY_SHARE = 0.3  # of the view must move as one; at a cut, none does
_MIN_BLOB_SHARE = 0.002
_NEW_VIEW_SHARE = 0.6  # more foreground than this is a light or a cut, not a person
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Motion:
    """Small maps of one frame. Methods take and return the full picture's pixels."""

    foreground: Image  # 1 where it differs from the background, shadows aside
    changing: Image  # 1 where it differs from the previous frame
    flow: Floats  # (height, width, 2): pixels a second, placed where they arrived
    scale: Floats  # (2,): map pixels per picture pixel
    is_new_view: bool = False  # the background was learned afresh from this frame
    steadied: "Motion | None" = None  # of an upset view: what moved, other than the camera

    def blobs(self) -> list[Floats]:
        """Boxes of the foreground's pieces, largest first."""
        stats = cv2.connectedComponentsWithStats(self.foreground)[2][1:]
        stats = stats[np.argsort(-stats[:, 4])]
        return [
            np.array([x, y, x + width, y + height]) / np.tile(self.scale, 2)
            for x, y, width, height, pixels in stats
            if pixels >= _MIN_BLOB_SHARE * self.foreground.size
        ]

    def commotion(self) -> Floats | None:
        """The box of a large, fast movement, if there is one."""
        rows, columns = np.nonzero(self.changing)
        fast = np.hypot(*self.flow[rows, columns].T) > _COMMOTION_SPEED * max(self.changing.shape)
        if fast.sum() < _COMMOTION_SHARE * self.changing.size:
            return None
        return np.quantile([columns[fast], rows[fast]], [0.02, 0.98], axis=1).ravel() / np.tile(self.scale, 2)

    def outline_within(self, xyxy: Floats, apart_from: Iterable[Floats]) -> Floats | None:
        """The box of the bulk of the foreground inside one box and outside some others."""
        shape = self.foreground.shape
        inside = _covered([xyxy], self.scale, shape) & (1 - _covered(apart_from, self.scale, shape))
        rows, columns = np.nonzero(inside & self.foreground)
        if len(rows) < max(0.04 * inside.sum(), 10):
            return None
        (left, top), (right, bottom) = np.quantile([columns, rows], [0.02, 0.98], axis=1)
        return np.array([left - 1, top - 1, right + 2, bottom + 2]) / np.tile(self.scale, 2)

    def grid(self) -> Floats | None:
        """As `Observation.flow`: the mean flow of each cell's changing pixels."""
        if self.is_new_view:
            return self.steadied.grid() if self.steadied else None
        changing = self.changing.astype(np.float32)[..., None]
        means = cv2.resize(
            np.dstack([self.flow * changing, changing]), FLOW_GRID, interpolation=cv2.INTER_AREA
        )
        return (means[..., :2] / np.maximum(means[..., 2:], 0.1) / self.scale).astype(np.float16)

    def foreground_share(self, xyxy: Floats) -> float:
        return float(self.foreground[_window(xyxy, self.scale)].mean())

    def changing_share(self, xyxy: Floats) -> float:
        return float(self.changing[_window(xyxy, self.scale)].mean())

    def foreground_under(self, joints: Floats) -> float:
        """The share of the seen joints that lie on foreground."""
        seen = joints[~np.isnan(joints[:, 0]), :2] * self.scale
        columns, rows = np.minimum(seen.astype(int), np.array(self.foreground.shape[::-1]) - 1).T
        return float(self.foreground[rows, columns].mean())

    def velocity(self, xyxy: Floats) -> Floats:
        """The flow of the body in a box, as `Track.flow`, leaving out the room behind it."""
        window = _window(xyxy, self.scale)
        body = (self.foreground[window] | self.changing[window]) > 0
        speeds = self.flow[window][body] if body.any() else self.flow[:1, 0] * 0
        ranked = np.sort(speeds, axis=0)
        summary = np.array([ranked[len(ranked) // 5], speeds.mean(axis=0), ranked[-1 - len(ranked) // 5]])
        return summary * min(body.mean() / 0.15, 1) / self.scale  # a few specks are not the body


class MotionSensor:
    """A Gaussian-mixture background with shadow removal, and dense optical flow."""

    def __init__(self, lightest_body: float = 0.65) -> None:
        """What keeps the room's colour, and more than `lightest_body` of its brightness, is shadow."""
        self._background = cv2.createBackgroundSubtractorMOG2(varThreshold=25, detectShadows=True)
        self._background.setShadowThreshold(lightest_body)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._previous: tuple[float, Image] | None = None
        self._doubtful_until: Image | None = None

    def update(self, frame: Frame, everyone: Iterable[Floats], proven: Iterable[Floats]) -> Motion:
        """Nothing is learned inside the `proven` boxes, so someone who lies still stays foreground."""
        size = np.array(frame.image.shape[1::-1])
        work_size = np.maximum(np.rint(size * np.sqrt(_WORK_PIXELS / size.prod())), _MIN_WORK_SIDE)
        small = cv2.resize(frame.image, work_size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
        grey, scale = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), work_size / size
        previous, self._previous = self._previous, (frame.time, grey)
        if previous is None:
            return self._start_again(small, scale)
        difference = cv2.absdiff(grey, previous[1])
        noise = float(np.median(difference[::4, ::4]))
        if _is_upset(difference, previous[1]) and not _only_trembles(grey, previous[1], difference):
            return replace(
                self._start_again(small, scale), steadied=self._steadied(grey, previous, frame.time, scale)
            )
        empty_room = self._background.getBackgroundImage()
        levelled = _at_exposure_of(empty_room, small)
        foreground = self._foreground(levelled)
        if foreground.mean() > _NEW_VIEW_SHARE:
            return self._start_again(small, scale)

        elapsed = frame.time - previous[0]
        # Whoever was there at the start was learned as room. What they uncover replaces them at once.
        occupied = _covered(everyone, scale, grey.shape)
        if self._doubtful_until is None:
            self._doubtful_until = np.where(occupied, np.inf, -np.inf)
        patch = (self._doubtful_until > frame.time) & (1 - occupied)
        if (patch & foreground).mean() > _MIN_BLOB_SHARE / 2:
            self._background.apply(cv2.copyTo(levelled, patch, empty_room), learningRate=1)
            np.minimum(
                self._doubtful_until, frame.time + _DOUBT_SECONDS, out=self._doubtful_until, where=patch > 0
            )
            foreground &= 1 - patch
        cv2.copyTo(empty_room, _covered(proven, scale, grey.shape), levelled)
        self._background.apply(levelled, learningRate=min(elapsed / _MEMORY_SECONDS, 0.05))
        flow = np.zeros((*grey.shape, 2), np.float32)
        changing = (difference > min(max(_CHANGE_LEVELS, _NOISE_MARGIN * noise), 3 * _CHANGE_LEVELS)).astype(
            np.uint8
        )
        if changing.any():
            flow = self._flow.calc(grey, previous[1], flow) / -elapsed
        return Motion(foreground, changing, flow, scale)

    def _steadied(
        self, grey: Image, previous: tuple[float, Image], time: float, scale: Floats
    ) -> Motion | None:
        """A struggle still shows in a shaking view, once the camera's own movement is taken out."""
        shift = self._flow.calc(grey, previous[1], np.zeros((*grey.shape, 2), np.float32))
        pixels = np.indices(grey.shape, np.float32)[::-1].transpose(1, 2, 0)
        points, moved = (each[4::8, 4::8].reshape(-1, 2) for each in (pixels, pixels + shift))
        camera, fitting = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=1.0)
        if camera is None or fitting.mean() < _LEAST_STEADY_SHARE:
            return None
        back = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        aligned = cv2.warpAffine(
            previous[1], camera, grey.shape[::-1], grey.copy(), back, cv2.BORDER_TRANSPARENT
        )
        changing = (cv2.absdiff(grey, aligned) > _CHANGE_LEVELS).astype(np.uint8)
        own = (pixels + shift - cv2.transform(np.ascontiguousarray(pixels), camera)) / (previous[0] - time)
        return Motion(changing, changing, own.astype(np.float32), scale)

    def assume_room(self, image: Image) -> None:
        """Replace the background, once a frame has been seen."""
        assert self._previous
        small = cv2.resize(image, self._previous[1].shape[::-1], interpolation=cv2.INTER_AREA)
        self._background.apply(small, learningRate=1)

    def _start_again(self, small: Image, scale: Floats) -> Motion:
        self._background.apply(small, learningRate=1)
        self._doubtful_until = None
        nothing = np.zeros(small.shape[:2], np.uint8)
        return Motion(nothing, nothing + 1, np.full((*nothing.shape, 2), np.nan), scale, is_new_view=True)

    def _foreground(self, small: Image) -> Image:
        solid = (self._background.apply(small, learningRate=0) == 255).astype(np.uint8)  # shadows are 127
        return cv2.morphologyEx(cv2.morphologyEx(solid, cv2.MORPH_OPEN, _SPECK), cv2.MORPH_CLOSE, _GAP)


def _is_upset(difference: Image, before: Image) -> bool:
    """Edges have changed all over the view, as at a knock, a cut or a light. A person changes only a part."""
    changed = difference > 1.5 * _CHANGE_LEVELS
    if changed.mean() < 0.02:
        return False
    edges = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _EDGE_LEVELS
    shares = cv2.resize(
        np.dstack([edges, edges & changed]).astype(np.float32), _UPSET_CELLS, interpolation=cv2.INTER_AREA
    )
    total, moved = shares[shares[..., 0] > 0.03].T
    return len(total) >= 8 and bool((moved > 0.25 * total).mean() >= _UPSET_SHARE)


def _only_trembles(grey: Image, before: Image, difference: Image) -> bool:
    """Nearly every pixel is as one of its neighbours was. A camera in the wind must go on watching."""
    near = np.ones((3, 3), np.uint8)
    beyond = cv2.max(
        cv2.subtract(grey, cv2.dilate(before, near)), cv2.subtract(cv2.erode(before, near), grey)
    )
    return bool((beyond > _CHANGE_LEVELS).sum() < 0.35 * (difference > _CHANGE_LEVELS).sum())


def _at_exposure_of(background: Image, picture: Image) -> Image:
    """Undo the camera's automatic exposure and white balance, which react to whoever walks in."""
    wanted, got = (image[::4, ::4].reshape(-1, 3).astype(np.float32) for image in (background, picture))
    telling = ((got > 20) & (got < 245)).all(axis=1)
    if telling.mean() < 0.5:
        return picture.copy()
    gains = np.clip(np.median(wanted[telling] / got[telling], axis=0), 0.75, 1.33)
    return cv2.transform(picture, np.diag(gains))


def _covered(people: Iterable[Floats], scale: Floats, shape: tuple[int, ...]) -> Image:
    mask = np.zeros(shape, np.uint8)
    for xyxy in people:
        mask[_window(xyxy, scale)] = 1
    return mask


def _window(xyxy: Floats, scale: Floats) -> tuple[slice, slice]:
    """Rows and columns of a map; never empty for a box that touches the picture."""
    left, top, right, bottom = np.maximum(xyxy * np.tile(scale, 2), 0).astype(int)
    return slice(max(top - 1, 0), bottom + 1), slice(max(left - 1, 0), right + 1)
