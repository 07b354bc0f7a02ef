// The page's copy of the world. Each face has a rim of one cell that repeats what lies past its edge, so that
// nothing which reads a neighbour has to know about seams.

import { add, clamp, dot, normalize, scale } from "./vectors.js";

const CHUNK_SIDE = 16;
export const BLOCK_SIDE = 64;

// Parts of a cell, as viewer/_mirror.py packs it.
export const tileOf = (cell) => cell & 15;
export const SUPPORTED = 1 << 12;
export const MARKED = 0xff00ccf0; // By an overlay, a zone, snow or a fence.

export class World {
  constructor(description, seams) {
    Object.assign(this, description);
    this.faces = this.isPlanet ? 6 : 1;
    this.rowLength = this.width + 2;
    this.faceLength = this.rowLength * (this.height + 2);
    const size = this.faces * this.faceLength;
    this.ground = new Float32Array(size).fill(NaN);
    this.layers = Array.from({ length: this.highestLevel - this.lowestLevel + 1 }, () => ({
      cells: new Uint32Array(size),
      depth: new Float32Array(size),
    }));
    /** The least and greatest height of the surface, in the stage's units. */
    this.low = this.style.low * this.lift;
    this.high = this.style.high * this.lift;
    this.rim = this.isPlanet ? this.#seamRim(seams) : this.#edgeRim();
    /** Set for each block of cells that changed since it was last drawn. */
    this.blocksAcross = Math.ceil(this.width / BLOCK_SIDE);
    this.blocksDown = Math.ceil(this.height / BLOCK_SIDE);
    this.blockRevisions = new Uint32Array(this.faces * this.blocksAcross * this.blocksDown);
  }

  index(face, u, v) {
    return face * this.faceLength + (v + 1) * this.rowLength + u + 1;
  }

  block(face, u, v) {
    return (face * this.blocksDown + Math.floor(v / BLOCK_SIDE)) * this.blocksAcross + Math.floor(u / BLOCK_SIDE);
  }

  layer(level) {
    return this.layers[level - this.lowestLevel];
  }

  /** Take in a frame's chunks, and return the rectangles [face, u, v, width, height] that changed. */
  update({ places, ground, depth, cells }) {
    const changed = [];
    for (let chunk = 0; 4 * chunk < places.length; chunk++) {
      const [face, u, v, levelIndex] = places.subarray(4 * chunk, 4 * chunk + 4);
      const [across, down] = [Math.min(CHUNK_SIDE, this.width - u), Math.min(CHUNK_SIDE, this.height - v)];
      const layer = this.layers[levelIndex];
      for (let row = 0; row < down; row++) {
        let [from, to] = [(chunk * CHUNK_SIDE + row) * CHUNK_SIDE, this.index(face, u, v + row)];
        for (const end = to + across; to < end; from++, to++) {
          this.ground[to] = ground[from];
          layer.depth[to] = depth[from];
          layer.cells[to] = cells[from];
          const top = (ground[from] + depth[from]) * this.lift;
          if (top < this.low) this.low = top;
          if (top > this.high) this.high = top;
        }
      }
      this.blockRevisions[this.block(face, u, v)]++;
      changed.push([face, u, v, across, down]);
    }
    const onEdge = ([, u, v, across, down]) => !u || !v || u + across === this.width || v + down === this.height;
    return changed.some(onEdge) ? [...changed, ...this.#fillRims()] : changed;
  }

  /** The point of the stage at a fractional cell, `height` above the planet's radius or the flat world's zero. */
  point(face, u, v, height) {
    if (!this.isPlanet) return [u, -v, height];
    const [normal, uAxis, vAxis] = this.axes[face];
    const tangent = (index) => Math.tan((((index + 0.5) / this.width) * 2 - 1) * (Math.PI / 4));
    return scale(normalize(add(add(normal, uAxis, tangent(u)), vAxis, tangent(v))), this.radius + height);
  }

  /** The height of the ground or the water under a point of the stage. */
  surfaceUnder(point) {
    let [face, u, v] = [0, point[0], -point[1]];
    if (this.isPlanet) {
      const depths = this.axes.map(([normal]) => dot(normal, point));
      face = depths.indexOf(Math.max(...depths));
      const cell = (axis) => ((Math.atan(dot(axis, point) / depths[face]) * 4) / Math.PI + 1) * (this.width / 2) - 0.5;
      [u, v] = this.axes[face].slice(1).map(cell);
    }
    const index = this.index(face, clamp(Math.round(u), 0, this.width - 1), clamp(Math.round(v), 0, this.height - 1));
    const height = this.ground[index] + this.layer(0).depth[index];
    return (Number.isNaN(height) ? this.style.low : height) * this.lift;
  }

  #seamRim(seams) {
    const rim = [];
    for (let row = 0; row < seams.length; row += 6) {
      rim.push(this.index(...seams.subarray(row, row + 3)), this.index(...seams.subarray(row + 3, row + 6)));
    }
    return rim;
  }

  #edgeRim() {
    const rim = [];
    const repeat = (u, v) =>
      rim.push(this.index(0, u, v), this.index(0, clamp(u, 0, this.width - 1), clamp(v, 0, this.height - 1)));
    for (let u = 0; u < this.width; u++) [-1, this.height].forEach((v) => repeat(u, v));
    for (let v = 0; v < this.height; v++) [-1, this.width].forEach((u) => repeat(u, v));
    return rim;
  }

  #fillRims() {
    const { rim, width, height } = this;
    const heights = [this.ground, ...this.layers.map((layer) => layer.depth)];
    for (const values of [...heights, ...this.layers.map((layer) => layer.cells)]) {
      for (let pair = 0; pair < rim.length; pair += 2) values[rim[pair]] = values[rim[pair + 1]];
    }
    const strips = [];
    for (let face = 0; face < this.faces; face++) {
      for (const [u, v] of [
        [-1, -1],
        [width, -1],
        [-1, height],
        [width, height],
      ]) {
        // Three cells meet at a cube's corner. With their mean as the fourth, all three faces agree on its height.
        const [corner, across, down] = [this.index(face, u, v), u < 0 ? 1 : -1, (v < 0 ? 1 : -1) * this.rowLength];
        for (const values of heights) {
          values[corner] = (values[corner + across] + values[corner + down] + values[corner + across + down]) / 3;
        }
        for (const { cells } of this.layers) cells[corner] = cells[corner + across + down];
      }
      strips.push([face, -1, -1, width + 2, 1], [face, -1, height, width + 2, 1]);
      strips.push([face, -1, 0, 1, height], [face, width, 0, 1, height]);
    }
    return strips;
  }
}
