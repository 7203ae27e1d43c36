// The editor's panel. It lies over the foot of the page, so that a field's row can be read above it. On a
// phone it fills the screen, and folds away when a link is followed. The document stays in this page's memory.

import { Checker } from "./checker.js";
import { code, indented, say } from "./json.js";
import { TextBox } from "./text-box.js";

const ROOT = new URL("../../../", import.meta.url);
const PAUSE_MS = 120;
const PATIENCE_MS = 300;
const LOADED_AHEAD = 6;
const LONGEST_RUN = 4;
const smallScreen = matchMedia("(max-width: 44.9em), (max-height: 30em)");

const address = (path) => new URL(path, ROOT).href;
const fetchJson = async (url) => (await fetch(url)).json();

function element(tag, settings, ...children) {
  const made = Object.assign(document.createElement(tag), settings);
  made.append(...children);
  return made;
}

// A type has one identity in all versions. Each lists the types whose identity is not their name.
const identityIn = ({ identities }, name) => (Object.hasOwn(identities, name) ? identities[name] : name);
const nameIn = (version, identity) => [...Object.keys(version.identities), identity].find((name) => identityIn(version, name) === identity);

let panel;

// `script` is the page's buttons.js. Without a text, the type's first example is opened.
export async function openEditor(script, button, type, text) {
  const language = panel ? undefined : await fetchJson(new URL(`${script.dataset.language}.json`, import.meta.url));
  panel ??= new Panel(script, language);
  await panel.open(button, type, text);
}

class Panel {
  #files = new Map();
  // For each type, the last text that the reader wrote.
  #drafts = new Map();
  #round = 0;

