// A camera that looks at a spot on the ground, and leans toward the horizon as it comes closer.

import { add, clamp, cross, dot, length, normalize, scale, subtract, turn } from "./vectors.js";

const SPREAD = Math.tan((17 * Math.PI) / 180);
const NEAREST = 9;
const STEEPEST_TILT = 1.3;

export class Camera {
  #world;
  #farthest;
  width = 1;
  height = 1;

  constructor(world) {
    this.#world = world;
    const across = Math.max(world.width * 0.9, world.height * 0.85);
    this.home = Math.max(world.isPlanet ? world.radius * 3.2 : (0.72 * across) / SPREAD, 2 * NEAREST);
    this.#farthest = 2.5 * this.home;
    this.reset();
  }

  reset() {
    const world = this.#world;
    this.distance = this.home;
    this.extraTilt = 0;
    this.face(world.isPlanet ? [0, 0.35, 1] : [(world.width - 1) / 2, -(world.height - 1) / 2, 0]);
  }

  /** Look at a point of the stage, with north up. */
  face(point) {
    this.north = [0, 1, 0];
    this.#moveTo(point);
    this.groundHeight = this.#world.isPlanet ? 0 : this.#world.surfaceUnder(this.focus);
  }

  /** Slide the ground by some pixels. */
  pan(right, down) {
    const step = (2 * SPREAD * this.distance) / this.height;
    const sideways = add(this.focus, cross(this.north, this.zenith), -right * step);
    this.#moveTo(add(sideways, this.north, (down * step) / Math.max(Math.cos(this.#tilt()), 0.5)));
  }

  orbit(heading, tilt) {
    this.north = turn(this.north, cross(this.zenith, this.north), heading);
    const natural = this.#naturalTilt();
    this.extraTilt = clamp(this.#tilt() + tilt, 0, STEEPEST_TILT) - natural;
  }

  /** Come closer by `factor`, toward a pixel. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const distance = clamp(this.distance / factor, NEAREST, this.#farthest);
    const part = 1 - distance / this.distance;
    if (part > 0) this.pan((this.width / 2 - x) * part, (this.height / 2 - y) * part);
    this.distance = distance;
  }

  /** Work out the eye and its axes. Returns true while the camera is still settling onto the ground. */
  place(level) {
    const world = this.#world;
    const wanted = world.surfaceUnder(this.focus) * (world.isPlanet ? this.#closeness() : 1);
    const gap = wanted - this.groundHeight;
    const settling = Math.abs(gap) > 0.03 * this.distance;
    if (settling) this.groundHeight += 0.3 * gap;
    const target = add(this.focus, this.zenith, this.groundHeight + Math.min(level, 0) * world.storey);
    let eye = add(target, turn(this.zenith, scale(this.north, -1), this.#tilt()), this.distance);
    const altitude = world.isPlanet ? length(eye) - world.radius : eye[2];
    const buried = world.surfaceUnder(eye) + Math.min(level, 0) * world.storey + 2.5 - altitude;
    if (buried > 0) eye = add(eye, world.isPlanet ? normalize(eye) : this.zenith, buried);
    this.eye = eye;
    this.forward = normalize(subtract(target, eye));
    this.right = cross(this.north, this.zenith);
    this.up = cross(this.right, this.forward);
    this.near = 0.08 * this.distance;
    this.far = this.distance + 3 * Math.max(world.width, world.height) + world.high - world.low + 50;
    this.spread = [(SPREAD * this.width) / this.height, SPREAD];
    /** The pixels that one unit takes at a distance of one. */
    this.focalLength = this.height / (2 * SPREAD);
    return settling;
  }

  /** The origin and direction of the ray through a pixel. */
  ray(x, y) {
    const [right, up] = [(x - this.width / 2) / this.focalLength, (this.height / 2 - y) / this.focalLength];
    return [this.eye, normalize(add(add(this.forward, this.right, right), this.up, up))];
  }

  /** Whether any of a ball may be in view. */
  sees(centre, radius) {
    const offset = subtract(centre, this.eye);
    const depth = dot(offset, this.forward);
    const within = (axis, spread) => Math.abs(dot(offset, axis)) < depth * spread + radius * Math.hypot(1, spread);
    if (!within(this.right, this.spread[0]) || !within(this.up, this.spread[1])) return false;
    if (!this.#world.isPlanet) return true;
    const [core, peak] = [this.#world.low, this.#world.high + 8].map((height) => this.#world.radius + height);
    const horizon = Math.acos(clamp(core / length(this.eye), -1, 1)) + Math.acos(clamp(core / peak, -1, 1));
    const apart = Math.acos(clamp(dot(normalize(centre), normalize(this.eye)), -1, 1));
    return apart < horizon + (1.2 * radius) / this.#world.radius;
  }

  #moveTo(point) {
    const world = this.#world;
    if (world.isPlanet) {
      this.zenith = normalize(point);
      this.focus = scale(this.zenith, world.radius);
      const level = add(this.north, this.zenith, -dot(this.north, this.zenith));
      this.north = length(level) > 1e-6 ? normalize(level) : [0, 0, 1];
    } else {
      this.zenith = [0, 0, 1];
      this.focus = [clamp(point[0], 0, world.width - 1), clamp(point[1], 1 - world.height, 0), 0];
    }
  }

  /** 0 with the whole world in view, rising to 1 among the cells. */
  #closeness() {
    return clamp(Math.log((0.85 * this.home) / this.distance) / Math.log(5), 0, 1);
  }

  #naturalTilt() {
    return this.#world.isPlanet ? 0.85 * this.#closeness() : 0.6 + 0.15 * this.#closeness();
  }

  #tilt() {
    return clamp(this.#naturalTilt() + this.extraTilt, 0, STEEPEST_TILT);
  }
}
