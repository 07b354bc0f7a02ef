// What stands on the ground: walls, floors above it, doors, ladders, ramps and bushes. Each is one stretched box.

import { Instances, Program } from "./gl.js";
import { BLOCK_SIDE, MARKED, SUPPORTED, gapTo, tileOf } from "./world.js";

/** With fewer pixels than these to a cell, the ground's own colours stand in. */
const [LEAST_PIXELS, LEAST_BUSH_PIXELS] = [1.6, 7];
const BOX_VERTICES = 30;
/** A spare bit of a cell, set here for a floor that tops a wall. Drawn darker, it outlines the rooms below. */
const ON_SOLID = 1 << 13;

/** A box's four sides, and then its top. */
export const BOX = `
const vec2 CORNERS[6] = vec2[](vec2(0, 0), vec2(1, 0), vec2(1, 1), vec2(0, 0), vec2(1, 1), vec2(0, 1));
const vec2 OUTWARD[4] = vec2[](vec2(0, -1), vec2(1, 0), vec2(0, 1), vec2(-1, 0));

vec3 boxCorner(int side, vec2 corner) {
  vec2 outward = OUTWARD[side % 4];
  if (side == 4) return vec3(corner - 0.5, 1);
  return vec3(0.5 * outward + (corner.x - 0.5) * vec2(-outward.y, outward.x), corner.y);
}
`;

const vertex = `${BOX}
layout(location = 0) in vec4 place; // The face, u, v and level.
layout(location = 1) in vec4 content; // The ground, the water's depth, and the cell's bytes in two pairs.
out vec3 point, local;
out vec2 cell;
flat out uvec4 own;
flat out float depth, tint;
flat out int side, storey;
flat out ivec4 ownPlace;

void main() {
  uvec2 pairs = uvec2(content.zw);
  // Props show no cost, so the fences take its place.
  own = uvec4(pairs.x & 15u, pairs.x >> 8, pairs.x >> 4 & 15u, pairs.y >> 8);
  side = gl_VertexID / 6;
  storey = int(place.w);
  ownPlace = ivec4(place);
  depth = content.y;
  tint = hash(place.yzx + 7.0 * place.w);
  local = boxCorner(side, CORNERS[gl_VertexID % 6]);

  vec2 offset = local.xy;
  // On the ground, a footing reaches down to close the gap on a slope.
  float footing = storey > 0 ? 0.0 : 0.7, top = WALL_HEIGHT;
  if (own.x == FLOOR || own.x == AIR) top = 0.07;
  if (own.x == LADDER) offset *= 0.55;
  if (own.x == DOOR) offset *= 0.9;
  if (own.x == ROCK) top *= 0.75 + 0.25 * tint;
  if (own.x >= RAMP_N) top *= 0.5 + dot(local.xy, OUTWARD[own.x - RAMP_N]);
  if (own.x == BUSH) {
    float pixels = focalLength / length(stagePoint(place.yz, content.x * LIFT));
    float grown = ease(${LEAST_BUSH_PIXELS}.0, ${LEAST_BUSH_PIXELS + 4}.0, pixels), angle = 40.0 * tint;
    offset = mat2(cos(angle), sin(angle), -sin(angle), cos(angle)) * offset * grown * mix(1.05, 0.3, local.z);
    offset += 0.14 * vec2(sin(91.0 * tint), cos(57.0 * tint));
    top = grown * (0.45 + 0.45 * tint);
    footing = 0.25;
  }
  cell = place.yz + offset;
  point = stagePoint(cell, content.x * LIFT + place.w * STOREY + mix(-footing, top, local.z));
  gl_Position = project(point);
}`;

const fragment = `
in vec3 point, local;
in vec2 cell;
flat in uvec4 own;
flat in float depth, tint;
flat in int side, storey;
flat in ivec4 ownPlace;
out vec4 pixel;

void main() {
  vec3 normal = normalize(cross(dFdx(point), dFdy(point))), zenith = zenithAt(point);
  float blur = max(length(dFdx(cell)), length(dFdy(cell)));
  bool isTop = side == 4, isSlab = own.x == FLOOR || own.x == AIR;
  if (own.x == LADDER) {
    float across = isTop ? min(abs(local.x), abs(local.y)) : side % 2 == 0 ? abs(local.x) : abs(local.y);
    if (blur < 0.15 && across < 0.34 && (isTop || fract(local.z * 7.0) < 0.65)) discard;
  }
  vec3 color = TILE_COLORS[own.x];
  if (own.x == AIR) color = TILE_COLORS[WALL] * 2.0;
  // Each storey's floor is a shade warmer, so that they can be told apart from above.
  if (own.x == FLOOR) color *= pow(vec3(0.95, 0.85, 0.78), vec3(min(abs(storey), 4)));
  if (own.x == FLOOR && (own.y & ${ON_SOLID >> 8}u) != 0u) color *= vec3(0.8, 0.72, 0.68);
  if (own.x == WALL) color = isTop ? color * 1.25 : PAPER ? color * 1.9 : vec3(0.97, 0.93, 0.86);
  if (own.x == BUSH) {
    color *= (0.85 + 0.55 * local.z) * vec3(0.9 + 0.5 * tint, 0.95 + 0.2 * tint, 1);
  }
  if (own.x == ROCK || own.x == SOIL) color *= 0.9 + 0.2 * tint;
  if (own.x >= RAMP_N && isTop) color *= 0.85 + 0.25 * step(0.5, fract(4.0 * (own.x % 2u == 0u ? local.y : local.x)));
  if (!isTop) {
    color *= 0.84 + 0.16 * local.z;
    normal = normalize(normal + 0.55 * zenith);
  }
  if (!isSolid(own.x)) color = mix(color, SNOW_COLOR, SNOW_OPACITY[snowOf(own)] * (isTop ? 0.9 : 0.6 * local.z));
  if (isSlab && depth > FILM) color = mix(color, waterColor(depth), 0.7);
  if (isSlab) color *= 1.0 - 0.08 * ease(0.15, 0.05, blur) * step(0.46, max(abs(local.x), abs(local.y)));
  if (isSlab && isTop) color = fenced(color, own.z, local.xy, blur);
  if (overlay != NONE_OVERLAY) color = overlaid(color, own.w, cell, blur);
  if (isTop) color = zoned(color, zoneOf(own), cell, blur);
  if (ownPlace == hovered) color = mix(color, vec3(1), 0.45);
  pixel = vec4(throughAir(lit(color, normal, zenith), point, zenith), 1);
}`;

