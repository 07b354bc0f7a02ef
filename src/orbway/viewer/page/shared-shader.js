// The start of every shader: this world's constants and colours, the camera, the light and the overlays.

export const OVERLAYS = [
  "none",
  "cost",
  "walkability",
  "islands",
  "flow",
  "reach",
  "sight",
  "hazard",
  "departures",
  "chunks",
];
export const MARKS = {
  walkable: "#3ddc84",
  steep: "#ffa23f",
  blocked: "#f0435a",
  seen: "#ffe9a3",
  entrance: "#ff4fd8",
  rebuilt: "#ff6a3d",
  unheeded: "#d5dcea",
  avoided: "#ff9d1c",
  forbidden: "#d61f69",
};

const float = (value) => value.toExponential(8);
const vector = (parts) => `vec3(${parts.map(float)})`;
export const rgb = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16) / 255);
const constantName = (name) => name.toUpperCase().replaceAll(" ", "_");
const list = (type, name, items) => `const ${type} ${name}[${items.length}] = ${type}[](${items});`;

function constants(world) {
  const { palette, style } = world;
  const ramps = Object.keys(palette.ramps);
  const numbers = {
    RADIUS: world.radius,
    LIFT: world.lift,
    STOREY: world.storey,
    WALL_HEIGHT: world.wall,
    FILM: world.film,
    ROOF_STEP: world.roofStep,
    CELL_SIZE: world.cellSize,
    GROUND_RAMP: (ramps.indexOf(style.ramp) + 0.5) / ramps.length,
    ...Object.fromEntries(ramps.map((name, row) => [`${constantName(name)}_RAMP`, (row + 0.5) / ramps.length])),
    ...Object.fromEntries(["low", "high", "beach", "deep"].map((name) => [constantName(name), style[name]])),
  };
  const colors = Object.entries({ ...palette.colors, ...MARKS });
  return [
    `const bool PLANET = ${world.isPlanet}, PAPER = ${style.ramp === "paper"}, FRICTION = ${world.hasFriction};`,
    `const bool VOXELS = ${world.isVoxel};`,
    `const vec2 SIZE = vec2(${world.width}, ${world.height});`,
    `const vec3 GLOW = ${vector(rgb(palette.colors[style.glow]))};`,
    ...Object.entries(numbers).map(([name, value]) => `const float ${name} = ${float(value)};`),
    ...colors.map(([name, hex]) => `const vec3 ${constantName(name)}_COLOR = ${vector(rgb(hex))};`),
    ...Object.entries(world.tiles).map(([name, tile]) => `const uint ${name} = ${tile}u;`),
    ...OVERLAYS.map((name, index) => `const int ${constantName(name)}_OVERLAY = ${index};`),
    `const vec4 MUD_OPACITY = vec4(${palette.mud.map(float)}), SNOW_OPACITY = vec4(${palette.snow.map(float)});`,
    list(
      "vec3",
      "TILE_COLORS",
      palette.tiles.map((hex) => vector(rgb(hex))),
    ),
    list(
      "vec3",
      "ISLAND_COLORS",
      palette.islands.map((hex) => vector(rgb(hex))),
    ),
  ].join("\n");
}

