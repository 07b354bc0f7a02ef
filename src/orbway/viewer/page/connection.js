// The socket to the simulation. The format is described in viewer/_protocol.py.

const ARRAY_TYPES = { d: Float64Array, f: Float32Array, i: Int32Array, u: Uint32Array };

function decode(buffer) {
  let offset = 4 + new DataView(buffer).getUint32(0, true);
  const frame = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, offset - 4)));
  for (const [name, kind, size] of frame.arrays) {
    // Doubles are copied, as a view of them would have to start at a multiple of eight.
    const [Type, start] = [ARRAY_TYPES[kind], offset];
    offset += Type.BYTES_PER_ELEMENT * size;
    frame[name] = kind === "d" ? new Type(buffer.slice(start, offset)) : new Type(buffer, start, size);
  }
  return frame;
}

export class Connection {
  #socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  /** The names of the commands that have no answer yet. Answers come in the same order. */
  #unanswered = [];
  #heardAt = 0;

  constructor({ onFrame, onAnswer, onClose }) {
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onclose = (event) => onClose(event.reason);
    this.#socket.onmessage = ({ data }) => {
      this.#heardAt = performance.now();
      if (typeof data !== "string") return onFrame(decode(data));
      return onAnswer({ ...JSON.parse(data), done: this.#unanswered.shift() });
    };
  }

  /** How many commands of this name have no answer yet. */
  pending(name) {
    return this.#unanswered.filter((each) => each === name).length;
  }

  /** For how many milliseconds the server has owed an answer and said nothing. */
  get silence() {
    const isOwed = this.#socket.readyState === WebSocket.OPEN && this.#unanswered.length > 0;
    return isOwed ? performance.now() - this.#heardAt : 0;
  }

  /** End the connection from this side, which needs no word to the user. */
  close() {
    this.#socket.onclose = null;
    this.#socket.close();
  }

  send(name, fields = {}) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    if (!this.silence) this.#heardAt = performance.now();
    if (name !== "next") this.#unanswered.push(name);
    this.#socket.send(JSON.stringify({ do: name, ...fields }));
  }
}
