// Keeps a list's rows still while someone is at them, so that a click cannot hit the wrong one.

export class Hold {
  #until = 0;

  /** It ends after `milliseconds` at rest, as a pointer may be left on a wall's screen. */
  constructor(list, milliseconds) {
    for (const type of ["pointermove", "pointerdown", "keyup", "click"]) {
      list.addEventListener(type, () => (this.#until = performance.now() + milliseconds));
    }
    // A finger leaves after every tap, and comes back to where the rows were.
    list.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.release());
  }

  get isActive() {
    return performance.now() < this.#until;
  }

  release() {
    this.#until = 0;
  }
}