const FUNCTIONS = `
const float PI = 3.14159265, SECTION_SHADE = 0.5;
// Points are given from the eye, since float32 can't tell one cell of an Earth from the next.
uniform vec3 eye, right, up, forward, sun;
uniform vec2 spread, depthRange, viewport, costRange;
uniform float focalLength, gloom, haze, bands;
uniform int overlay, level;
uniform sampler2D ramps;

// The sheet that is being drawn. Here a \`cell\` is a place among its samples.
uniform vec3 faceNormal, uAxis, vAxis, anchorPoint;
uniform vec2 anchorCell, anchorTangents;
uniform float anchorHeight, stride;
uniform bool holdsOverlay;
uniform ivec4 hovered; // The face, u, v and level.

// A cell is its tile, its conditions, its base cost and the overlay's value, as viewer/_packing.py packs them.
uint wetnessOf(uvec4 cell) { return cell.y & 3u; }
uint snowOf(uvec4 cell) { return cell.y >> 2 & 3u; }
bool isSupported(uvec4 cell) { return (cell.y & 16u) != 0u; }
uint zoneOf(uvec4 cell) { return cell.y >> 6; }
bool isSolid(uint tile) { return tile >= SOIL && tile <= WALL; }

// In a voxel world, a cell has the tile of the block under it in place of its support, or 0 on a cave's floor.
vec3 onFooting(vec3 grass, uvec4 cell) {
  uint block = cell.y >> 4 & 3u;
  return block == AIR ? CAVE_COLOR : mix(grass, TILE_COLORS[block] * 1.15, block == SOIL ? 0.0 : block == ROCK ? 0.65 : 1.0);
}

// From 0 at one end to 1 at the other. GLSL's own smoothstep is undefined when its ends fall.
float ease(float from, float to, float value) { return smoothstep(0.0, 1.0, (value - from) / (to - from)); }

vec3 ramp(float row, float place) { return textureLod(ramps, vec2(place, row), 0.0).rgb; }
// Shades are those of render/_costs.py.
vec3 costColor(uint shade) { return shade == 255u ? HOLE_COLOR : ramp(COST_RAMP, float(shade - 1u) / 253.0); }

// A cell's first byte has its tile in the low four bits, and a bit for each fenced side in the high four.
vec3 fenced(vec3 color, uint sides, vec2 offset, float blur) {
  bvec4 isFenced = notEqual(uvec4(sides) & uvec4(1, 2, 4, 8), uvec4(0));
  vec4 gaps = mix(vec4(1e6), 0.5 + vec4(offset.y, -offset.x, -offset.y, offset.x), isFenced);
  float gap = min(min(gaps.x, gaps.y), min(gaps.z, gaps.w));
  color = mix(color, PAPER_COLOR, ease(0.35, 0.08, blur) * ease(0.09 + blur, 0.09, gap));
  return mix(color, FENCE_COLOR, ease(0.05 + blur, 0.05, gap));
}

// Stripes leave the ground, or an overlay, to be seen between them.
vec3 zoned(vec3 color, uint zone, vec2 cell, float blur) {
  if (zone == 0u) return color;
  float stripe = mix(0.5, ease(0.2 + blur, 0.2 - blur, abs(fract(cell.x + cell.y) - 0.5)), ease(0.5, 0.2, blur));
  return mix(color, zone == 3u ? FORBIDDEN_COLOR : zone == 2u ? AVOIDED_COLOR : UNHEEDED_COLOR, 0.2 + 0.6 * stripe);
}

vec3 waterColor(float depth) { return ramp(WATER_RAMP, pow(max(depth, 1e-6) / DEEP, 0.7)); }

float hash(vec3 point) {
  point = fract(point * vec3(0.1371, 0.1193, 0.0977));
  point += dot(point, point.yzx + 27.31);
  return fract((point.x + point.y) * point.z);
}

// Only the way from the sheet's anchor is worked out, by forms in which no two large numbers cancel.
vec3 stagePoint(vec2 cell, float height) {
  vec2 cells = (cell - anchorCell) * stride;
  if (!PLANET) return anchorPoint + vec3(cells.x, -cells.y, height - anchorHeight);
  // GLSL's own tan may be off by more than a small angle. This Padé fraction is good to 1e-8 up to π/4.
  vec2 angles = cells * (PI / 2.0 / SIZE), squares = angles * angles;
  vec2 tangents = angles * (945.0 + squares * (squares - 105.0)) / (945.0 + squares * (15.0 * squares - 420.0));
  vec3 onCube = vec3(1, anchorTangents);
  vec3 shift = vec3(0, tangents * (1.0 + anchorTangents * anchorTangents) / (1.0 - tangents * anchorTangents));
  float from = length(onCube), to = length(onCube + shift);
  vec3 zenith = onCube / from, turn = (shift - zenith * dot(2.0 * onCube + shift, shift) / (from + to)) / to;
  return anchorPoint + mat3(faceNormal, uAxis, vAxis) * (turn * (RADIUS + height) + zenith * (height - anchorHeight));
}

vec3 zenithAt(vec3 point) { return PLANET ? normalize(eye + point) : vec3(0, 0, 1); }

vec4 project(vec3 point) {
  vec3 seen = point * mat3(right, up, forward);
  float near = depthRange.x, far = depthRange.y;
  return vec4(seen.xy / spread, (seen.z * (far + near) - 2.0 * far * near) / (far - near), seen.z);
}

vec3 lit(vec3 color, vec3 normal, vec3 zenith) {
  float direct = clamp(dot(normal, sun) * 0.88 + 0.14, 0.0, 1.0) * ease(-0.45, 0.2, dot(zenith, sun));
  vec3 skylight = vec3(0.31, 0.35, 0.45) * (0.8 + 0.3 * dot(normal, zenith));
  return color * (skylight * (1.0 + 0.4 * gloom) + vec3(0.83, 0.77, 0.63) * direct * (1.0 - 0.4 * gloom));
}

vec3 throughAir(vec3 color, vec3 point, vec3 zenith) {
  if (!PLANET) return color;
  float grazing = 1.0 - max(dot(zenith, normalize(-point)), 0.0);
  float day = ease(-0.4, 0.6, dot(zenith, sun));
  return mix(color, GLOW, day * (haze * grazing * grazing * grazing + 0.07 * gloom));
}

float arrow(vec2 offset, vec2 heading, float blur) {
  vec2 turned = vec2(dot(offset, heading), abs(dot(offset, vec2(-heading.y, heading.x))));
  return ease(0.13 + blur, 0.13 - blur, abs(turned.x + turned.y - 0.16)) * step(turned.y, 0.28);
}

// A heading from east toward south, as a direction along u and v. The compass is that of viewer/_overlays.py.
vec2 onGrid(float heading, vec2 cell) {
  if (!PLANET) return vec2(cos(heading), sin(heading));
  vec3 here = stagePoint(cell, anchorHeight), zenith = zenithAt(here);
  vec3 east = normalize(cross(vec3(0, 1, 0), zenith) + vec3(1e-6, 0, 0));
  vec3 way = cos(heading) * east + sin(heading) * cross(east, zenith);
  vec3 u = stagePoint(cell + vec2(0.5, 0), anchorHeight) - here, v = stagePoint(cell + vec2(0, 0.5), anchorHeight) - here;
  return normalize(inverse(mat2(dot(u, u), dot(u, v), dot(u, v), dot(v, v))) * vec2(dot(way, u), dot(way, v)));
}

// The colour of a cell under the overlay. \`blur\` is the width of a pixel, in cells.
vec3 overlaid(vec3 color, uint value, vec2 cell, float blur) {
  vec3 grey = 0.2 * color + 0.22 * vec3(dot(color, vec3(0.333)));
  vec2 offset = cell - floor(cell + 0.5);
  if (!holdsOverlay) return grey;
  if (overlay == COST_OVERLAY) {
    if (value == 0u) return grey;
    if (FRICTION) return costColor(value);
    return ramp(COST_RAMP, log(float(value) / costRange.x) / log(costRange.y / costRange.x));
  }
  if (overlay == ISLANDS_OVERLAY) return value == 0u ? grey : ISLAND_COLORS[min(value, 8u) - 1u];
  if (overlay == SIGHT_OVERLAY) return value == 0u ? grey : mix(color, SEEN_COLOR, 0.6);
  float band = (float(value) - 0.5) / bands;
  if (overlay == REACH_OVERLAY || overlay == HAZARD_OVERLAY) return value == 0u ? grey : ramp(FIELD_RAMP, band);
  if (overlay == DEPARTURES_OVERLAY) {
    if (value == 0u) return grey;
    return value == 255u ? mix(color, OPEN_COLOR, 0.7) : value == 254u ? CAUGHT_COLOR : ramp(FIELD_RAMP, 1.0 - band);
  }
  if (overlay == WALKABILITY_OVERLAY) {
    if (value == 0u) return grey;
    return mix(grey, value == 1u ? WALKABLE_COLOR : value == 2u ? STEEP_COLOR : BLOCKED_COLOR, 0.7);
  }
  if (overlay == FLOW_OVERLAY) {
    if (value == 0u) return grey;
    float heading = float(value - 1u) / 255.0 * 2.0 * PI;
    color = mix(color, 0.55 + 0.38 * cos(heading + vec3(0.0, 2.1, 4.2)), 0.9);
    float ink = arrow(offset, onGrid(heading, cell - offset), blur) * ease(0.3, 0.15, blur);
    return mix(color, OUTLINE_COLOR, ink);
  }
  if (overlay == CHUNKS_OVERLAY) {
    vec2 fromBorder = abs(mod(cell + 8.5, 16.0) - 8.0);
    color = mix(0.5 * color + grey * 0.5, REBUILT_COLOR, float(value & 7u) / 9.0);
    color = mix(color, TEXT_COLOR, 0.6 * ease(0.06 + blur, 0.0, min(fromBorder.x, fromBorder.y)));
    if (value >= 128u) color = mix(color, ENTRANCE_COLOR, ease(0.45 + 2.0 * blur, 0.4, length(offset)));
  }
  return color;
}
`;

export function sharedShader(world) {
  const precision = ["float", "int", "sampler2DArray", "usampler2DArray"].map((type) => `precision highp ${type};`);
  return ["#version 300 es", ...precision, constants(world), FUNCTIONS].join("\n");
}
