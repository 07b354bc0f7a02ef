// What the colours of each overlay mean.

import { COMPASS, element, figure, HAZARDS, make, metres, span, swatch } from "./panels.js";
import { MARKS } from "./shared-shader.js";

const TIME_UNITS = [
  [86400, "days"],
  [3600, "hours"],
  [60, "minutes"],
  [0, "seconds"],
];

function row(kind, ...children) {
  return Object.assign(make("span", ...children), { className: `wide ${kind}` });
}

const entries = (pairs) => Object.entries(pairs).map(([label, color]) => make("span", swatch(color), label));
const bar = (stops) =>
  swatch(`linear-gradient(to right, ${stops.map(([place, color]) => `${color} ${100 * place}%`)})`);
const scale = (from, stops, to) => row("", from, bar(stops), to);
const ticks = (labels) => row("ticks", ...labels.map((label) => make("span", label)));
const note = (text) => row("note", text);

/** The colour at a place from 0 to 1 along a ramp. */
function along(stops, place) {
  const next = Math.max(
    stops.findIndex(([at]) => at >= place),
    1,
  );
  const [[from, first], [to, second]] = stops.slice(next - 1);
  return `color-mix(in srgb, ${first}, ${second} ${(100 * (place - from)) / (to - from)}%)`;
}

function terrain({ palette: { colors, tiles, ramps }, style, tiles: numbers, hasFriction, isVoxel }) {
  const [cheapest, dearest] = style.costs.map(figure);
  return [
    style.has_relief && scale(metres(style.low), ramps[style.ramp], metres(style.high)),
    (style.tint_plain || hasFriction) && scale(`Cost ≤ ${cheapest}`, ramps.cost, `${dearest}, log`),
    scale("Shallow", ramps.water, "Deep"),
    ...entries({ Mud: colors.mud, Snow: colors.snow, Cliff: colors.cliff }),
    ...entries({ Bush: tiles[numbers.BUSH], Road: tiles[numbers.FLOOR], Wall: tiles[numbers.WALL] }),
    ...entries(isVoxel ? { Soil: tiles[numbers.SOIL], Rock: tiles[numbers.ROCK], Cave: colors.cave } : {}),
    ...entries({ Route: colors.route, Raw: colors["raw route"], Mover: colors.mover }),
    ...entries({ Avoided: MARKS.avoided, Forbidden: MARKS.forbidden, Stuck: colors.stuck }),
  ];
}

function cost(world, { costs: [cheapest, dearest] = world.style.costs }) {
  return [
    row("", bar(world.palette.ramps.cost)),
    ticks([0, 0.25, 0.5, 0.75, 1].map((place) => figure(cheapest * (dearest / cheapest) ** place))),
    note(`Cost${world.hasFriction ? " × friction" : ""}, on a logarithmic scale`),
  ];
}

function islands({ palette }, { count }) {
  const [largest, ...others] = palette.islands;
  return [
    row("", swatch(largest), "Largest"),
    count > 1 && row("", ...others.slice(0, count - 1).map(swatch), "Others"),
    note(`${count} in all${count > others.length + 1 ? ", so colours repeat" : ""}. Point at one for its number.`),
  ];
}

/** The shaders have the same colours. */
function flow() {
  const color = (step) =>
    `rgb(${[0, 2.1, 4.2].map((lead) => 255 * (0.55 + 0.38 * Math.cos((step * Math.PI) / 4 + lead)))})`;
  const point = (step) => make("span", swatch(color(step)), COMPASS[step].replace(/(\w)\w*-?/g, "$1").toUpperCase());
  const rose = [5, 6, 7, 4, null, 0, 3, 2, 1].map((step) => (step === null ? make("span") : point(step)));
  return [...rose, note("Where water would go. Zoom for arrows.")];
}

/** The rows of a scale in bands of time, and its unit. `color` takes a place from 0 to 1. */
function timeScale({ band, bands }, color) {
  const [size, unit] = TIME_UNITS.find(([from]) => band >= from);
  const edges = Array.from({ length: bands + 1 }, (_, edge) => edge);
  const steps = edges
    .slice(1)
    .flatMap((edge) => [edge - 1, edge].map((end) => [end / bands, color((edge - 0.5) / bands)]));
  return [[row("", bar(steps)), ticks(edges.map((edge) => figure((edge * band) / (size || 1))))], unit];
}

function reach({ palette }, legend) {
  const { bands, blocked, isAnyAngle } = legend;
  if (!bands) return [note(blocked ? `The start is blocked by ${blocked}.` : "Click a start with the Reach tool.")];
  const [rows, unit] = timeScale(legend, (place) => along(palette.ramps.field, place));
  return [...rows, note(`Reached in so many ${unit}, at 1.4 m/s${isAnyAngle ? ", by any-angle ways" : ""}`)];
}

function sight(_, { eye, radius }) {
  if (eye === undefined) return [note("Click a place with the Sight tool.")];
  return [row("key", swatch(MARKS.seen), `Seen from ${metres(eye)} up${radius ? `, within ${metres(radius)}` : ""}`)];
}

function hazard({ palette }) {
  const color = (index) => along(palette.ramps.field, (index + 0.5) / HAZARDS.length);
  return [
    ...HAZARDS.map((meaning, index) => row("key", swatch(color(index)), `H${index + 1}, ${meaning}`)),
    note("By depth and, in real-time water, speed"),
  ];
}

function departures({ palette }, legend) {
  const { band, waits, speed, ahead, closes } = legend;
  if (!band) return [note(waits ? "Looking ahead…" : "Click on safe ground with the Shelter tool.")];
  const key = row(
    "key",
    swatch(palette.colors.caught),
    "No way in time",
    swatch(palette.colors.open),
    "A way stays open",
  );
  if (!closes) return [key, note(`Nothing closes in the ${span(ahead)} of the forecast. Try a spring, or water.`)];
  const [rows, unit] = timeScale(legend, (place) => along(palette.ramps.field, 1 - place));
  return [
    ...rows,
    key,
    note(`Leave within so many ${unit}, at the movers' ${figure(speed)} m/s. Each forecast covers ${span(ahead)}.`),
  ];
}

const LEGENDS = {
  none: terrain,
  cost,
  walkability: () => entries({ Walkable: MARKS.walkable, Steep: MARKS.steep, Blocked: MARKS.blocked }),
  islands,
  flow,
  reach,
  sight,
  hazard,
  departures,
  chunks: ({ palette }) => entries({ Border: palette.colors.text, Entrance: MARKS.entrance, Dirtied: MARKS.rebuilt }),
};

export function showLegend(world, { overlay, legend }) {
  const closeUp = world.isLazy && overlay !== "none" && note("Shown close up. Far land is grey.");
  element("legend").replaceChildren(...[...LEGENDS[overlay](world, legend), closeUp].filter(Boolean));
}
