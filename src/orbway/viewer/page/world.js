// The page's copy of the world: its geometry, and the sheets of samples that its ground is drawn from.

import { add, clamp, dot, length, normalize, scale, subtract } from "./vectors.js";

export const BLOCK_SIDE = 64;

// Parts of a cell, as viewer/_packing.py packs it.
export const tileOf = (cell) => cell & 15;
export const SUPPORTED = 1 << 12;
export const MARKED = 0xff00ccf0; // By an overlay, a zone, snow or a fence.

/**
 * Samples of a face, `stride` cells apart from its cell (u, v). A rim of one repeats what lies past the sheet's edge,
 * so that nothing which reads a neighbour has to know about seams. `slot` is its layer in the textures.
 */
export class Sheet {
  #world;

  constructor(world, { face, u, v, stride, slot, ground, layers, range }) {
    this.#world = world;
    Object.assign(this, { face, u, v, stride, slot, ground, layers, range });
    const [across, down] = world.sheetSize;
    this.rowLength = across + 2;
    /** The samples, or parts of one, that are on the face. */
    this.extent = [Math.min(across, (world.width - u) / stride), Math.min(down, (world.height - v) / stride)];
    /** Grows for each block of cells as it changes. */
    this.revisions = new Uint32Array(this.block(across - 1, down - 1) + 1);
  }

  index(u, v) {
    return (v + 1) * this.rowLength + u + 1;
  }

  block(u, v) {
    return Math.floor(v / BLOCK_SIDE) * Math.ceil(this.rowLength / BLOCK_SIDE) + Math.floor(u / BLOCK_SIDE);
  }

