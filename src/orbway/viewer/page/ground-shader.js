// The ground and the water on it. One small grid is drawn many times, and reads its heights from a texture.

export const TILE_QUADS = 32;
/** In the texture of heights, where NaN isn't portable. */
export const HOLE = -1e30;

export const SHARED = `
uniform sampler2DArray relief;
uniform int slot;
uniform vec2 extent;
vec2 reliefAt(ivec2 cell) { return texelFetch(relief, ivec3(cell + 1, slot), 0).xy; }
bool isHole(vec2 relief) { return relief.x < ${(HOLE / 2).toExponential()}; }
`;

export const vertex = `${SHARED}
layout(location = 0) in vec3 tile; // The first u and v, and the samples to a quad.
uniform float base;
uniform vec4 mapEdges; // The cells at which a flat world ends, where that is on this sheet.
out vec2 cell;
out vec3 point, foot;
out float skirt;

float surface(ivec2 at) {
  vec2 here = reliefAt(at);
  return isHole(here) ? LOW : here.x + here.y;
}

void main() {
  // The grid's outer ring hangs down as a skirt, which hides the cracks between coarse and fine tiles.
  ivec2 vertex = ivec2(gl_VertexID % ${TILE_QUADS + 3}, gl_VertexID / ${TILE_QUADS + 3}) - 1;
  ivec2 inside = clamp(vertex, 0, ${TILE_QUADS});
  cell = clamp(tile.xy + vec2(inside) * tile.z, vec2(-0.5), extent - 0.5);
  ivec2 low = ivec2(floor(cell)), high = ivec2(ceil(cell));
  float height = surface(low);
  if (low != high) {
    height = (height + surface(high) + surface(ivec2(low.x, high.y)) + surface(ivec2(high.x, low.y))) / 4.0;
  }
  height = height * LIFT + float(min(level, 0)) * STOREY;
  skirt = 0.0;
  if (vertex != inside) {
    bool isSide = !PLANET && (any(lessThan(cell, mapEdges.xy + 0.001)) || any(greaterThan(cell, mapEdges.zw - 0.001)));
    skirt = isSide ? height - base : 0.0;
    height = isSide ? base : height - 4.0 * tile.z * stride;
  }
  point = stagePoint(cell, height);
  foot = stagePoint(cell, 0.0);
  gl_Position = project(point);
}`;

