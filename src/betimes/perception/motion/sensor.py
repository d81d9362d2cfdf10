"""This finds what differs from the empty room, and how it moves."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from betimes.core.quantiles import quantile
from betimes.core.types import FLOW_GRID, Floats, Frame, Image, Ints


@dataclass(frozen=True)
class MotionConfig:
    """These numbers tune background subtraction and optical flow. Levels are out of 255."""

    work_pixels: int = 192 * 144  # enough for a person across a room
    min_work_side: int = 32  # pixels: optical flow needs room for its pyramid
    flow_margin: int = 16  # work pixels of flow round what changes
    least_flow_side: int = 96  # work pixels: a smaller window loses fast limbs
    memory_seconds: float = 30.0  # in which something that was moved becomes background
    doubt_seconds: float = 3.0  # for which newly uncovered room is learned at once
    learn_every: float = 0.7  # seconds between updates of the background
    change_levels: int = 12  # less change than this is noise
    noise_margin: int = 5  # times the median change, in a grainy picture
    edge_levels: int = 24  # the contrast of an edge that shows a knock
    upset_share: float = 0.75  # of the picture's blocks must change for a new view
    least_steady_share: float = 0.3  # of the view must move as one; at a cut, none does
    min_blob_share: float = 0.002  # of the picture: anything smaller is a speck
    new_view_share: float = 0.6  # more foreground than this is a light or a cut, not a person


_CONFIG = MotionConfig()
_UPSET_CELLS = (5, 4)
# On these, the folds of dark clothes count as much as the pattern of a bright room behind them.
_LOG_LEVELS = np.rint(255 * np.log1p(np.arange(256) / 15) / np.log1p(255 / 15)).astype(np.uint8)
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Motion:
    """This holds small maps of one frame. Its methods take and return the full picture's pixels."""

    foreground: Image  # 1 where it differs from the background, shadows aside
    changing: Image  # 1 where it differs from the previous frame
    flow: Floats  # (height, width, 2): pixels a second, placed where they arrived
    scale: Floats  # (2,): map pixels per picture pixel
    seconds: float = 0.0  # since the frame that it was compared with
    is_brief: bool = False  # its foreground is that of an earlier frame
    is_new_view: bool = False  # the background was learned afresh from this frame
    steadied: "Motion | None" = None  # of an upset view: what moved, other than the camera

    @cached_property
    def changed_share(self) -> float:
        return _share(self.changing)

    @cached_property
    def blobs(self) -> list[Floats]:
        """Boxes of the foreground's pieces, largest first."""
        least, scale = _CONFIG.min_blob_share * self.foreground.size, np.concatenate([self.scale, self.scale])
        outlines = cv2.findContours(self.foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        # An outline runs through its pixels' centres, and so leaves out half of each.
        pieces = [(cv2.contourArea(o) + cv2.arcLength(o, True) / 2, *cv2.boundingRect(o)) for o in outlines]
        return [
            np.array([x, y, x + width, y + height]) / scale
            for pixels, x, y, width, height in sorted(pieces, reverse=True)
            if pixels >= least
        ]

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
        if not self.changed_share:
            return np.zeros((*FLOW_GRID[::-1], 2), np.float16)
        # Three samples a side in each cell are enough, and a whole number of them is averaged quickly.
        fine = FLOW_GRID[0] * 3, FLOW_GRID[1] * 3
        flow, changing = (
            cv2.resize(cv2.resize(each, fine), FLOW_GRID, interpolation=cv2.INTER_AREA)
            for each in (cv2.copyTo(self.flow, self.changing), self.changing.astype(np.float32))
        )
        return (flow / np.maximum(changing, 0.1)[..., None] / self.scale).astype(np.float16)

    def foreground_share(self, xyxy: Floats) -> float:
        return _share(self.foreground[_window(xyxy, self.scale)])

    def changing_share(self, xyxy: Floats) -> float:
        return _share(self.changing[_window(xyxy, self.scale)])

    def flow_at(self, points: Floats) -> Floats:
        """(n, 2). That of an unknown point is arbitrary."""
        return self.flow[self._cells(points)] / self.scale

    def _cells(self, points: Floats) -> tuple[Ints, Ints]:
        height, width = self.foreground.shape
        columns, rows = np.minimum(np.fmax(points * self.scale, 0), (width - 1, height - 1)).astype(int).T
        return rows, columns

    def foreground_under(self, joints: Floats) -> float:
        """The share of the seen joints that lie on foreground."""
        return _share(self.foreground[self._cells(joints[~np.isnan(joints[:, 0]), :2])])

    def velocity(self, xyxy: Floats) -> Floats:
        """The flow of the body in a box, as `Track.flow`, leaving out the room behind it."""
        window = _window(xyxy, self.scale)
        body = (self.foreground[window] | self.changing[window]).view(bool)
        if not self.changed_share or not (count := np.count_nonzero(body)):
            return np.zeros((3, 2))
        speeds = self.flow[window].view(np.complex64)[..., 0][body]  # one mask for x and y
        ranked = np.sort([speeds.real, speeds.imag])
        summary = np.array([ranked[:, count // 5], ranked.sum(axis=1) / count, ranked[:, -1 - count // 5]])
        return summary * min(count / body.size / 0.15, 1) / self.scale  # a few specks are not the body


class MotionSensor:
    """The sensor keeps a Gaussian-mixture background without shadows, and measures dense optical flow."""

    def __init__(self, lightest_body: float = 0.65, for_bodies: bool = False) -> None:
        """What keeps the room's colour, and more than `lightest_body` of its brightness, is shadow.

        `for_bodies` takes short cuts that suit a person's movement, but blur the speeds of small things.
        """
        self._for_bodies, self.is_crowded = for_bodies, False
        self._background = cv2.createBackgroundSubtractorMOG2(varThreshold=25, detectShadows=True)
        self._background.setNMixtures(3)
        self._background.setShadowThreshold(lightest_body)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._previous: tuple[float, Image] | None = None
        self._doubtful_until: Image | None = None
        self._room: Image = np.empty(0)
        self._shapes: Image | None = None  # the latest foreground
        self._learned_at = 0.0

    def remember(self, frame: Frame) -> None:
        """Measure the next movement from this frame."""
        self._previous = (
            frame.time,
            cv2.cvtColor(_shrunk(frame.image, self._for_bodies)[0], cv2.COLOR_BGR2GRAY),
        )

    def update(
        self, frame: Frame, everyone: Iterable[Floats], proven: Iterable[Floats], is_brief: bool = False
    ) -> Motion:
        """Nothing is learned inside the `proven` boxes, so someone who lies still stays foreground."""
        small, scale = _shrunk(frame.image, self._for_bodies)
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        previous, self._previous = self._previous, (frame.time, grey)
        if previous is None:
            return self._start_again(small, scale)
        difference = cv2.absdiff(grey, previous[1])
        if _is_upset(difference, previous[1]) and not _only_trembles(grey, previous[1], difference):
            return replace(
                self._start_again(small, scale), steadied=self._steadied(grey, previous, frame.time, scale)
            )
        if not is_brief or self._shapes is None:
            levelled = _at_exposure_of(self._room, small)
            self._shapes, is_brief = self._foreground(levelled), False
            if _share(self._shapes) > _CONFIG.new_view_share:
                return self._start_again(small, scale)
            self._uncover(frame.time, levelled, self._shapes, _covered(everyone, scale, grey.shape))
            if (unlearned := frame.time - self._learned_at) >= _CONFIG.learn_every:
                self._learned_at = frame.time
                cv2.copyTo(self._room, _covered(proven, scale, grey.shape), levelled)
                self._learn(levelled, min(unlearned / _CONFIG.memory_seconds, 0.05))

        elapsed, noise = frame.time - previous[0], quantile(difference[::4, ::4].astype(np.int32))
        least = int(min(max(_CONFIG.change_levels, _CONFIG.noise_margin * noise), 3 * _CONFIG.change_levels))
        changing = (difference > least).view(np.uint8)
        flow = self._flow_round(changing, grey, previous[1], elapsed)
        return Motion(self._shapes, changing, flow, scale, elapsed, is_brief)

    def _flow_round(self, changing: Image, grey: Image, before: Image, elapsed: float) -> Floats:
        flow = np.zeros((*grey.shape, 2), np.float32)
        left, top, width, height = cv2.boundingRect(changing)
        if width and (self.is_crowded or not self._for_bodies):
            flow[:] = self._flow.calc(grey, before, flow) / -elapsed
        elif width:
            window = _span(top, height, grey.shape[0]), _span(left, width, grey.shape[1])
            now, then = (cv2.LUT(each[window], _LOG_LEVELS) for each in (grey, before))
            flow[window] = self._flow.calc(now, then, flow[window].copy()) / -elapsed
        return flow

    def _uncover(self, time: float, levelled: Image, foreground: Image, occupied: Image) -> None:
        """Whoever was there at the start was learned as room. What they uncover replaces them at once."""
        if self._doubtful_until is None:
            self._doubtful_until = np.where(occupied, np.inf, -np.inf).astype(np.float32)
        patch = ((self._doubtful_until > time) > occupied.view(bool)).view(np.uint8)
        if _share(patch & foreground) > _CONFIG.min_blob_share / 2:
            self._learn(cv2.copyTo(levelled, patch, self._room), 1)
            np.minimum(
                self._doubtful_until, time + _CONFIG.doubt_seconds, out=self._doubtful_until, where=patch > 0
            )
            foreground &= 1 - patch

    def _learn(self, small: Image, rate: float) -> None:
        self._background.apply(small, learningRate=rate)
        self._room = small.copy() if rate == 1 else self._background.getBackgroundImage()

    def _steadied(
        self, grey: Image, previous: tuple[float, Image], time: float, scale: Floats
    ) -> Motion | None:
        """A struggle still shows in a shaking view, once the camera's own movement is taken out."""
        shift = self._flow.calc(grey, previous[1], np.zeros((*grey.shape, 2), np.float32))
        pixels = np.indices(grey.shape, np.float32)[::-1].transpose(1, 2, 0)
        points, moved = (each[4::8, 4::8].reshape(-1, 2) for each in (pixels, pixels + shift))
        camera, fitting = cv2.estimateAffinePartial2D(points, moved, ransacReprojThreshold=1.0)
        if camera is None or fitting.mean() < _CONFIG.least_steady_share:
            return None
        back = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        aligned = cv2.warpAffine(
            previous[1], camera, grey.shape[::-1], grey.copy(), back, cv2.BORDER_TRANSPARENT
        )
        changing = (cv2.absdiff(grey, aligned) > _CONFIG.change_levels).astype(np.uint8)
        own = (pixels + shift - cv2.transform(np.ascontiguousarray(pixels), camera)) / (previous[0] - time)
        return Motion(changing, changing, own.astype(np.float32), scale)

    def assume_room(self, image: Image) -> None:
        """Replace the background."""
        self._learn(_shrunk(image, self._for_bodies)[0], 1)

    def _start_again(self, small: Image, scale: Floats) -> Motion:
        self._learn(small, 1)
        self._doubtful_until = self._shapes = None
        nothing = np.zeros(small.shape[:2], np.uint8)
        return Motion(
            nothing, nothing + 1, np.full((*nothing.shape, 2), np.nan, np.float32), scale, is_new_view=True
        )

    def _foreground(self, small: Image) -> Image:
        solid = (self._background.apply(small, learningRate=0) == 255).view(np.uint8)  # shadows are 127
        return cv2.morphologyEx(cv2.morphologyEx(solid, cv2.MORPH_OPEN, _SPECK), cv2.MORPH_CLOSE, _GAP)


def _is_upset(difference: Image, before: Image) -> bool:
    """Edges have changed all over the view, as at a knock, a cut or a light. A person changes only a part."""
    changed = difference > 3 * _CONFIG.change_levels // 2
    if _share(changed) < 0.02 or math.prod(cv2.boundingRect(changed.view(np.uint8))[2:]) < changed.size / 4:
        return False
    edges = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _CONFIG.edge_levels
    total, moved = (_block_shares(each) for each in (edges, edges & changed))
    total, moved = total[total > 0.03], moved[total > 0.03]
    return len(total) >= 8 and bool((moved > 0.25 * total).mean() >= _CONFIG.upset_share)


def _only_trembles(grey: Image, before: Image, difference: Image) -> bool:
    """Nearly every pixel is as one of its neighbours was. A camera in the wind must go on watching."""
    near = np.ones((3, 3), np.uint8)
    beyond = cv2.max(
        cv2.subtract(grey, cv2.dilate(before, near)), cv2.subtract(cv2.erode(before, near), grey)
    )
    return bool((beyond > _CONFIG.change_levels).sum() < 0.35 * (difference > _CONFIG.change_levels).sum())


def _at_exposure_of(background: Image, picture: Image) -> Image:
    """Undo the camera's automatic exposure and white balance, which react to whoever walks in."""
    wanted, got = (image[3::6, 3::6].reshape(-1, 3).T.astype(np.float32) for image in (background, picture))
    telling = ((got > 20) & (got < 245)).all(axis=0)
    if telling.sum() < got.shape[1] / 2:
        return picture.copy()
    gains = [min(max(quantile(ratios), 0.75), 1.33) for ratios in wanted[:, telling] / got[:, telling]]
    return cv2.transform(picture, np.diag(gains))


def _shrunk(image: Image, roughly: bool) -> tuple[Image, Floats]:
    """With its pixels per picture pixel. Averaging is quick only by exactly two."""
    height, width = image.shape[:2]
    share = math.sqrt(_CONFIG.work_pixels / (width * height))
    size = max(round(width * share), _CONFIG.min_work_side), max(round(height * share), _CONFIG.min_work_side)
    if roughly and share < 0.4:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR if roughly else cv2.INTER_AREA), np.array(
        [size[0] / width, size[1] / height]
    )


def _share(mask: Image) -> float:
    return np.count_nonzero(mask) / mask.size


def _block_shares(mask: Image) -> Image:
    columns, rows = _UPSET_CELLS
    whole = mask[: len(mask) // rows * rows, : mask.shape[1] // columns * columns]
    return cv2.resize(whole.astype(np.float32), _UPSET_CELLS, interpolation=cv2.INTER_AREA)


def _span(start: int, length: int, limit: int) -> slice:
    """With a margin, and in steps that the flow's pyramid halves evenly."""
    middle, length = start + length // 2, (math.ceil(length / _CONFIG.flow_margin) + 2) * _CONFIG.flow_margin
    length = min(max(length, _CONFIG.least_flow_side), limit)
    start = min(max(middle - length // 2, 0), limit - length)
    return slice(start, start + length)


def _covered(people: Iterable[Floats], scale: Floats, shape: tuple[int, ...]) -> Image:
    mask = np.zeros(shape, np.uint8)
    for xyxy in people:
        mask[_window(xyxy, scale)] = 1
    return mask


def _window(xyxy: Floats, scale: Floats) -> tuple[slice, slice]:
    """Rows and columns of a map; never empty for a box that touches the picture."""
    (left, top, right, bottom), (across, down) = xyxy.tolist(), scale.tolist()
    return (
        slice(max(int(top * down) - 1, 0), max(int(bottom * down), 0) + 1),
        slice(max(int(left * across) - 1, 0), max(int(right * across), 0) + 1),
    )
