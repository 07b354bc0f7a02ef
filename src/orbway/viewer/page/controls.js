// The buttons and the keyboard. The tool and the level belong to this tab; the server holds every other setting.

import { showLegend } from "./legend.js";
import { element, make, showFacts, swatch } from "./panels.js";
import { MARKS, OVERLAYS } from "./shared-shader.js";
import { BRUSHES, KEYS, TOOLS } from "./tools.js";
import { clamp } from "./vectors.js";

const OVERLAY_LABELS = [
  "None",
  "Cost",
  "Walkable",
  "Islands",
  "Flow",
  "Reach",
  "Sight",
  "Hazard",
  "Departures",
  "Chunks",
];
const ALGORITHMS = [
  ["hpa", "HPA*"],
  ["astar", "A*"],
];
const ARROWS = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };

/** Fill a row with a button for each [value, ...content]. */
function offer(id, choices, choose) {
  const buttons = choices.map(([value, ...content]) => {
    const button = make("button", ...content);
    button.dataset.value = value;
    button.onclick = () => choose(value);
    return button;
  });
  element(id).replaceChildren(...buttons);
}

function press(id, value) {
  for (const button of element(id).children) button.ariaPressed = button.dataset.value === String(value);
}

const zoneEffect = (factor) => (factor === null ? "forbidden" : factor > 1 ? `${factor}× the cost` : "not heeded");

/** Open a drawer, or close it if it is open. One at a time fits. */
function toggleDrawer(id) {
  for (const drawer of document.querySelectorAll("aside"))
    drawer.classList.toggle("open", drawer.id === id ? undefined : false);
  press("drawers", document.querySelector("aside.open")?.id);
}

export class Controls {
  #world;
  #camera;
  #send;
  #redraw;
  #lastBrush = "bush";
  #brushes;
  #algorithm;
  #zones;
  #eye;
  settings = { overlay: "none", weather: "clear", intensity: 0, legend: {} };