export const fragment = `${SHARED}
uniform usampler2DArray cells;
uniform vec4 brush; // Its middle, at height 0, and its radius.
uniform float steepening;
in vec2 cell;
in vec3 point, foot;
in float skirt;
out vec4 pixel;

// What the nine cells round a pixel add up to, with the weights of a quadratic spline.
struct Blend {
  float height, water, wetShare, bush, road, mud, snow, shade;
  vec2 gradient;
};

Blend blendAround(ivec2 middle, vec2 offset, vec2 own) {
  Blend sum = Blend(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, vec2(0));
  vec2 before = 0.5 - offset, after = 0.5 + offset;
  mat3x2 weights = mat3x2(0.5 * before * before, 0.75 - offset * offset, 0.5 * after * after);
  mat3x2 slopes = mat3x2(-before, -2.0 * offset, after);
  float wet = 0.0, surface = 0.0, dryHeight = 0.0;
  ${[0, 1, 2]
    .flatMap((j) =>
      [0, 1, 2].map(
        (i) => `{
    vec2 there = reliefAt(middle + ivec2(${i - 1}, ${j - 1}));
    uvec4 content = texelFetch(cells, ivec3(middle + ivec2(${i}, ${j}), slot), 0);
    content.x &= 15u;
    if (isHole(there)) there = own;
    float weight = weights[${i}].x * weights[${j}].y, rise = there.x - own.x, isWet = step(FILM, there.y);
    sum.height += weight * rise;
    sum.gradient += (rise + there.y - own.y) * vec2(slopes[${i}].x * weights[${j}].y, weights[${i}].x * slopes[${j}].y);
    sum.water += weight * isWet * there.y;
    wet += weight * isWet;
    surface += weight * isWet * (rise + there.y);
    dryHeight += weight * (1.0 - isWet) * rise;
    sum.bush += weight * float(content.x == BUSH);
    sum.road += weight * float(content.x == FLOOR);
    sum.shade += weight * float(isSolid(content.x));
    sum.mud += weight * (1.0 - isWet) * MUD_OPACITY[wetnessOf(content)];
    sum.snow += weight * SNOW_OPACITY[snowOf(content)];
  }`,
      ),
    )
    .join("")}
  // Dry cells count as negative water, by how far they stand out of it, which puts the shore where the two meet.
  float meanDepth = sum.water / max(wet, 1e-6);
  float bank = abs(dryHeight / max(1.0 - wet, 1e-6) - surface / max(wet, 1e-6));
  sum.water -= (1.0 - wet) * (clamp(bank, 0.5 * meanDepth, 0.9 * meanDepth) + 0.1 * FILM);
  sum.wetShare = wet;
  sum.height += own.x;
  sum.gradient /= CELL_SIZE * stride;
  return sum;
}

float grain(vec2 at) {
  vec2 corner = floor(at), part = smoothstep(0.0, 1.0, at - corner);
  vec4 x = corner.x + vec4(0, 1, 0, 1), y = corner.y + vec4(0, 0, 1, 1);
  vec4 values;
  for (int index = 0; index < 4; index++) values[index] = hash(vec3(x[index], y[index], x[index]));
  return mix(mix(values.x, values.y, part.x), mix(values.z, values.w, part.x), part.y) - 0.5;
}

vec3 landColor(Blend around, uvec4 own, float speckle, float blur) {
  vec3 color = PAPER ? PAPER_COLOR : ramp(GROUND_RAMP, (around.height - LOW) / (HIGH - LOW));
  if (BEACH > LOW) color = mix(SAND_COLOR, color, ease((LOW + BEACH) / 2.0, 2.0 * BEACH - LOW, around.height));
  color = mix(color, CLIFF_COLOR, 0.85 * ease(0.72, 1.1, length(around.gradient) + 0.15 * speckle));
  if (VOXELS) color = onFooting(color, own);
  if (level < 0) color = mix(TILE_COLORS[SOIL], SAND_COLOR, 0.5);
  if (own.z != 0u) color = mix(color, costColor(own.z), PAPER || own.z == 255u ? 1.0 : 0.75);
  float edge = 0.04 + 0.5 * min(blur, 0.7);
  color = mix(color, MUD_COLOR, clamp(around.mud * (1.0 + 0.3 * speckle), 0.0, 1.0));
  color = mix(color, TILE_COLORS[BUSH], (0.85 - 0.35 * around.mud) * ease(0.25 - edge, 0.5 + edge, around.bush));
  color *= 1.0 + (PAPER ? 0.0 : 0.13) * speckle;
  // Roads wind over a planet, while a flat world's floors are square.
  float road = PLANET ? ease(0.42 - edge, 0.42 + edge, around.road) : float(own.x == FLOOR);
  color *= 1.0 - 0.16 * ease(0.1, 0.4, around.road);
  color = mix(color, TILE_COLORS[FLOOR] * (0.95 + 0.04 * speckle), road);
  color = mix(color, SNOW_COLOR, around.snow * (1.0 - 0.3 * max(road, around.bush)));
  if (!VOXELS) color *= 1.0 - 0.6 * ease(0.0, 0.9, around.shade);
  if (own.x != AIR && own.x != BUSH && own.x != FLOOR) color = TILE_COLORS[own.x] * (level < 0 || VOXELS ? SECTION_SHADE : 1.0);
  if (!VOXELS && own.x == AIR && !isSupported(own)) color *= 0.25;
  return color;
}

void main() {
  float blur = max(length(dFdx(cell)), length(dFdy(cell))), cellBlur = blur * stride;
  float isNear = ease(0.35, 0.08, cellBlur);
  vec3 flatNormal = normalize(cross(dFdx(point), dFdy(point))), zenith = zenithAt(point);
  ivec2 middle = clamp(ivec2(floor(cell + 0.5)), ivec2(0), ivec2(ceil(extent)) - 1);
  vec2 offset = cell - vec2(middle), ownRelief = reliefAt(middle);
  uvec4 own = texelFetch(cells, ivec3(middle + 1, slot), 0);
  uint fences = own.x >> 4;
  own.x &= 15u;
  if (skirt > 0.01 && abs(flatNormal.z) < 0.01) {
    vec3 side = PAPER ? PAPER_COLOR : TILE_COLORS[SOIL];
    if (skirt < ownRelief.y * LIFT) side = waterColor(skirt / LIFT);
    // In shadow, the edge of paper would pass for a wall.
    pixel = vec4(PAPER ? 0.85 * side : lit(side, flatNormal, zenith), 1);
    return;
  }
  if (isHole(ownRelief)) {
    pixel = vec4(overlay == WALKABILITY_OVERLAY ? mix(HOLE_COLOR, BLOCKED_COLOR, 0.7) : HOLE_COLOR, 1);
    return;
  }
  Blend around = blendAround(middle, offset, ownRelief);
  float shore = min(max(fwidth(around.water), 1e-6), 4.0 * abs(around.water) + FILM);
  float wet = ease(-0.5 * shore, 0.5 * shore, around.water) * ease(0.02, 0.2, around.wetShare);
  float speckle = isNear > 0.0 ? isNear * (grain(cell * 1.3) + 0.6 * grain(cell * 3.7)) : 0.0;
  vec3 alongU = normalize(uAxis - zenith * dot(uAxis, zenith)), alongV = normalize(vAxis - zenith * dot(vAxis, zenith));
  // The grid is skewed near a cube's corners, and its cells are narrower there.
  float skew = dot(alongU, alongV);
  vec2 lean = around.gradient;
  if (PLANET) {
    vec3 onCube = zenith / abs(dot(zenith, cross(uAxis, vAxis)));
    vec2 squares = vec2(dot(onCube, uAxis), dot(onCube, vAxis));
    squares = 1.0 + squares * squares;
    lean /= squares * sqrt(squares.yx) / dot(onCube, onCube);
  }
  lean = (lean - skew * lean.yx) / (1.0 - skew * skew);
  vec3 normal = normalize(zenith - max(steepening, LIFT * CELL_SIZE) * (lean.x * alongU + lean.y * alongV));

  vec3 color = landColor(around, own, speckle, blur);
  float deepness = around.water / DEEP;
  vec3 water = mix(color, waterColor(around.water), 0.72 + 0.28 * ease(0.0, 0.2, deepness));
  water = mix(water, vec3(0.9, 0.97, 1), 0.3 * isNear * ease(1.5 * FILM, 0.0, around.water));
  color = mix(color, water, wet);
  normal = normalize(mix(normal, zenith, 0.6 * wet));
  if (overlay != NONE_OVERLAY) color = overlaid(color, own.w, cell, blur);
  color = zoned(color, zoneOf(own), cell, blur);
  float fromEdge = 0.5 - max(abs(offset.x), abs(offset.y));
  color *= 1.0 - 0.1 * ease(0.07, 0.03, cellBlur) * ease(blur, 0.0, fromEdge) * (1.0 - 0.6 * wet);
  color = fenced(color, fences, offset, blur);
  color = lit(color, normal, zenith);
  float glint = max(dot(normalize(zenith + 0.05 * speckle * alongU), normalize(sun + normalize(-point))), 0.0);
  color += wet * (1.0 - 0.7 * gloom) * vec3(1, 0.95, 0.82) * (0.13 * pow(glint, 260.0) + 0.035 * pow(glint, 20.0));

  if (hovered.yz == middle) {
    color = mix(color, vec3(1), 0.25 + 0.7 * ease(0.06 + blur, 0.06, fromEdge));
  }
  if (brush.w > 0.0) {
    color = mix(color, vec3(1), 0.85 * ease(0.04 + 1.2 * cellBlur, 0.04, abs(distance(foot, brush.xyz) - brush.w)));
  }
  pixel = vec4(throughAir(color, point, zenith), 1);
}`;