  constructor(script, { panel: html, words, versions, validator }) {
    Object.assign(this, { script, words, versions });
    // With a worker of their own, the other versions never hold up the verdict.
    this.checkers = { own: new Checker(address(validator)), others: new Checker(address(validator)) };
    document.body.insertAdjacentHTML("beforeend", html);
    this.root = document.body.lastElementChild;
    this.box = new TextBox(this.#part("text"), () => this.#edited());
    this.#part("version").append(...[...versions].reverse().map(({ label, name }) => new Option(label, name)));

    const on = (name, type, listener) => this.#part(name).addEventListener(type, listener);
    on("close", "click", () => this.#close());
    on("head", "click", ({ target }) => {
      if (target.closest(".sm-editor-fold") || (this.isFolded && !this.root.hidden)) this.#fold(!this.isFolded);
    });
    on("version", "change", ({ target }) => this.#useVersion(versions.find(({ name }) => name === target.value)));
    on("examples", "change", ({ target }) => this.#show(this.examples[target.value]?.text ?? this.#drafts.get(this.type)));
    on("indent", "click", () => {
      this.box.text = indented(this.box.text);
      this.#edited();
    });
    on("results", "click", ({ target }) => {
      if (target.closest("a:not([target])") && smallScreen.matches) this.#fold(true);
    });
    this.root.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !event.isComposing) this.#close();
      // Material takes single letters for shortcuts to other pages.
      event.stopPropagation();
    });
    smallScreen.addEventListener("change", () => this.#fold(this.isFolded));
    // Instant navigation replaces the page, but would leave the panel.
    new MutationObserver((_, observer) => {
      if (script.isConnected) return;
      observer.disconnect();
      this.#close();
      this.root.remove();
      panel = undefined;
    }).observe(document.body, { childList: true });
  }

  async open(button, type, text) {
    // A witness may be of a type that the page's version has dropped.
    const upToOwn = this.versions.slice(0, 1 + this.versions.findIndex(({ name }) => name === this.script.dataset.version));
    let version = upToOwn.pop();
    while (upToOwn.length && !(await this.#examplesOf(version, type))) version = upToOwn.pop();
    const examples = (await this.#examplesOf(version, type)) ?? [];
    const witness = text && indented(text);
    Object.assign(this, { opener: button, type, version, identity: identityIn(version, type) });
    this.examples = witness ? [{ kind: "witness", text: witness }, ...examples] : examples;

    this.root.querySelector("#sm-editor-title b").textContent = type;
    this.#part("version").value = version.name;
    this.root.hidden = false;
    this.#fold(false);
    this.#show(witness ?? this.#drafts.get(type) ?? examples[0]?.text ?? "");
    // On a touch screen, the keyboard would hide the verdict.
    (matchMedia("(pointer: coarse)").matches ? this.root : this.box.area).focus({ preventScroll: true });
  }

  #part(name) {
    return this.root.querySelector(`.sm-editor-${name}`);
  }

  async #examplesOf({ file }, type) {
    if (file && !this.#files.has(file)) this.#files.set(file, (await fetchJson(address(file))).types);
    return Object.hasOwn(this.#files.get(file) ?? {}, type) ? this.#files.get(file)[type] : undefined;
  }

  #fold(isFolded) {
    this.isFolded = this.root.classList.toggle("sm-editor-folded", isFolded);
    this.#part("fold").setAttribute("aria-expanded", !isFolded);
    const coversPage = smallScreen.matches && !isFolded && !this.root.hidden;
    this.root.setAttribute("aria-modal", coversPage);
    for (const other of document.body.children) other.inert = coversPage && other !== this.root;
  }

  #close() {
    this.#cancel();
    this.root.hidden = true;
    this.#fold(false);
    this.opener?.focus({ preventScroll: true });
  }

  #useVersion(version) {
    this.version = version;
    this.#part("version").value = version.name;
    this.#check();
  }

  #show(text) {
    this.box.text = text;
    this.#listExamples();
    this.#report({ verdict: "checking" });
    this.#check();
  }

  #edited() {
    this.#drafts.set(this.type, this.box.text);
    this.#listExamples();
    this.#cancel(false);
    this.#part("indent").disabled = true;
    this.pause = setTimeout(() => this.#check(), PAUSE_MS);
  }

  // What the reader wrote stays on the list, so that a look at an example does not lose it.
  #listExamples() {
    const label = ({ kind, name }) => (name && kind === "example" ? name : [this.words[kind], name].filter(Boolean).join(": "));
    const options = this.examples.map((example, index) => new Option(label(example), index));
    if (this.#drafts.has(this.type)) options.push(new Option(this.words.own, "own"));
    this.#part("examples").replaceChildren(...options);
    const shown = this.examples.findIndex(({ text }) => text === this.box.text);
    this.#part("examples").value = shown < 0 ? "own" : shown;
  }

  // No result of an earlier round is shown after this.
  #cancel(endsWork = true) {
    clearTimeout(this.pause);
    if (endsWork) for (const checker of Object.values(this.checkers)) checker.cancel();
    this.root.setAttribute("aria-busy", "true");
    return ++this.#round;
  }

  async #check() {
    const round = this.#cancel();
    const { text } = this.box;
    const ask = async (checker, version, more) => {
      const type = nameIn(version, this.identity) ?? "";
      return version.file ? checker.check({ file: address(version.file), type, text, ...more }) : { verdict: "unsure" };
    };