export class Props {
  #gl;
  #world;
  #program;
  #blocks = new Map();

  constructor(gl, world, prelude) {
    [this.#gl, this.#world, this.#program] = [gl, world, new Program(gl, prelude, { vertex, fragment })];
  }

  draw(camera, parts, uniforms, showing) {
    const gl = this.#gl;
    this.#program.use(uniforms);
    gl.enable(gl.CULL_FACE);
    for (const { sheet } of parts.filter(({ sheet }) => sheet.stride === 1)) {
      this.#program.use(sheet.uniforms(camera, showing));
      for (let v = 0; v < sheet.extent[1]; v += BLOCK_SIDE) {
        for (let u = 0; u < sheet.extent[0]; u += BLOCK_SIDE) {
          const bounds = sheet.bounds(u, v, BLOCK_SIDE);
          const pixels = camera.focalLength / gapTo(camera, bounds);
          if (pixels < LEAST_PIXELS || !camera.sees(...bounds)) continue;
          const { instances, built } = this.#block(sheet, u, v, uniforms.level);
          // Bushes would hide the values that an overlay paints on the ground.
          const hasBushes = pixels >= LEAST_BUSH_PIXELS && !uniforms.overlay;
          instances.draw(BOX_VERTICES, hasBushes ? instances.count : built);
        }
      }
    }
    gl.disable(gl.CULL_FACE);
  }

  /** A block's props, made again if it changed. The first `built` of them aren't bushes. */
  #block(sheet, u, v, level) {
    const key = sheet.slot * sheet.revisions.length + sheet.block(u, v);
    if (!this.#blocks.has(key))
      this.#blocks.set(key, {
        instances: new Instances(this.#gl, 8, [
          [4, 0],
          [4, 4],
        ]),
      });
    const block = this.#blocks.get(key);
    const revision = sheet.revisions[sheet.block(u, v)];
    if (block.sheet !== sheet || block.revision !== revision || block.level !== level) {
      const [built, bushes] = [[], []];
      for (let shown = Math.min(level, 0); shown <= level; shown++) this.#gather(sheet, u, v, shown, built, bushes);
      block.instances.set(new Float32Array(built.concat(bushes)));
      Object.assign(block, { sheet, revision, level, built: built.length / 8 });
    }
    return block;
  }

  #gather(sheet, firstU, firstV, level, built, bushes) {
    const [{ tiles }, { face, ground, rowLength, extent }] = [this.#world, sheet];
    const { cells, depth } = sheet.layer(level);
    const below = sheet.layer(level - 1)?.cells;
    const isSolid = (cell) => tileOf(cell) >= tiles.SOIL && tileOf(cell) <= tiles.WALL;
    const needsProp = (index) => {
      const cell = cells[index];
      if (this.#world.isVoxel && isSolid(cell)) return false;
      // The ground draws its own floors, and the top of a wall needs drawing only when something lies on it.
      if (tileOf(cell) === tiles.FLOOR) return level > 0;
      if (tileOf(cell) === tiles.AIR) return level > 0 && cell & SUPPORTED && (depth[index] || cell & MARKED);
      return level >= 0 || ![0, 1, -1, rowLength, -rowLength].every((step) => isSolid(cells[index + step]));
    };
    for (let v = firstV; v < Math.min(firstV + BLOCK_SIDE, extent[1]); v++) {
      for (let u = firstU; u < Math.min(firstU + BLOCK_SIDE, extent[0]); u++) {
        const index = sheet.index(u, v);
        if (!needsProp(index) || Number.isNaN(ground[index])) continue;
        const cell = cells[index] | (below && isSolid(below[index]) ? ON_SOLID : 0);
        const list = tileOf(cell) === tiles.BUSH ? bushes : built;
        list.push(face, u, v, level, ground[index], depth[index], cell & 0xffff, cell >>> 16);
      }
    }
  }
}
