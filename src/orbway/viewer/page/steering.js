// The keys that steer a body, while the Steer tool is chosen. Up is the way that the camera faces.

import { add, length, normalize, scale, subtract } from "./vectors.js";

/** By their place on the keyboard, whatever its letters. */
const KEYS = {
  right: ["ArrowRight", "KeyD"],
  left: ["ArrowLeft", "KeyA"],
  up: ["ArrowUp", "KeyW"],
  down: ["ArrowDown", "KeyS"],
};
/** A heading is told again when the camera, or the planet under it, has turned by so many radians. */
const LEAST_TURN = 0.03;

export class Steering {
  #app;
  #held = new Set();
  #told = [0, 0, 0];

  constructor(app) {
    this.#app = app;
    // It comes before the other uses of these keys.
    addEventListener("keydown", (event) => this.#onDown(event), { capture: true });
    addEventListener("keyup", ({ code }) => this.#held.delete(code) && this.tell());
    addEventListener("blur", () => {
      this.#held.clear();
      this.tell();
    });
  }

  /** Send the heading, if it has changed. */
  tell() {
    const { camera, connection } = this.#app;
    const isHeld = (side) => Number(KEYS[side].some((code) => this.#held.has(code)));
    const sum = add(scale(camera.north, isHeld("up") - isHeld("down")), camera.right, isHeld("right") - isHeld("left"));
    const heading = length(sum) ? normalize(sum) : sum;
    if (length(subtract(heading, this.#told)) < LEAST_TURN) return;
    this.#told = heading;
    connection.send("steer", { heading });
  }

  #onDown(event) {
    const isFree = event.target === document.body && !(event.ctrlKey || event.metaKey || event.altKey);
    if (this.#app.controls.tool !== "steer" || !isFree || !Object.values(KEYS).flat().includes(event.code)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    this.#held.add(event.code);
    this.tell();
  }
}