    const waiting = setTimeout(() => round === this.#round && this.#report({ verdict: "checking" }), PATIENCE_MS);
    const result = text.trim() ? await ask(this.checkers.own, this.version, { explain: true }) : { verdict: "empty" };
    clearTimeout(waiting);
    if (round !== this.#round) return;
    const hasVerdict = ["valid", "invalid", "absent"].includes(result.verdict);
    this.#report(result, hasVerdict);

    const verdicts = new Map();
    const others = hasVerdict ? this.versions.filter((version) => version !== this.version).reverse() : [];
    // The last list stays, dimmed, while the next is quick to come. Otherwise it would flicker at each key.
    const started = performance.now();
    for (const [index, version] of others.entries()) {
      const upcoming = others.slice(index, index + LOADED_AHEAD).flatMap(({ file }) => (file ? address(file) : []));
      const other = await ask(this.checkers.others, version, { upcoming });
      if (round !== this.#round) return;
      verdicts.set(version, other.verdict);
      if (performance.now() - started > PATIENCE_MS) this.#listOthers(verdicts);
    }
    this.#listOthers(verdicts);
    this.root.setAttribute("aria-busy", "false");
  }

  #report({ verdict, violations = [], unlisted = 0, cause, isUnknownToCommand }, keepsOthers) {
    const count = verdict === "invalid" && violations.length ? ` (${violations.length + unlisted})` : "";
    const status = verdict === "empty" ? "" : this.words[verdict] + count;
    // A screen reader would repeat a verdict that is written again.
    if (this.#part("verdict").textContent !== status) this.#part("verdict").textContent = status;
    this.root.dataset.verdict = verdict;
    this.#part("indent").disabled = !["valid", "invalid"].includes(verdict);
    this.box.area.setAttribute("aria-invalid", violations.length > 0);

    const name = nameIn(this.version, this.identity) ?? this.type;
    const command = code(`specmill validate --schema ${this.version.name} --type ${name} FILE`);
    const remarks = [
      verdict === "empty" && say("empty"),
      verdict === "valid" && say("accepted", { type: "link", name }, this.version.label),
      verdict === "absent" && say("lacking", code(this.type), this.version.label),
      cause,
      verdict === "unsure" && !isUnknownToCommand && say("command", command),
      unlisted && say("MORE", unlisted),
    ];
    this.#part("reasons").replaceChildren(
      ...violations.map((each) => this.#violation(each)),
      ...remarks.filter(Boolean).map((remark) => element("li", {}, this.#sentence(remark))),
    );
    this.box.mark(violations.map(({ range }) => this.box.lineAt(range[0])));
    if (!keepsOthers) this.#listOthers(new Map());
  }

  #violation({ reason, range, anchor }) {
    const label = this.#spell(say("line", this.box.lineAt(range[0])));
    const onclick = () => this.box.reveal(range);
    const line = element("button", { type: "button", className: "sm-editor-line", dir: "auto", onclick }, ...label);
    return element("li", {}, line, " ", anchor ? this.#link(anchor) : "", this.#sentence(reason));
  }

  // Newest first. A long run of versions with one verdict is shown by its ends.
  #listOthers(verdicts) {
    const runs = [];
    for (const version of [...this.versions].reverse()) {
      const verdict = verdicts.get(version);
      if (runs.at(-1)?.verdict === verdict && runs.length) runs.at(-1).versions.push(version);
      else runs.push({ verdict, versions: [version] });
    }
    const button = (version) => {
      const onclick = () => {
        this.#useVersion(version);
        this.#part("results").focus();
      };
      return element("button", { type: "button", dir: "auto", onclick }, version.label);
    };
    const ends = (run) => element("span", {}, button(run[0]), "…", button(run.at(-1)), `(${run.length})`);
    for (const term of this.#part("others").querySelectorAll("dt")) {
      const own = runs.filter(({ verdict }) => verdict === term.dataset.verdict).map(({ versions }) => versions);
      const shown = own.flatMap((run) => (run.length > LONGEST_RUN ? ends(run) : run.map(button)));
      term.nextElementSibling.replaceChildren(...shown);
      term.hidden = term.nextElementSibling.hidden = shown.length === 0;
    }
  }

  // A link to another page opens beside this one, which holds the only copy of the document.
  #link(anchor) {
    const page = new URL(address(this.version.page));
    const withoutIndex = (path) => path.replace(/index\.html$/, "");
    const isHere = withoutIndex(page.pathname) === withoutIndex(location.pathname);
    const href = `${isHere ? "" : page.href}#${encodeURIComponent(anchor)}`;
    return element("a", isHere ? { href } : { href, target: "_blank" }, ...this.#spell(code(anchor)));
  }

  #sentence(span) {
    return element("p", { dir: "auto" }, ...this.#spell(span));
  }

  // As `Speller` in `core/phrases.py`. All that comes from a schema or a document stays text.
  #spell(span) {
    if (typeof span !== "object") return [element("bdi", {}, String(span))];
    if (span.type === "code") return [element("code", { dir: "ltr" }, span.text)];
    if (span.type === "link") return [this.#link(span.name)];
    if (span.items) {
      const allButLast = span.items.slice(0, -1).reduce((list, item) => say("COMMA", list, item));
      return this.#spell(say(span.last, allButLast, span.items.at(-1)));
    }
    return this.words[span.word].split(/\{(\d)\}/).flatMap((piece, index) => (index % 2 ? this.#spell(span.parts[piece]) : piece));
  }
}
