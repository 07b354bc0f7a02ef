// A camera that looks at a spot on the ground, and leans toward the horizon as it comes closer.

import { betweenPanels } from "./panels.js";
import { add, clamp, cross, dot, length, normalize, scale, subtract, turn } from "./vectors.js";

const SPREAD = Math.tan((17 * Math.PI) / 180);
const NEAREST = 9;
/** From `home`, a world is at most so many of the window's heights across. */
const HOME_WIDTH = 0.85;
const STEEPEST_TILT = 1.3;
const VISITING_DISTANCE = 70;
/** A ray is followed in steps of this share of its way so far, and the last step is then halved so often. */
const [MARCH_SHARE, HALVINGS] = [0.002, 24];
/** As a logarithm: a wider range of distances is zoomed through more quickly. */
const USUAL_RANGE = 7;
const ANCHORING_PASSES = 12;

export class Camera {
  #world;
  #farthest;
  #level = 0;
  /** The spot of ground that a zoom keeps under its pixel, until the camera has settled. */
  #anchor = null;
  /** Called when the user takes the camera elsewhere. */
  onLeave = () => {};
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
    const [from, to] = betweenPanels();
    this.distance = clamp((this.home * HOME_WIDTH * innerHeight) / (to - from), this.home, this.#farthest);
    this.extraTilt = 0;
    this.face(world.isPlanet ? [0, 0.35, 1] : [(world.width - 1) / 2, -(world.height - 1) / 2, 0]);
  }

