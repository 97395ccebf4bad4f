// What a search finds. It is literal unless a regular expression is asked for, since names are full of brackets.

export class Search {
  /**
   * @param {string} text
   * @param {boolean} isExpression
   */
  constructor(text, isExpression) {
    this.query = text.trim();
    this.isInvalid = false;
    const plain = this.query.toLowerCase();
    /** @type {(name: string) => boolean} */
    this.test = name => name.toLowerCase().includes(plain);
    if (!isExpression) return;
    try {
      const pattern = new RegExp(this.query, 'i');
      this.test = name => pattern.test(name);
    } catch {
      this.isInvalid = true;
      this.test = () => false;
    }
  }

  /**
   * An object is found only by its whole name, or a few letters would find all of a library.
   * @param {(string | undefined)[]} names
   * @param {string} [object]
   */
  finds(names, object) {
    return !this.query || object === this.query || names.some(name => name !== undefined && this.test(name));
  }

  /** @param {Frame} frame */
  findsFrame(frame) {
    const bySymbol = this.query.includes('bpf_prog_'); // otherwise a short word would be found in tags
    return this.finds([frame.name, bySymbol ? frame.symbol : undefined], frame.object);
  }
}
