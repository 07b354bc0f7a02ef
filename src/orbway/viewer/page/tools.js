// What the pointer can do, and the keys for everything.

const PAINTING = "Left-drag places, right-drag removes. Shift-drag moves the view.";
const LOOKING = "Drag to move, right-drag to turn, scroll to zoom.";

export const TOOLS = {
  route: { label: "Route", key: "r", click: "choose_end", hint: `Click a start, then a goal. ${LOOKING}` },
  movers: {
    label: "Spawn",
    key: "m",
    click: "spawn",
    rightClick: "despawn",
    hint: "Click to put movers down, right-click to take them away.",
  },
  send: { label: "Send", key: "t", click: "send", hint: "Click where all the movers should go." },
  reach: {
    label: "Reach",
    key: "c",
    click: "reach",
    hint: "Click to see how long it takes to get everywhere from there.",
  },
  place: { label: "Place", key: "k", hint: "Click to name a place, right-click it to take the name away." },
  follow: {
    label: "Follow",
    key: "v",
    click: "follow",
    hint: "Click a mover for the camera to follow. Drag to leave it.",
  },
  sight: { label: "Sight", key: "y", click: "sight", hint: "Click to see what can be seen from there." },
  steer: {
    label: "Steer",
    key: "j",
    click: "take_body",
    hint: "Click a body, or the ground for a new one. Steer it with the arrows or W, A, S, D.",
  },
  shelter: {
    label: "Shelter",
    click: "add_shelter",
    rightClick: "remove_shelter",
    needsWhole: true,
    hint: "Click to add a shelter, right-click to take one away. Then try Departures, or Evacuate.",
  },
};

/**
 * A brush is shown in the colour of a `tile` or in another `color`. One that `flows` works while it is held still.
 * One with `voxels` is offered only in voxel worlds, or if that is false only in others.
 */
export const BRUSHES = {
  bush: { label: "Bush", key: "b", tile: "BUSH", hint: PAINTING },
  floor: { label: "Floor", key: "f", tile: "FLOOR", hint: PAINTING },
  soil: { label: "Soil", key: "i", tile: "SOIL", hint: PAINTING },
  rock: { label: "Rock", key: "q", tile: "ROCK", voxels: true, hint: PAINTING },
  wall: { label: "Wall", key: "w", tile: "WALL", hint: PAINTING },
  door: { label: "Door", key: "d", tile: "DOOR", single: true, hint: "Click to place a door, right-drag to remove." },
  ladder: {
    label: "Ladder",
    key: "l",
    tile: "LADDER",
    single: true,
    hint: "Click to place. A ladder joins another on the level above.",
  },
  ramp: {
    label: "Ramp",
    key: "a",
    tile: "RAMP_N",
    single: true,
    hint: "Click to place a ramp that rises away from you.",
  },
  water: {
    label: "Water",
    key: "e",
    color: "shallows",
    flows: true,
    hint: "Hold the left button to pour, the right to dry.",
  },
  spring: {
    label: "Spring",
    key: "p",
    color: "spring",
    single: true,
    hint: "Click to place a spring, right-drag to remove.",
  },
  drain: {
    label: "Drain",
    key: "x",
    color: "drain",
    single: true,
    hint: "Click to place a drain, right-drag to remove.",
  },
  ground: {
    label: "Ground",
    key: "g",
    color: "cliff",
    voxels: false,
    flows: true,
    hint: "Hold the left button to raise, the right to dig.",
  },
  dig: {
    label: "Dig",
    key: "g",
    color: "cave",
    voxels: true,
    hint: "Drag to dig along one level. To tunnel, go down a level and begin on the dark rock.",
  },
  zone: { label: "Zone", key: "z", color: "avoided", hint: PAINTING },
};

export const KEYS = [
  ["Drag, arrows", "Move"],
  ["Shift-drag, middle", "Move, with a brush"],
  ["Right-drag, Ctrl-drag", "Turn and tilt"],
  ["Scroll, + −", "Zoom"],
  ["Home", "Whole world"],
  ["S, then a brush's key", "Paint"],
  ["Esc", "Stop painting"],
  ["Ctrl-Z, Ctrl-Shift-Z", "Undo, redo a stroke"],
  ["Ctrl-S", "Save"],
  ["[ ]", "Brush size"],
  ["< >", "Level down, up"],
  ["O", "Next overlay"],
  ["H", "A* or HPA*"],
  ["Space, N", "Pause, step"],
  ["U", "Hide the panels"],
  ["?", "This list"],
];