  layer(level) {
    return this.layers[this.#world.isVoxel ? level : level - this.#world.lowestLevel];
  }

  /** The fractional u and v on the face of a place among the samples. */
  cellAt(u, v) {
    return [this.u + (u + 0.5) * this.stride - 0.5, this.v + (v + 0.5) * this.stride - 0.5];
  }

  /** A ball round the square of `side` samples from (u, v), as [centre, radius]. */
  bounds(u, v, side) {
    const world = this.#world;
    const [across, down] = [Math.min(side, this.extent[0] - u), Math.min(side, this.extent[1] - v)];
    let low = this.range.low + world.lowestLevel * world.storey;
    let high = this.range.high + (world.highestLevel + 1) * world.storey;
    // A sheet that is out of view isn't sent again when a voxel world is cut at another level.
    if (world.isVoxel) [low, high] = [world.lowestLevel * world.storey, world.roof];
    const centre = world.point(this.face, ...this.cellAt(u + across / 2, v + down / 2), (low + high) / 2);
    const swelling = this.stride * (world.isPlanet ? 1 + Math.max(high, 0) / world.radius : 1);
    return [centre, Math.hypot(swelling * (across + 2), swelling * (down + 2), high - low) / 2];
  }

  /** What places it for a shader, which works from its middle and from the eye: float32 is too coarse for more. */
  uniforms({ eye }, { hovered, overlay }) {
    const { face, stride, extent, slot } = this;
    const [world, anchorCell] = [this.#world, extent.map((side) => (side - 1) / 2)];
    const [cell, anchorHeight] = [this.cellAt(...anchorCell), this.range.low];
    const [faceNormal, uAxis, vAxis] = world.isPlanet ? world.axes[face] : FLAT_AXES;
    const isHovered = hovered?.[0] === face && stride === 1;
    const edge = (isEdge, at) => (isEdge ? at - 0.5 : NO_EDGE * Math.sign(at - 0.01));
    return {
      ...{ stride, extent, slot, anchorCell, anchorHeight, faceNormal, uAxis, vAxis },
      // A streamed sheet may still hold the values of the overlay before.
      holdsOverlay: Number((this.overlay ?? overlay) === overlay),
      anchorPoint: subtract(world.point(face, ...cell, anchorHeight), eye),
      anchorTangents: cell.map((index) => world.tangent(index)),
      hovered: isHovered ? [face, hovered[1] - this.u, hovered[2] - this.v, hovered[3]] : [-1, -1, -1, 0],
      mapEdges: [
        edge(this.u === 0, 0),
        edge(this.v === 0, 0),
        edge(this.u + extent[0] * stride >= world.width, extent[0]),
        edge(this.v + extent[1] * stride >= world.height, extent[1]),
      ],
    };
  }
}

const NO_EDGE = 1e9;
const FLAT_AXES = [
  [0, 0, 1],
  [1, 0, 0],
  [0, -1, 0],
];

/** How far a camera's eye is from the nearest of a ball. */
export const gapTo = ({ eye }, [centre, radius]) => Math.max(length(subtract(centre, eye)) - radius, 1);

/** Each kind of world adds `sheetSize`, `slots`, `sheets`, `sheetAt`, `update` and `partsInView`. */
export class World {
  constructor(description) {
    Object.assign(this, description);
    this.faces = this.isPlanet ? 6 : 1;
    this.levels = this.highestLevel - this.lowestLevel + 1;
    /** The least and greatest height of the surface, in the stage's units. */
    this.low = this.style.low * this.lift;
    this.high = this.style.high * this.lift;
  }

  /** The height of the top of a voxel world's highest level. */
  get roof() {
    return (this.highestLevel + 1) * this.storey;
  }

  /** How far under the surface the ground is drawn when a level is chosen. */
  sunk(level) {
    return this.isVoxel ? 0 : Math.min(level, 0) * this.storey;
  }

  /** The lowest level that shows when one is chosen. */
  lowestShown(level) {
    return this.isVoxel ? this.lowestLevel : Math.min(level, 0);
  }

  /** The height of a level, under or over a point of the stage. */
  heightOf(point, level) {
    return (this.isVoxel ? 0 : this.surfaceUnder(point)) + level * this.storey;
  }

  tangent(index) {
    return Math.tan((((index + 0.5) / this.width) * 2 - 1) * (Math.PI / 4));
  }

  /** The point of the stage at a fractional cell, `height` above the planet's radius or the flat world's zero. */
  point(face, u, v, height) {
    if (!this.isPlanet) return [u, -v, height];
    const [normal, uAxis, vAxis] = this.axes[face];
    return scale(normalize(add(add(normal, uAxis, this.tangent(u)), vAxis, this.tangent(v))), this.radius + height);
  }

  /** The point that is `height` up, over or under another. */
  raised(point, height) {
    return this.isPlanet ? scale(normalize(point), this.radius + height) : [point[0], point[1], height];
  }

  /** The height of the ground or the water under a point of the stage, as well as it is known. */
  surfaceUnder(point) {
    let [face, u, v] = [0, point[0], -point[1]];
    if (this.isPlanet) {
      const depths = this.axes.map(([normal]) => dot(normal, point));
      face = depths.indexOf(Math.max(...depths));
      const cell = (axis) => ((Math.atan(dot(axis, point) / depths[face]) * 4) / Math.PI + 1) * (this.width / 2) - 0.5;
      [u, v] = this.axes[face].slice(1).map(cell);
    }
    [u, v] = [clamp(Math.round(u), 0, this.width - 1), clamp(Math.round(v), 0, this.height - 1)];
    const sheet = this.sheetAt(face, u, v);
    const index = sheet?.index(Math.floor((u - sheet.u) / sheet.stride), Math.floor((v - sheet.v) / sheet.stride));
    const height = sheet ? sheet.ground[index] + sheet.layer(0).depth[index] : NaN;
    return (Number.isNaN(height) ? this.style.low : height) * this.lift;
  }

  /** What slopes are multiplied by for shading, where a pixel is so many cells wide. */
  steepening(cells) {
    const place = clamp(Math.log2(3 * cells), 0, this.steepenings.length - 1);
    const [finer, coarser] = [Math.floor, Math.ceil].map((round) => this.steepenings[round(place)]);
    return finer + (coarser - finer) * (place % 1);
  }
}
