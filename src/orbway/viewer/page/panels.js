// What the panels say. Everything is set as text, because titles and names come from users' files.

import { MARKS } from "./shared-shader.js";

export const element = (id) => document.getElementById(id);

export function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export function swatch(background) {
  const made = make("i");
  made.style.background = background;
  return made;
}

const number = (value, digits = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

/** A number of any size, to three digits. */
function figure(value) {
  const rounded = Number(value.toPrecision(3));
  return rounded && (rounded < 1e-3 || rounded >= 1e6) ? rounded.toExponential() : String(rounded);
}

function metres(value) {
  if (value >= 1e9 || (value > 0 && value < 0.01)) return `${figure(value)} m`;
  if (Math.abs(value) >= 1e4) return `${number(value / 1000, Math.abs(value) < 1e6 ? 1 : 0)} km`;
  return `${number(value, Math.abs(value) < 10 ? 2 : Math.abs(value) < 1000 ? 1 : 0)} m`;
}

function duration(seconds) {
  const units = [
    [172800, 86400, "days"],
    [7200, 3600, "h"],
    [120, 60, "min"],
    [1, 1, "s"],
    [0, 1e-3, "ms"],
  ];
  const [, size, name] = units.find(([from]) => seconds >= from);
  return `${number(seconds / size, name === "ms" ? 2 : 1)} ${name}`;
}

/** Fill a list with [name, value] pairs, leaving out those that are false. */
export function showFacts(id, facts) {
  element(id).replaceChildren(
    ...facts.filter(Boolean).flatMap(([name, value]) => [make("dt", name), make("dd", value)]),
  );
}

export function showTitle(world) {
  const size = world.isPlanet ? `6 × ${world.width}²` : `${world.width} × ${world.height}`;
  element("title").replaceChildren(
    world.title,
    make("br"),
    `${size} cells of ${metres(world.cellSize).replace(".00", "")}`,
  );
  document.title = `${world.title} · Orbway`;
}

export function showRoute(route) {
  const waiting = route.ends.length ? "click a goal" : "click a start";
  element("route-status").textContent = route.status?.toLowerCase().replaceAll("_", " ") ?? waiting;
  element("route-status").dataset.found = route.status ? route.status === "FOUND" : "";
  const found = route.status === "FOUND" && [
    ["Cost", metres(route.cost)],
    ["Smoothed", metres(route.smoothCost)],
    ["Length", metres(route.length)],
    ["Climb", metres(route.climb)],
    ["On foot", duration(route.walk)],
  ];
  showFacts("route-facts", [
    ...(found || []),
    route.blocked && ["Blocked", route.blocked],
    route.status && ["Search", duration(route.seconds)],
    route.status && ["Expanded", `${number(route.expanded)} nodes`],
  ]);
}

export function showStatus({ tick, movers, profile }) {
  element("tick").textContent = `tick ${number(tick)}`;
  const counts = Object.entries(movers).filter(([, count]) => count);
  element("mover-counts").textContent =
    counts.map(([state, count]) => `${number(count)} ${state}`).join(", ") || "none";
  const row = ([name, { mean, p99, worst, count }]) => {
    const times = [mean, p99, worst].map((time) =>
      worst || !count ? number(1000 * time, time < 0.01 ? 2 : time < 0.1 ? 1 : 0) : "–",
    );
    return make(
      "tr",
      ...[
        name,
        ...times,
        (count < 0.01 ? 0 : count).toLocaleString("en", {
          notation: "compact",
          maximumSignificantDigits: count < 100 ? 2 : 3,
        }),
      ].map((text) => make("td", text)),
    );
  };
  element("profile").replaceChildren(...Object.entries(profile).map(row));
}

function whyItCosts({ parts }) {
  const causes = parts.map(([cause, cost]) => `${cause} ${cost}`);
  return causes.length > 1 ? `the largest of ${causes.join(", ")}` : parts[0][0];
}

export function showHover(hover, world) {
  element("hover").hidden = !hover;
  if (!hover) return;
  const [lat, lon] = hover.latlon ?? [];
  const cell = world.isPlanet
    ? `Face ${hover.cell[0]}, cell ${hover.cell.slice(1, 3).join(", ")}`
    : `Cell ${hover.cell.slice(0, 2).join(", ")}`;
  element("hover-place").textContent = world.layers.length > 1 ? `${cell}, level ${hover.cell.at(-1)}` : cell;
  showFacts("hover-facts", [
    hover.names.length && ["Name", hover.names.join(", ")],
    hover.latlon && [
      "Place",
      `${number(Math.abs(lat), 2)}° ${lat < 0 ? "S" : "N"}, ${number(Math.abs(lon), 2)}° ${lon < 0 ? "W" : "E"}`,
    ],
    hover.height !== null && ["Height", `${metres(hover.height)}, slope ${number(hover.slope)}°`],
    ["Water", hover.water ? metres(hover.water) : "none"],
    ["Cost", hover.blocked ? "can't be walked on" : String(hover.cost)],
    ["Why", hover.blocked ?? whyItCosts(hover)],
    hover.friction !== 1 && ["Friction", hover.friction === null ? "impassable" : figure(hover.friction)],
    hover.fences.length && ["Fence", hover.fences.join(", ")],
  ]);
}

export function placeHover(x, y) {
  const card = element("hover");
  const left = x + 22 + card.offsetWidth > innerWidth ? x - 22 - card.offsetWidth : x + 22;
  card.style.translate = `${left}px ${Math.min(y + 20, innerHeight - card.offsetHeight - 8)}px`;
}

export function showLegend(world, overlay) {
  const { colors, tiles, ramps, islands } = world.palette;
  const [cheapest, dearest] = world.style.costs.map(figure);
  const entries = (pairs) => Object.entries(pairs).map(([label, color]) => make("span", swatch(color), label));
  const scale = (from, stops, to) => {
    const row = make(
      "span",
      from,
      swatch(`linear-gradient(to right, ${stops.map(([place, color]) => `${color} ${100 * place}%`)})`),
      to,
    );
    row.className = "wide";
    return [row];
  };
  const tile = (name) => tiles[world.tiles[name]];
  const hues = [0, 1, 2, 3, 4, 5, 6].map((step) => [step / 6, `hsl(${-60 * step} 60% 58%)`]);
  const legends = {
    none: [
      ...scale("Shallow", ramps.water, "Deep"),
      ...entries({
        Mud: colors.mud,
        Snow: colors.snow,
        Cliff: colors.cliff,
        Bush: tile("BUSH"),
        Road: tile("FLOOR"),
        Wall: tile("WALL"),
      }),
      ...entries({ Route: colors.route, Raw: colors["raw route"], Mover: colors.mover }),
    ],
    cost: scale(`Cost ${world.hasFriction ? "× friction " : ""}${cheapest}`, ramps.cost, dearest),
    walkability: entries({ Walkable: MARKS.walkable, Steep: MARKS.steep, Blocked: MARKS.blocked }),
    islands: entries({ Largest: islands[0], Second: islands[1], Third: islands[2] }),
    flow: scale("Heading", hues, "zoom for arrows"),
    chunks: entries({ Border: colors.text, Entrance: MARKS.entrance, Dirtied: MARKS.rebuilt }),
  };
  element("legend").replaceChildren(...legends[overlay]);
}

let noticeTimer;

/** Show a message for a while, or until the next one if it is `lasting`. */
export function showNotice(text, { bad = false, lasting = false } = {}) {
  const notice = element("notice");
  clearTimeout(noticeTimer);
  Object.assign(notice, { textContent: text, hidden: !text }).dataset.bad = bad;
  if (text && !lasting) noticeTimer = setTimeout(() => showNotice(""), 5000);
}
