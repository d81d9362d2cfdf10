"""These Prometheus metrics are read from the service when they are asked for."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from betimes.service.cameras.messages import AGE_BOUNDS
from betimes.service.watch import Service

_Family = tuple[type[CounterMetricFamily | GaugeMetricFamily], str, str, Callable[[Any], float]]
_OF_CAMERAS: list[_Family] = [
    (GaugeMetricFamily, "camera_up", "1 while it sees well", lambda c: c.sees),
    (CounterMetricFamily, "frames_analysed", "Frames analysed", lambda c: sum(c.ages.values())),
    (
        CounterMetricFamily,
        "frames_skipped",
        "Frames skipped to keep up",
        lambda c: c.details["frames_skipped"],
    ),
    (CounterMetricFamily, "camera_connections", "Connections made", lambda c: c.details["connections"]),
    (CounterMetricFamily, "camera_faults", "Times that analysis failed", lambda c: c.faults),
]
_OF_OUTPUTS: list[_Family] = [
    (GaugeMetricFamily, "output_up", "1 unless it is failing", lambda o: not o.problem),
    (GaugeMetricFamily, "messages_waiting", "Messages in the outbox", lambda o: o.waiting),
    (CounterMetricFamily, "messages_sent", "Messages delivered", lambda o: o.sent),
    (CounterMetricFamily, "messages_failed", "Attempts that failed", lambda o: o.failed),
]


def registry_of(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Collector(service))
    ProcessCollector(registry=registry)
    return registry


class _Collector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        cameras = {name: each.status for name, each in self._service.cameras.items()}
        incidents, outboxes = self._service.incidents, self._service.router.outboxes
        yield from _each("camera", cameras, _OF_CAMERAS)
        yield from _each("output", {outbox.output.name: outbox for outbox in outboxes}, _OF_OUTPUTS)
        ages = HistogramMetricFamily(
            "betimes_frame_age_seconds", "From arrival to analysed", labels=["camera"]
        )
        for name, camera in cameras.items():
            counts = accumulate(camera.ages[bound] for bound in AGE_BOUNDS)
            ages.add_metric(
                [name], list(zip(map(floatToGoString, AGE_BOUNDS), counts, strict=True)), camera.total_age
            )
        alerts = CounterMetricFamily("betimes_alerts", "Alerts raised", labels=["camera", "kind", "stage"])
        for labels, count in list(incidents.counts.items()):
            alerts.add_metric(labels, count)
        still_open = sum(incident.has_status("open") for incident in incidents.live_incidents())
        yield from (
            ages,
            alerts,
            GaugeMetricFamily("betimes_open_incidents", "Confirmed and open", still_open),
        )


def _each(label: str, objects: dict[str, Any], families: list[_Family]) -> Iterator[Metric]:
    for new_family, name, meaning, value in families:
        family = new_family(f"betimes_{name}", meaning, labels=[label])
        for key, thing in objects.items():
            family.add_metric([key], float(value(thing)))
        yield family
