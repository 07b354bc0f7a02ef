// Three-vectors as plain arrays.

export const add = (a, b, times = 1) => [a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times];
export const subtract = (a, b) => add(a, b, -1);
export const scale = (a, times) => [a[0] * times, a[1] * times, a[2] * times];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const length = (a) => Math.sqrt(dot(a, a));
export const normalize = (a) => scale(a, 1 / (length(a) || 1));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** `a` turned toward `b`, which is at right angles to it. */
export const turn = (a, b, angle) => add(scale(a, Math.cos(angle)), b, Math.sin(angle));