  constructor({ world, camera, connection, redraw }) {
    [this.#world, this.#camera, this.#redraw] = [world, camera, redraw];
    this.#send = connection.send.bind(connection);
    this.#offerTools();
    this.#offerSettings();
    this.#offerPanels();
    showFacts("keys", KEYS);
    this.#setTool("route");
    this.setLevel(world.isVoxel ? world.highestLevel : 0);
    this.#setSize(this.size);
    addEventListener("keydown", (event) => this.#onKey(event));
    // A clicked button or a list would otherwise keep the focus, and take the space bar.
    addEventListener(
      "click",
      ({ detail }) => detail && !document.activeElement.closest("dialog, select") && document.activeElement.blur(),
    );
    addEventListener("change", ({ target }) => target.matches("select") && target.blur());
  }

  get size() {
    return element("size").valueAsNumber;
  }

  showSettings(settings) {
    this.settings = settings;
    press("overlays", settings.overlay);
    press("weather", settings.weather);
    press("speeds", settings.speed);
    press("walkers", settings.walker);
    press("builds", settings.build);
    press("flows", settings.flow);
    showFacts("rules", settings.rules);
    if (settings.eye !== this.#eye) element("eyes").value = this.#eye = settings.eye;
    element("roam").ariaPressed = settings.roaming;
    this.#showZones(settings);
    element("pause").textContent = settings.paused ? "Play" : "Pause";
    element("pause").ariaPressed = settings.paused;
    if (settings.intensity) element("intensity").value = settings.intensity;
    showLegend(this.#world, settings);
  }

  showAlgorithm(name) {
    this.#algorithm = name;
    press("algorithms", name);
  }

  /** Settings come often, and a list that is made again would close under the pointer. */
  #showZones({ zones, zone }) {
    if (JSON.stringify(zones) !== this.#zones)
      element("zones").replaceChildren(
        ...zones.map(([name, factor]) => new Option(`${name}: ${zoneEffect(factor)}`, name)),
      );
    this.#zones = JSON.stringify(zones);
    element("zones").value = zone;
  }

  #offerPanels() {
    for (const button of element("drawers").children) button.onclick = () => toggleDrawer(button.dataset.value);
    element("unhide").onclick = () => document.body.classList.remove("bare");
    element("help").onclick = () => element("keys-card").showModal();
    element("replace-card").onsubmit = ({ submitter }) => submitter.value && this.#send(submitter.value);
  }

  #offerTools() {
    const { palette, tiles, lowestLevel, highestLevel, levels, isVoxel, isLazy } = this.#world;
    const key = (tool) => (tool.key ? make("kbd", tool.key.toUpperCase()) : "");
    const color = (brush) =>
      swatch(brush.tile ? palette.tiles[tiles[brush.tile]] : { ...palette.colors, ...MARKS }[brush.color]);
    const choose = (name) => this.#setTool(name);
    this.#brushes = Object.fromEntries(
      Object.entries(BRUSHES).filter(([, { voxels = isVoxel }]) => voxels === isVoxel),
    );
    offer(
      "tools",
      Object.entries(TOOLS)
        .filter(([, { needsWhole }]) => !(needsWhole && isLazy))
        .map(([name, tool]) => [name, tool.label, key(tool)]),
      choose,
    );
    offer(
      "brushes",
      Object.entries(this.#brushes).map(([name, brush]) => [name, color(brush), brush.label, key(brush)]),
      choose,
    );
    offer(
      "levels",
      Array.from({ length: isVoxel ? 0 : levels }, (_, index) => [lowestLevel + index, String(lowestLevel + index)]),
      (level) => this.setLevel(level),
    );
    element("level-row").hidden = lowestLevel === highestLevel;
    element("cut-row").hidden = !isVoxel;
    Object.assign(element("cut"), { min: lowestLevel, max: highestLevel });
    element("cut").oninput = ({ target }) => this.setLevel(target.valueAsNumber);
    element("size").oninput = () => this.#setSize(this.size);
  }

  #offerSettings() {
    const send = this.#send;
    const setWeather = (kind) => send("weather", { kind, intensity: element("intensity").valueAsNumber });
    offer(
      "overlays",
      this.#world.overlays.map((name) => [name, OVERLAY_LABELS[OVERLAYS.indexOf(name)]]),
      (name) => send("overlay", { name }),
    );
    offer(
      "algorithms",
      [...(this.#world.isLazy ? [] : ALGORITHMS), ["walk", "Walk it"], ["clear_route", "Clear"]],
      (name) => (ALGORITHMS.some(([own]) => own === name) ? send("algorithm", { name }) : send(name)),
    );
    offer(
      "weather",
      [
        ["clear", "Clear"],
        ["rain", "Rain"],
        ["snow", "Snow"],
      ],
      setWeather,
    );
    offer(
      "speeds",
      this.#world.speeds.map((speed) => [speed, `${speed === 0.25 ? "¼" : speed}×`]),
      (speed) => send("speed", { speed }),
    );
    offer(
      "walkers",
      this.#world.walkers.map((name) => [name, name]),
      (name) => send("walker", { name }),
    );
    offer(
      "builds",
      [
        ["soft", "Soft"],
        ["bodies", "Bodies"],
      ],
      (name) => send("build", { name }),
    );
    offer(
      "flows",
      [
        ["cellular", "Game water"],
        ["manning", "Real-time water"],
      ],
      (name) => send("flow", { name }),
    );
    element("zones").onchange = ({ target }) => send("zone", { name: target.value });
    element("eyes").replaceChildren(
      ...this.#world.eyes.map((height) => new Option(`${height.toLocaleString("en")} m up`, height)),
    );
    element("eyes").onchange = ({ target }) => send("eye", { height: Number(target.value) });
    element("evacuation-card").hidden = this.#world.isLazy;
    element("intensity").onchange = () => setWeather(this.settings.weather);
    element("pause").onclick = () => send("pause", { paused: !this.settings.paused });
    for (const name of ["step", "undo", "redo", "save", "evacuate"]) element(name).onclick = () => send(name);
    element("scatter").onclick = () => send("scatter", { count: 200 });
    element("roam").onclick = () => send("scatter", { count: 0 });
    element("clear-movers").onclick = () => send("clear_movers");
  }

  #setTool(name) {
    this.tool = name;
    if (name in BRUSHES) this.#lastBrush = name;
    ["tools", "brushes"].forEach((id) => press(id, name));
    element("zone-row").hidden = name !== "zone";
    element("eye-row").hidden = name !== "sight";
    element("hint").textContent = (TOOLS[name] ?? BRUSHES[name]).hint;
    this.#redraw();
  }

  setLevel(level) {
    this.level = clamp(level, this.#world.lowestLevel, this.#world.highestLevel);
    press("levels", this.level);
    element("cut").value = element("cut-shown").value = this.level;
    this.#redraw();
  }

  #setSize(size) {
    element("size").value = size;
    element("size-shown").value = this.size;
    this.#redraw();
  }

  #onKey(event) {
    const isTyping =
      event.target !== document.body && (event.key === " " || event.key in ARROWS || event.key === "Home");
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (key === "?" && element("keys-card").open) return element("keys-card").close();
    if (event.altKey || isTyping || document.querySelector("dialog[open]")) return;
    if (event.ctrlKey || event.metaKey) return this.#onShortcut(event, key);
    const painting = this.tool in BRUSHES;
    const tool = Object.entries({ ...TOOLS, ...(painting && this.#brushes) }).find(
      ([, { key: own }]) => own === key,
    )?.[0];
    const action = tool
      ? () => this.#setTool(tool)
      : key in ARROWS
        ? () => this.#camera.pan(...ARROWS[key])
        : this.#actions()[key];
    if (!action) return;
    event.preventDefault();
    action();
    this.#redraw();
  }

  #onShortcut(event, key) {
    const command = { z: event.shiftKey ? "redo" : "undo", y: "redo", s: "save" }[key];
    if (!command) return;
    event.preventDefault();
    this.#send(command);
  }

  #actions() {
    const { overlays } = this.#world;
    const nextOverlay = overlays[(overlays.indexOf(this.settings.overlay) + 1) % overlays.length];
    return {
      s: () => this.#setTool(this.#lastBrush),
      Escape: () => this.#setTool("route"),
      "[": () => this.#setSize(this.size - 2),
      "]": () => this.#setSize(this.size + 2),
      ",": () => this.setLevel(this.level - 1),
      ".": () => this.setLevel(this.level + 1),
      "<": () => this.setLevel(this.level - 1),
      ">": () => this.setLevel(this.level + 1),
      o: () => this.#send("overlay", { name: nextOverlay }),
      h: () => this.#send("algorithm", { name: this.#algorithm === "hpa" ? "astar" : "hpa" }),
      " ": () => element("pause").click(),
      n: () => this.#send("step"),
      u: () => document.body.classList.toggle("bare"),
      "?": () => element("keys-card").showModal(),
      "+": () => this.#camera.zoom(1.3),
      "=": () => this.#camera.zoom(1.3),
      "-": () => this.#camera.zoom(1 / 1.3),
      Home: () => this.#camera.reset(),
    };
  }
}
