// The page's side of one worker. It asks one question at a time, and ends a worker that is stuck.

import { say } from "./json.js";

const LIMIT_MS = 2000;

export class Checker {
  #worker;
  #pending;

  constructor(validator) {
    this.validator = validator;
  }

  // Resolves to the result, or to nothing if it is cancelled first, as by a newer question.
  check(request) {
    this.cancel();
    this.#worker ??= new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    const result = { verdict: "unsure" };
    this.#worker.onerror = () => this.#finish({ ...result, cause: say("unloaded") }, true);
    this.#worker.onmessage = ({ data }) => {
      Object.assign(result, data);
      // Loading is not timed. A verdict that came in time stands, even if its reasons do not.
      if (data.started) this.#pending.timer = setTimeout(() => this.#finish({ ...result, cause: say("slow") }, true), LIMIT_MS);
      // A worker remembers that an import failed, so only a new one can try again.
      if (data.done) this.#finish(result, data.broken);
    };
    this.#worker.postMessage({ ...request, validator: this.validator });
    return new Promise((resolve) => (this.#pending = { resolve }));
  }

  cancel() {
    this.#finish(undefined, Boolean(this.#pending));
  }

  #finish(result, endsWorker) {
    if (endsWorker) {
      this.#worker.onmessage = this.#worker.onerror = null;
      this.#worker.terminate();
      this.#worker = undefined;
    }
    clearTimeout(this.#pending?.timer);
    this.#pending?.resolve(result);
    this.#pending = undefined;
  }
}
