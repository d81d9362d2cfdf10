import { el } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [30, 470, 40, 170];
const STAGES = [["early", "It has begun"], ["confirmed", "It happened"]];

// Both memberships, in seconds from the early alert. Dashes mark the thresholds and the alerts.
export function curvePlot({ curve, thresholds, alerts }) {
  if (curve.length < 2) return null;
  const [start, end, begun] = [curve[0][0], curve.at(-1)[0], alerts[0].time];
  const x = (time) => LEFT + ((time - start) / (end - start)) * (RIGHT - LEFT);
  const y = (degree) => BOTTOM - degree * (BOTTOM - TOP);
  const step = Math.ceil((end - start) / 8);
  const ticks = [];
  for (let tick = Math.ceil((start - begun) / step) * step; begun + tick <= end; tick += step) ticks.push(tick);
  return el(
    "svg",
    { class: "curve", viewBox: "0 0 485 195", role: "img", "aria-label": "Memberships over time" },
    [0, 1].map((degree) => [
      el("line", { x1: LEFT, x2: RIGHT, y1: y(degree), y2: y(degree) }),
      el("text", { x: 12, y: y(degree) + 4 }, `${degree}`),
    ]),
    ticks.map((tick) => el("text", { x: x(begun + tick), y: 190, "text-anchor": "middle" }, `${tick} s`)),
    STAGES.map(([stage, words], at) => [
      el("text", { class: stage, x: LEFT + 110 * at, y: 18 }, words),
      el("line", { class: `${stage} dashed`, x1: LEFT, x2: RIGHT, y1: y(thresholds[at]), y2: y(thresholds[at]) }),
      alerts
        .filter((alert) => alert.stage === stage && alert.time >= start)
        .map(({ time }) => el("line", { class: `${stage} dashed`, x1: x(time), x2: x(time), y1: TOP - 8, y2: BOTTOM })),
      el("polyline", { class: stage, points: curve.map((point) => `${x(point[0])},${y(point[at + 1])}`).join(" ") }),
    ]),
  );
}
