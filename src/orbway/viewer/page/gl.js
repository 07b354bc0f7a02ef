// The little that every drawing needs from WebGL.

function compile(gl, kind, source) {
  const shader = gl.createShader(kind);
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  return shader;
}

const SETTERS = {
  FLOAT: "uniform1f",
  FLOAT_VEC2: "uniform2fv",
  FLOAT_VEC3: "uniform3fv",
  FLOAT_VEC4: "uniform4fv",
  INT_VEC4: "uniform4iv",
};

export class Program {
  #gl;
  #program;
  #setters = new Map();

  constructor(gl, prelude, { vertex, fragment }) {
    const program = gl.createProgram();
    const shaders = [
      compile(gl, gl.VERTEX_SHADER, prelude + vertex),
      compile(gl, gl.FRAGMENT_SHADER, prelude + fragment),
    ];
    shaders.forEach((shader) => gl.attachShader(program, shader));
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
      throw new Error(
        [...shaders.map((shader) => gl.getShaderInfoLog(shader)), gl.getProgramInfoLog(program)].join(""),
      );
    }
    for (let index = 0; index < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index++) {
      const { name, type } = gl.getActiveUniform(program, index);
      const setter = Object.entries(SETTERS).find(([kind]) => gl[kind] === type)?.[1] ?? "uniform1i";
      this.#setters.set(name, gl[setter].bind(gl, gl.getUniformLocation(program, name)));
    }
    [this.#gl, this.#program] = [gl, program];
  }

  /** Draw with this program from now on. Uniforms that it lacks are passed over. */
  use(uniforms) {
    this.#gl.useProgram(this.#program);
    for (const [name, value] of Object.entries(uniforms)) this.#setters.get(name)?.(value);
  }
}

/** A buffer of instances. `attributes` lists [floats, offset in floats] for the locations from 0. */
export class Instances {
  #gl;
  #buffer;
  #array;
  count = 0;

  constructor(gl, floats, attributes) {
    [this.#gl, this.floats, this.#buffer, this.#array] = [gl, floats, gl.createBuffer(), gl.createVertexArray()];
    this.bind();
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffer);
    attributes.forEach(([size, offset], location) => {
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, 4 * floats, 4 * offset);
      gl.vertexAttribDivisor(location, 1);
    });
  }

  set(values) {
    this.#gl.bindBuffer(this.#gl.ARRAY_BUFFER, this.#buffer);
    this.#gl.bufferData(this.#gl.ARRAY_BUFFER, values, this.#gl.DYNAMIC_DRAW);
    this.count = values.length / this.floats;
  }

  bind() {
    this.#gl.bindVertexArray(this.#array);
  }

  draw(vertices, count = this.count) {
    if (count <= 0) return;
    this.bind();
    this.#gl.drawArraysInstanced(this.#gl.TRIANGLES, 0, vertices, count);
  }
}

export function makeTexture(gl, unit, target, filter) {
  gl.activeTexture(gl.TEXTURE0 + unit);
  gl.bindTexture(target, gl.createTexture());
  for (const name of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(target, name, filter);
  for (const name of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(target, name, gl.CLAMP_TO_EDGE);
}
