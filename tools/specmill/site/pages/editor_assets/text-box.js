// A plain textarea, so that undo, input methods and screen readers work, over a copy of its text that has
// the colours, the line numbers and the marks.

import { tokensOf } from "./json.js";

// Beyond this, colouring the text at each key would be felt.
const MOST_COLOURED = 300_000;
const MOST_LINES = 6000;

function coloured(line) {
  const row = document.createElement("div");
  let end = 0;
  for (const { 0: token, index } of tokensOf(line)) {
    if (/^[{}[\],:]/.test(token)) continue;
    const isKey = /^\s*:/.test(line.slice(index + token.length, index + token.length + 8));
    const className = token[0] !== '"' ? "sm-editor-literal" : isKey ? "sm-editor-key" : "sm-editor-string";
    row.append(line.slice(end, index), Object.assign(document.createElement("span"), { className, textContent: token }));
    end = index + token.length;
  }
  row.append(line.slice(end));
  return row;
}

export class TextBox {
  #lines = [];

  constructor(frame, onEdit) {
    Object.assign(this, { frame, area: frame.querySelector("textarea"), copy: frame.querySelector(".sm-editor-lines") });
    this.area.addEventListener("input", () => {
      this.#draw();
      onEdit();
    });
    this.area.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
      const line = this.text.slice(0, this.area.selectionStart).split("\n").at(-1);
      const indent = line.match(/^[ \t]*/)[0] + (/[{[]\s*$/.test(line) ? "  " : "");
      // Only this way of inserting text can be undone.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    });
  }

  get text() {
    return this.area.value;
  }

  set text(text) {
    this.area.value = text;
    this.area.setSelectionRange(0, 0);
    this.#draw();
    this.frame.scrollTop = 0;
  }

  lineAt(offset) {
    return this.text.slice(0, offset).split("\n").length;
  }

  mark(lines) {
    for (const row of this.copy.querySelectorAll(".sm-editor-faulty")) row.className = "";
    for (const line of lines) this.copy.children[line - 1]?.classList.add("sm-editor-faulty");
  }

  reveal(range) {
    const row = this.copy.children[this.lineAt(range[0]) - 1];
    // Without the copy, the browser scrolls to the caret as the textarea gets the focus.
    this.area.blur();
    this.area.setSelectionRange(range[0], range[0]);
    this.area.focus({ preventScroll: Boolean(row) });
    this.area.setSelectionRange(...range);
    if (row) this.frame.scrollTop = row.offsetTop - this.frame.clientHeight / 3;
  }

  // Only the lines between those that stayed the same are made anew.
  #draw() {
    const written = this.text.split("\n");
    const isPlain = this.frame.classList.toggle("sm-editor-plain", this.text.length > MOST_COLOURED || written.length > MOST_LINES);
    const [old, lines] = [this.#lines, isPlain ? [] : written];
    const shared = Math.min(old.length, lines.length);
    let [head, tail] = [0, 0];
    while (head < shared && old[head] === lines[head]) head++;
    while (head + tail < shared && old.at(-1 - tail) === lines.at(-1 - tail)) tail++;
    for (const row of [...this.copy.children].slice(head, old.length - tail)) row.remove();
    const rows = document.createDocumentFragment();
    rows.append(...lines.slice(head, lines.length - tail).map(coloured));
    this.copy.insertBefore(rows, this.copy.children[head] ?? null);
    this.#lines = lines;
    // The browser scrolled it to the caret before it had grown.
    if (!isPlain) [this.frame.scrollTop, this.area.scrollTop] = [this.frame.scrollTop + this.area.scrollTop, 0];
  }
}
