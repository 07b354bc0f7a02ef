// A voxel world from near by: a box for each column, which reads its height and its strata from the ground's textures.

import { Program, makeTexture } from "./gl.js";
import { SHARED } from "./ground-shader.js";
import { BOX } from "./props.js";

const STRATA_UNIT = 3;
/** As viewer/_sections.py packs them. */
export const [STRATA_WORDS, BLOCKS_IN_A_WORD] = [4, 16];
const FACES = 5;

const vertex = `${SHARED}${BOX}
uniform float base;
uniform vec4 mapEdges;
out vec3 point, foot;
out vec2 cell;
out float height;
flat out ivec2 middle;
flat out int side;

float topOf(ivec2 at) {
  vec2 here = reliefAt(at);
  return isHole(here) ? base : (here.x + here.y) * LIFT;
}

void main() {
  middle = ivec2(gl_InstanceID % int(extent.x), gl_InstanceID / int(extent.x));
  side = gl_VertexID / 4;
  vec3 local = boxCorner(side, CORNERS[gl_VertexID % 4 + gl_VertexID % 4 / 3 * 2]);
  vec2 beyond = vec2(middle) + OUTWARD[side % 4];
  float top = topOf(middle), bottom = topOf(ivec2(beyond));
  // At a sheet's edge a side hangs lower, to hide the crack beside coarser ground.
  if (any(lessThan(beyond, vec2(0))) || any(greaterThan(beyond, extent - 1.0))) bottom = min(bottom, top) - 4.0;
  if (!PLANET && (any(lessThan(beyond, mapEdges.xy)) || any(greaterThan(beyond, mapEdges.zw)))) bottom = base;
  cell = vec2(middle) + local.xy;
  height = mix(min(bottom, top), top, local.z);
  point = stagePoint(cell, height);
  foot = stagePoint(cell, 0.0);
  gl_Position = project(point);
}`;

const fragment = `${SHARED}
uniform usampler2DArray cells, strata;
uniform vec4 brush;
in vec3 point, foot;
in vec2 cell;
in float height;
flat in ivec2 middle;
flat in int side;
out vec4 pixel;

// The gap to the nearest side at which higher ground stands.
float gapToWall(vec2 offset, float top) {
  vec4 tops = vec4(0);
  ${["0, -1", "1, 0", "0, 1", "-1, 0"].map((step, side) => `tops[${side}] = reliefAt(middle + ivec2(${step})).x;`).join("")}
  vec4 gaps = 0.5 + vec4(offset.y, -offset.x, -offset.y, offset.x) + step(tops * LIFT, vec4(top + 0.1));
  return min(min(gaps.x, gaps.y), min(gaps.z, gaps.w));
}

vec3 topColor(uvec4 own, vec2 relief, vec2 offset, float blur) {
  uint tile = own.x & 15u;
  vec3 color = ramp(GROUND_RAMP, (relief.x - LOW) / (HIGH - LOW));
  if (relief.x <= BEACH) color = SAND_COLOR;
  color = onFooting(color, own);
  if (own.z != 0u) color = mix(color, costColor(own.z), 0.75);
  color = mix(color, MUD_COLOR, MUD_OPACITY[wetnessOf(own)] * step(relief.y, FILM));
  if (tile == BUSH || tile == FLOOR) color = mix(color, TILE_COLORS[tile], tile == BUSH ? 0.7 : 1.0);
  color = mix(color, SNOW_COLOR, SNOW_OPACITY[snowOf(own)]);
  if (isSolid(tile)) color = TILE_COLORS[tile] * SECTION_SHADE;
  color *= 0.96 + 0.08 * hash(vec3(middle, relief.x));
  if (relief.y > FILM) color = mix(color, waterColor(relief.y), 0.72 + 0.28 * ease(0.0, 0.2, relief.y / DEEP));
  if (overlay != NONE_OVERLAY) color = overlaid(color, own.w, cell, blur);
  color = fenced(zoned(color, zoneOf(own), cell, blur), own.x >> 4, offset, blur);
  return color * (1.0 - 0.22 * ease(0.45, 0.0, gapToWall(offset, height)));
}

vec3 sideColor(uvec4 own, vec2 relief) {
  float under = (relief.x * LIFT - height) / STOREY;
  if (under < 0.0) return waterColor(relief.y + under * STOREY / LIFT);
  int depth = int(under);
  uvec4 words = texelFetch(strata, ivec3(middle + 1, slot), 0);
  uint block = ROCK;
  if (depth < ${STRATA_WORDS * BLOCKS_IN_A_WORD})
    block = words[depth / ${BLOCKS_IN_A_WORD}] >> 2 * (depth % ${BLOCKS_IN_A_WORD}) & 3u;
  if (block == AIR) return HOLE_COLOR;
  return TILE_COLORS[block] * (block == WALL ? 1.9 : 1.1) * (0.92 + 0.16 * hash(vec3(middle, depth)));
}

void main() {
  vec3 normal = normalize(cross(dFdx(point), dFdy(point))), zenith = zenithAt(point);
  float blur = max(length(dFdx(cell)), length(dFdy(cell)));
  vec2 offset = cell - vec2(middle), relief = reliefAt(middle);
  uvec4 own = texelFetch(cells, ivec3(middle + 1, slot), 0);
  if (isHole(relief)) discard;
  bool isTop = side == 4;
  vec3 color = isTop ? topColor(own, relief, offset, blur) : sideColor(own, relief);
  color = lit(color, isTop ? zenith : normalize(normal + 0.45 * zenith), zenith);
  if (isTop && hovered.yz == middle) color = mix(color, vec3(1), 0.5);
  if (isTop && brush.w > 0.0)
    color = mix(color, vec3(1), 0.85 * ease(0.04 + 1.2 * blur, 0.04, abs(distance(foot, brush.xyz) - brush.w)));
  pixel = vec4(throughAir(color, point, zenith), 1);
}`;

export class Blocks {
  #gl;
  #program;
  #box;

  constructor(gl, world, prelude) {
    [this.#gl, this.#program, this.#box] = [gl, new Program(gl, prelude, { vertex, fragment }), gl.createVertexArray()];
    makeTexture(gl, STRATA_UNIT, gl.TEXTURE_2D_ARRAY, gl.NEAREST);
    gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, gl.RGBA32UI, ...world.sheetSize.map((side) => side + 2), world.slots);
    const corners = Array.from({ length: FACES }, (_, face) => [0, 1, 2, 0, 2, 3].map((corner) => 4 * face + corner));
    gl.bindVertexArray(this.#box);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, new Uint16Array(corners.flat()), gl.STATIC_DRAW);
  }

  upload({ slot, rowLength, strata }) {
    const gl = this.#gl;
    gl.activeTexture(gl.TEXTURE0 + STRATA_UNIT);
    gl.texSubImage3D(
      gl.TEXTURE_2D_ARRAY,
      0,
      0,
      0,
      slot,
      rowLength,
      rowLength,
      1,
      gl.RGBA_INTEGER,
      gl.UNSIGNED_INT,
      strata,
    );
  }

  draw(camera, sheets, uniforms, showing) {
    const gl = this.#gl;
    this.#program.use({ ...uniforms, strata: STRATA_UNIT });
    gl.bindVertexArray(this.#box);
    for (const sheet of sheets) {
      this.#program.use(sheet.uniforms(camera, showing));
      gl.drawElementsInstanced(gl.TRIANGLES, 6 * FACES, gl.UNSIGNED_SHORT, 0, sheet.extent[0] * sheet.extent[1]);
    }
  }
}
