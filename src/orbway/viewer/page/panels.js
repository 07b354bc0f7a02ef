// What the panels say. Everything is set as text, because titles and names come from users' files.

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
export function figure(value) {
  const rounded = Number(value.toPrecision(3));
  return rounded && (rounded < 1e-3 || rounded >= 1e6) ? rounded.toExponential() : String(rounded);
}

export function metres(value) {
  if (value >= 1e9 || (value > 0 && value < 0.01)) return `${figure(value)} m`;
  if (Math.abs(value) >= 1e4) return `${number(value / 1000, Math.abs(value) < 1e6 ? 1 : 0)} km`;
  return `${number(value, Math.abs(value) < 10 ? 2 : Math.abs(value) < 1000 ? 1 : 0)} m`;
}

export function duration(seconds, round = Math.round) {
  const units = [
    [172800, 86400, "days"],
    [7200, 3600, "h"],
    [120, 60, "min"],
    [1, 1, "s"],
    [0, 1e-3, "ms"],
  ];
  const [, size, name] = units.find(([from]) => seconds >= from);
  const digits = name === "ms" ? 2 : 1;
  return `${number(round((seconds / size) * 10 ** digits) / 10 ** digits, digits)} ${name}`;
}

/** A round time, which isn't parted from its unit. */
export const span = (seconds) => duration(seconds).replace(/(\.0)? /, "\u00a0");

/** Fill a list with [name, value] pairs, leaving out those that are false. */
export function showFacts(id, facts) {
  element(id).replaceChildren(
    ...facts.filter(Boolean).flatMap(([name, value]) => [make("dt", name), make("dd", value)]),
  );
}

export function showWork({ canUndo, canRedo, isUnsaved, autosave, trouble }, world) {
  [element("undo").disabled, element("redo").disabled] = [!canUndo, !canRedo];
  element("save").dataset.unsaved = isUnsaved;
  element("save").title = isUnsaved
    ? `Unsaved changes${autosave ? `, with an autosave in ${autosave}` : ""}`
    : "Ctrl-S";
  element("save-trouble").textContent = trouble ? `The autosave failed: ${trouble}` : "";
  document.title = `${isUnsaved ? "● " : ""}${world.title} · Orbway`;
}

export function askToReplace(question) {
  element("replace-question").textContent = question;
  element("replace-card").showModal();
}

export function showTitle(world) {
  const size = world.isPlanet ? `6 × ${number(world.width)}²` : `${number(world.width)} × ${number(world.height)}`;
  element("title").replaceChildren(
    world.title,
    make("br"),
    `${size} cells of ${metres(world.cellSize).replace(".00", "").replace(" ", "\u00a0")}`,
  );
  element("kind").textContent = world.isReal ? "real ground" : "a game";
  document.title = `${world.title} · Orbway`;
}

export function showRoute(route, world) {
  // Friction has a unit of the user's own, so with it a cost isn't a length.
  const cost = (value) =>
    world.hasFriction ? value.toLocaleString("en", { maximumSignificantDigits: 6 }) : metres(value);
  const waiting = route.ends.length ? "click a goal" : "click a start";
  element("route-status").textContent = route.status?.toLowerCase().replaceAll("_", " ") ?? waiting;
  element("route-status").dataset.found = route.status ? route.status === "FOUND" : "";
  // Of a journey that goes on past its first legs, only the outline is known.
  const found =
    route.status === "FOUND" &&
    ("cost" in route
      ? [
          ["Cost", cost(route.cost)],
          ["Length", metres(route.length)],
          ["Climb", metres(route.climb)],
          ["At 1.4 m/s", duration(route.walk)],
          ["Smoothed", `${metres(route.smoothLength)} in ${duration(route.smoothWalk)}`],
          ["Smoothed cost", cost(route.smoothCost)],
        ]
      : [
          ["Estimate", cost(route.estimate)],
          ["Outline", metres(route.length)],
          ["At 1.4 m/s", duration(route.walk)],
        ]);
  element("route-reason").textContent = route.reason ?? "";
  showFacts("route-facts", [
    ...(found || []),
    "seconds" in route && [
      "Search",
      duration(route.seconds) + ("expanded" in route ? `, ${number(route.expanded)} nodes` : ""),
    ],
  ]);
}

export function showEvacuation({ shelters, lost, fates, percent }) {
  const count = `${shelters || "no"} shelter${shelters === 1 ? "" : "s"}`;
  element("shelter-count").textContent = lost ? `${count}, ${lost} won't last` : count;
  showFacts(
    "fates",
    Object.entries(fates).map(([fate, movers]) => movers && [fate[0].toUpperCase() + fate.slice(1), number(movers)]),
  );
  element("foreseeing").hidden = percent === null;
  element("foreseeing").textContent = `The clock waits for a forecast… ${percent}%`;
}

