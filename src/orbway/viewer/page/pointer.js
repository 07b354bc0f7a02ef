// The pointer over the world. The page sends rays, and the server finds the cells that they meet.

import { placeHover, showHover } from "./panels.js";
import { BRUSHES, TOOLS } from "./tools.js";
import { dot, subtract } from "./vectors.js";

const [LEFT, MIDDLE, RIGHT] = [0, 1, 2];
const CLICK_PIXELS = 4;
const REPEAT_MILLISECONDS = 90;
const MOST_UNANSWERED_DABS = 4;
const STEPS = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
];

export class Pointer {
  #app;
  #at = null;
  #drag = null;
  /** Where the last click was, until the pointer leaves. The card would hide what that click did. */
  #clickedAt = null;
  /** The face, u, v and level under the pointer, as the server last said. */
  hovered = null;

  constructor(canvas, app) {
    this.#app = app;
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => this.#onDown(event);
    canvas.onpointermove = (event) => this.#onMove(event);
    canvas.onpointerup = () => this.#onUp();
    canvas.onpointercancel = canvas.onpointerleave = () => {
      this.#at = this.#drag = null;
      this.showHover(null);
    };
    canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    setInterval(() => this.#repeat(), REPEAT_MILLISECONDS);
  }

  /** How many cells across the tool works on. */
  get brushSize() {
    const { tool, size } = this.#app.controls;
    return tool in BRUSHES && (!BRUSHES[tool].single || this.#drag?.button === RIGHT) ? size : 1;
  }

  showHover(hover) {
    const shown = this.#at ? hover : null;
    this.showCell(shown?.indices ?? null);
    showHover(this.#drag || this.#clickedAt ? null : shown, this.#app.world);
    if (shown) placeHover(...this.#at);
  }

  showCell(indices) {
    if (String(indices) !== String(this.hovered)) this.#app.redraw();
    this.hovered = indices;
  }

  #aim() {
    const { camera, controls } = this.#app;
    return { ray: camera.ray(...this.#at), level: controls.level };
  }

  #onDown(event) {
    event.target.setPointerCapture(event.pointerId);
    this.#at = [event.clientX, event.clientY];
    const { button, shiftKey, ctrlKey } = event;
    let action = ctrlKey || (button === RIGHT && !shiftKey) ? "orbit" : "pan";
    if (this.#app.controls.tool in BRUSHES && button !== MIDDLE && !shiftKey && !ctrlKey) action = "paint";
    this.#drag = { action, button, travelled: 0 };
    showHover(null);
    if (action === "paint") this.#dab(false);
  }

  #onMove(event) {
    const { camera, connection, redraw } = this.#app;
    const [before, drag] = [this.#at, this.#drag];
    this.#at = [event.clientX, event.clientY];
    if (this.#clickedAt && Math.hypot(...this.#at.map((at, axis) => at - this.#clickedAt[axis])) > CLICK_PIXELS)
      this.#clickedAt = null;
    if (!drag) return placeHover(...this.#at);
    const [right, down] = [this.#at[0] - before[0], this.#at[1] - before[1]];
    drag.travelled += Math.hypot(right, down);
    if (drag.action === "paint") {
      // The server joins each dab to the last, so those that it has no time for can be left out.
      drag.isBehind = connection.pending("paint") >= MOST_UNANSWERED_DABS;
      if (!drag.isBehind) this.#dab(true);
    } else if (drag.travelled > CLICK_PIXELS) {
      if (drag.action === "pan") camera.pan(right, down);
      else camera.orbit(-right / 220, -down / 220);
      redraw();
    }
  }

  #onUp() {
    const drag = this.#drag;
    if (drag?.isBehind) this.#dab(true);
    [this.#drag, this.#clickedAt] = [null, this.#at];
    const tool = TOOLS[this.#app.controls.tool];
    if (!drag || !tool || drag.travelled > CLICK_PIXELS) return;
    if (tool === TOOLS.place && drag.button === LEFT) this.#app.places.askName(this.#aim());
    if (tool === TOOLS.place && drag.button === RIGHT) this.#app.places.removeAt(...this.#at);
    const command = { [LEFT]: tool.click, [RIGHT]: tool.rightClick }[drag.button];
    if (command) this.#app.connection.send(command, this.#aim());
  }

  #onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 35);
    this.#app.camera.zoom(Math.exp(-pixels / 550), event.clientX, event.clientY);
    this.#app.redraw();
  }

  #repeat() {
    const { connection, controls } = this.#app;
    if (!this.#at) return;
    // While a brush is down, the answer to each dab says where it is.
    const isPainting = this.#drag?.action === "paint";
    if (!isPainting && !connection.pending("hover"))
      connection.send("hover", { ...this.#aim(), in_air: controls.tool in BRUSHES });
    if (isPainting && BRUSHES[controls.tool]?.flows && !connection.pending("paint")) this.#dab(true);
  }

  #dab(dragging) {
    const { connection, controls } = this.#app;
    if (!(controls.tool in BRUSHES)) return;
    const fields = {
      brush: controls.tool,
      size: controls.size,
      facing: this.#facing(),
      remove: this.#drag.button === RIGHT,
    };
    connection.send("paint", { ...this.#aim(), ...fields, dragging });
  }

  /** The side of the hovered cell that is farthest from the viewer. */
  #facing() {
    const { world, camera } = this.#app;
    const [face, u, v] = this.hovered ?? [0, 0, 0];
    const here = world.point(face, u, v, 0);
    const ahead = STEPS.map(([across, down]) =>
      dot(subtract(world.point(face, u + across, v + down, 0), here), camera.north),
    );
    return ahead.indexOf(Math.max(...ahead));
  }
}
