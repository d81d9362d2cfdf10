"""Cues of a body going down, and of what it does afterwards."""

import math

import numpy as np

from betimes.cues.body import Body, Stature, distance, tilt
from betimes.cues.trail import Trail
from betimes.types import Track

_MEMORY = 3.0


def ramp(x, a, b):
    return min(max((x - a) / (b - a), 0.0), 1.0)


class DescentCues:
    def __init__(self) -> None:
        self._stature = Stature()
        self._places = Trail(11, _MEMORY)
        self._speeds = Trail(23, _MEMORY)
        self._time = None
        self._sunk = self._slid = 0.0

    def update(self, time, track):
        body = Body.of(track)
        elapsed = 0.0 if self._time is None else min(time - self._time, 0.5)
        self._time = time
        h = self._stature.update(body, elapsed)
        if not math.isnan(body.flow_y):
            self._sunk += (body.flow_down if body.flow_y > 0 else body.flow_y) * elapsed
            self._slid += body.flow_x * elapsed
        torso = tilt(body.hips, body.shoulders)
        dz = body.shoulders.depth - body.hips.depth
        torso3=math.degrees(math.atan2(math.hypot(body.shoulders.x - body.hips.x, dz * 0.5), body.hips.y - body.shoulders.y))
        head = body.head.y
        top = body.top
        mid = (body.top + body.bottom) / 2
        shape = math.degrees(math.atan2(body.width, body.height))
        now = np.array([head, body.shoulders.y, body.hips.y, top, self._sunk, body.bottom, -body.height, self._slid, body.ankles.y, torso3, shape])
        self._places.add(time, now)
        unit = np.array([h] * 9 + [1, 1])
        names = "head shoulders hips top flow bottom shrink slide ankles torso shape".split()
        quick = self._places.rate(0.2) / unit
        half = self._places.rate(0.5) / unit
        quick[7], half[7] = abs(quick[7]), abs(half[7])
        d1 = (now - self._places.lowest(1.0)) / unit
        d3 = (now - self._places.lowest(_MEMORY)) / unit
        activity = math.hypot(body.flow_x, body.flow_y) / h
        self._speeds.add(time, np.array([quick[4], quick[2], half[0], half[2], half[3], half[4], d1[3], d1[4], half[9], activity, quick[7],
            min(quick[3], 1.5 * quick[4]), min(half[3], 1.5 * half[4]), min(d1[3], 1.5 * d1[4]),
            quick[4] * ramp(d3[3], .3, .55), quick[4] * ramp(shape, 35, 55), activity * ramp(d3[3], .3, .55), half[10], quick[1] * ramp(d3[3], .3, .55), min(half[6], 2*half[3]), half[3], min(half[1], half[3]), quick[3] * ramp(shape, 35, 55)*ramp(activity,.1,.3)]))
        peak = self._speeds.highest(_MEMORY)
        acc = self._speeds.rate(0.25)
        was = self._places.when_lowest(3, _MEMORY); floor = was[5]
        out = {}
        for k, v in (("q", quick), ("h", half), ("d1", d1), ("d3", d3)):
            out.update({f"{k}_{n}": x for n, x in zip(names, v.tolist())})
        out.update({f"p_{n}": x for n, x in zip("qflow qhips head hips top flow d1top d1flow torso act slide qboth hboth dboth impact impact2 impact3 shape impact4 shrink top2 upper impact5".split(), peak.tolist())})
        out.update(
            q_both=min(quick[3], 1.5 * quick[4]), h_both=min(half[3], 1.5 * half[4]), d1_both=min(d1[3], 1.5 * d1[4]), d3_both=min(d3[3], 1.5 * d3[4]),
            h_shr=min(half[6], 2*half[3]), d3_shr=min(d3[6], 2*d3[3]), share=(top - was[3]) / max(-was[6], .3*h), hshare=(head - was[3]) / max(-was[6], .3*h), low=-self._places.lowest(.5)[6]/h, held=(self._places.lowest(.5)[3]-was[3])/h, headhip=(body.hips.y-head)/h, abrupt=peak[6] / max(d3[3], .3), speedup=quick[4] - half[4], acc=acc[0], act=activity, calm=self._speeds.mean(0.6)[9], vflow=body.flow_y / h,
            rise=(self._places.highest(1.5)[3] - top) / h,
            torso=torso, shape=shape, tall=body.height / h,
            torso3=torso3,
            torsoup=(body.hips.y - body.shoulders.y) / h,
            thigh=tilt(body.knees, body.hips), shin=tilt(body.ankles, body.knees), legs=tilt(body.ankles, body.hips), axis=tilt(body.ankles, body.shoulders),
            headlev=(body.bottom - head) / h, hiplev=(body.bottom - body.hips.y) / h,
            headfloor=(floor - head) / h, hipfloor=(floor - body.hips.y) / h, topfloor=(floor - top) / h, botfloor=(floor - body.bottom) / h,
            offbal=abs((body.shoulders.x + body.hips.x) / 2 - body.ankles.x) / h,
            hipoff=abs(body.hips.x - body.ankles.x) / h,
            fold=distance(body.shoulders, body.ankles) / h,
        )
        return out