  /** Look at a point of the stage, with north up. */
  face(point) {
    this.onLeave();
    [this.north, this.#anchor] = [[0, 1, 0], null];
    this.#moveTo(point);
    this.groundHeight = this.#world.isPlanet ? 0 : this.#world.surfaceUnder(this.focus);
  }

  /** Face a point from near enough to see its cell. */
  visit(point) {
    this.approach();
    this.face(point);
  }

  approach() {
    this.distance = Math.min(this.distance, VISITING_DISTANCE);
  }

  /** Keep over a point that moves, at the same distance and heading. */
  follow(point) {
    this.#anchor = null;
    this.#moveTo(point);
  }

  /** All that a save needs to bring the camera back. */
  get pose() {
    return { focus: this.focus, north: this.north, distance: this.distance, tilt: this.extraTilt };
  }

  set pose({ focus, north, distance, tilt }) {
    [this.north, this.distance, this.extraTilt] = [normalize(north), clamp(distance, NEAREST, this.#farthest), tilt];
    this.#moveTo(focus);
    this.groundHeight = this.#restingHeight();
  }

  /** Slide the ground by some pixels. */
  pan(right, down) {
    this.onLeave();
    this.#anchor = null;
    const step = (2 * SPREAD * this.distance) / this.height;
    const sideways = add(this.focus, cross(this.north, this.zenith), -right * step);
    this.#moveTo(add(sideways, this.north, (down * step) / Math.max(Math.cos(this.#tilt()), 0.5)));
  }

  orbit(heading, tilt) {
    this.#anchor = null;
    this.north = turn(this.north, cross(this.zenith, this.north), heading);
    const natural = this.#naturalTilt();
    this.extraTilt = clamp(this.#tilt() + tilt, 0, STEEPEST_TILT) - natural;
  }

  /** Come closer by `factor`, keeping the ground at a pixel where it is. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    this.#aim();
    if (this.#anchor?.x !== x || this.#anchor.y !== y) {
      const spot = this.#groundAt(x, y);
      this.#anchor = spot && { spot, x, y };
    }
    const haste = Math.max(Math.log(this.home / NEAREST) / USUAL_RANGE, 1);
    this.distance = clamp(this.distance / factor ** haste, NEAREST, this.#farthest);
    this.#holdAnchor();
  }

  /** Work out the eye and its axes. Returns true while the camera is still settling onto the ground. */
  place(level) {
    this.#level = level;
    const gap = this.#restingHeight() - this.groundHeight;
    const settling = Math.abs(gap) > 0.03 * this.distance;
    if (settling) this.groundHeight += Math.abs(gap) > this.distance ? gap : 0.3 * gap;
    this.#holdAnchor();
    if (!settling) this.#anchor = null;
    return settling;
  }

  /** Where a point of the stage is on the screen, or null if it is out of view or behind the planet. */
  pixelOf(point) {
    const offset = subtract(point, this.eye);
    const [right, up, ahead] = [this.right, this.up, this.forward].map((axis) => dot(offset, axis));
    const [x, y] = [
      this.width / 2 + (this.focalLength * right) / ahead,
      this.height / 2 - (this.focalLength * up) / ahead,
    ];
    const isHidden = ahead < this.near || (this.#world.isPlanet && dot(point, offset) > 0);
    return isHidden || x < 0 || y < 0 || x > this.width || y > this.height ? null : [x, y];
  }

  #restingHeight() {
    return this.#world.surfaceUnder(this.focus) * (this.#world.isPlanet ? this.#closeness() : 1);
  }

  #altitude(point) {
    return this.#world.isPlanet ? length(point) - this.#world.radius : point[2];
  }

  /** How far along a ray it first comes down to an altitude, or null if it never does. */
  #descent([origin, direction], altitude) {
    if (!this.#world.isPlanet) return direction[2] < 0 ? Math.max((altitude - origin[2]) / direction[2], 0) : null;
    const nearest = -dot(origin, direction);
    const inside = (this.#world.radius + altitude) ** 2 - dot(origin, origin) + nearest ** 2;
    return inside < 0 || nearest < 0 ? null : Math.max(nearest - Math.sqrt(inside), 0);
  }

  #groundAt(x, y) {
    const world = this.#world;
    const [ray, sunk] = [this.ray(x, y), world.sunk(this.#level)];
    const from = this.#descent(ray, world.high + sunk + 0.1);
    if (from === null) return null;
    const to = this.#descent(ray, world.low + sunk - 0.1) ?? 2 * length(this.eye);
    const isUnder = (reach) => this.#altitude(add(...ray, reach)) <= world.surfaceUnder(add(...ray, reach)) + sunk;
    let [above, below] = [from, from];
    while (!isUnder(below)) {
      if (below >= to) return null;
      [above, below] = [below, Math.min(below + Math.max(MARCH_SHARE * below, 0.1), to)];
    }
    for (let pass = 0; pass < HALVINGS; pass++) {
      const middle = (above + below) / 2;
      [above, below] = isUnder(middle) ? [above, middle] : [middle, below];
    }
    return add(...ray, below);
  }

  /** The view leans and the planet turns as the camera moves, so the spot is found by closing in on it. */
  #holdAnchor() {
    this.#aim();
    for (let pass = 0; this.#anchor && pass < ANCHORING_PASSES; pass++) {
      const { spot, x, y } = this.#anchor;
      const ray = this.ray(x, y);
      const reach = this.#descent(ray, this.#altitude(spot));
      if (!reach) return;
      this.#moveTo(add(this.focus, subtract(spot, add(...ray, reach))));
      this.#aim();
    }
  }

  #aim() {
    const [world, level] = [this.#world, this.#level];
    const target = add(this.focus, this.zenith, this.groundHeight + world.sunk(level));
    let eye = add(target, turn(this.zenith, scale(this.north, -1), this.#tilt()), this.distance);
    this.near = 0.08 * this.distance;
    // What is nearer than `near` isn't drawn, so an eye any closer to a hill would see into it.
    const clearance = Math.max(2.5, 2 * this.near);
    const buried = world.surfaceUnder(eye) + world.sunk(level) + clearance - this.#altitude(eye);
    if (buried > 0) eye = add(eye, world.isPlanet ? normalize(eye) : this.zenith, buried);
    this.eye = eye;
    this.forward = normalize(subtract(target, eye));
    this.right = cross(this.north, this.zenith);
    this.up = cross(this.right, this.forward);
    this.far = this.distance + 3 * Math.max(world.width, world.height) + world.high - world.low + 50;
    this.spread = [(SPREAD * this.width) / this.height, SPREAD];
    /** The pixels that one unit takes at a distance of one. */
    this.focalLength = this.height / (2 * SPREAD);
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