export function showStatus({ tick, seconds, movers, whyStuck, profile }) {
  element("stuck-reason").textContent = whyStuck.length ? `Stuck: ${whyStuck.join("; ")}.` : "";
  element("tick").textContent = `tick ${number(tick)}${seconds ? `, ${duration(seconds)}` : ""}`;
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

function whyItCosts({ parts, penalty }) {
  const causes = parts.map(([cause, cost]) => `${cause} ${cost}`);
  const ground = causes.length > 1 ? `the largest of ${causes.join(", ")}` : parts[0][0];
  return penalty ? `${ground}, × ${penalty[1]} in the zone '${penalty[0]}'` : ground;
}

/** Clockwise from east, as the flow's headings are. */
export const COMPASS = ["east", "south-east", "south", "south-west", "west", "north-west", "north", "north-east"];
/** What each class of water means, from 1. */
export const HAZARDS = [
  "safe for most",
  "unsafe for small cars",
  "unsafe for cars and children",
  "unsafe for everyone",
  "damages buildings",
  "destroys buildings",
];
const EARTH_RADIUS = 6371e3;

/** With the digits that tell one cell from the next. */
function coordinates([lat, lon], world) {
  const cellsInDegree = (Math.PI / 180) * (world.isPlanet ? world.radius : EARTH_RADIUS / world.cellSize);
  const digits = Math.min(Math.max(Math.ceil(Math.log10(cellsInDegree)), 2), 10);
  const angle = (degrees, sides) => `${number(Math.abs(degrees), digits)}° ${sides[Number(degrees < 0)]}`;
  return `${angle(lat, "NS")}, ${angle(lon, "EW")}`;
}

/** A cell has the fact of the overlay that is shown, and no other's. */
function overlayFacts({ walkability, island, heading, reach, beyond, sight, hazard, departure, chunk }) {
  return [
    walkability && ["Walkable", walkability === "walkable" ? "yes" : `no, ${walkability}`],
    island && [
      "Island",
      island.number ? `${number(island.number)} of ${number(island.of)}, with ${number(island.cells)} cells` : "none",
    ],
    heading !== undefined && [
      "Flow",
      heading === null ? "stays here" : `to the ${COMPASS[Math.round(8 * heading) % 8]}`,
    ],
    reach !== undefined && [
      "Reach",
      reach !== null ? duration(reach) : beyond ? `more than ${span(beyond)}` : "out of reach",
    ],
    sight && ["Sight", sight],
    hazard !== undefined && ["Hazard", hazard ? `H${hazard}, ${HAZARDS[hazard - 1]}` : "dry"],
    typeof departure === "string" && ["Leave", departure],
    typeof departure === "number" && ["Leave", `within ${duration(departure, Math.floor)}`],
    chunk && ["Chunk", `${chunk.isEntrance ? "an entrance; " : ""}builds: ${number(chunk.builds)}`],
  ];
}

export function showHover(hover, world) {
  element("hover").hidden = !hover;
  if (!hover) return;
  const cell = world.isPlanet
    ? `Face ${hover.cell[0]}, cell ${hover.cell.slice(1, 3).join(", ")}`
    : `Cell ${hover.cell.slice(0, 2).join(", ")}`;
  element("hover-place").textContent = world.levels > 1 ? `${cell}, level ${hover.cell.at(-1)}` : cell;
  showFacts("hover-facts", [
    hover.names.length && ["Name", hover.names.join(", ")],
    ...overlayFacts(hover),
    hover.latlon && ["Place", coordinates(hover.latlon, world)],
    hover.height !== null && ["Height", `${metres(hover.height)}, slope ${number(hover.slope)}°`],
    ["Water", hover.water >= 0.001 ? metres(hover.water) : hover.water ? "under 1 mm" : "none"],
    hover.water && hover.current !== null && ["Current", `${number(hover.current, 2)} m/s`],
    hover.taps.length && ["Holds", hover.taps.map((kind) => `a ${kind}`).join(" and ")],
    ["Cost", hover.blocked ? "can't be walked on" : `${hover.cost}${hover.penalty ? ` × ${hover.penalty[1]}` : ""}`],
    ["Why", hover.blocked ?? whyItCosts(hover)],
    hover.deadEnd,
    hover.friction !== 1 && ["Friction", hover.friction === null ? "impassable" : figure(hover.friction)],
    hover.fences.length && ["Fence", hover.fences.join(", ")],
    hover.zones.length && ["Zone", hover.zones.join(", ")],
  ]);
}

/** From where to where, across the window, the panels leave the world in view. */
export function betweenPanels() {
  const [left, right] = ["left", "right"].map((id) => element(id).getBoundingClientRect());
  return right.left > left.right ? [left.right, right.left] : [0, innerWidth];
}

/** Beside the pointer, and clear of the panels, which hold the results. */
export function placeHover(x, y) {
  const card = element("hover");
  const footer = document.querySelector("footer").getBoundingClientRect();
  const [from, to] = betweenPanels();
  const [width, height] = [card.offsetWidth, card.offsetHeight];
  const across = Math.max(x + 22 + width <= to ? x + 22 : Math.min(x - 22, to) - width, from);
  const down = y + 20 + height <= (footer.top || innerHeight) ? y + 20 : Math.max(y - 20 - height, 0);
  card.style.translate = `${across}px ${down}px`;
}

let noticeTimer;

/** Show a message for a while, or until the next one if it is `lasting`. */
export function showNotice(text, { bad = false, lasting = false } = {}) {
  const notice = element("notice");
  clearTimeout(noticeTimer);
  Object.assign(notice, { textContent: text, hidden: !text }).dataset.bad = bad;
  if (text && !lasting) noticeTimer = setTimeout(() => showNotice(""), Math.max(5000, 90 * text.length));
}
