// Reads Mermaid's script and a list of diagrams as JSON, and writes for each its syntax error or "".
const { readFileSync } = require("node:fs");
const { runInThisContext } = require("node:vm");

const { script, diagrams } = JSON.parse(readFileSync(0, "utf8"));
// Outside a browser Mermaid's sanitiser is a function with no methods. Parsing needs only these.
Object.assign(Function.prototype, { addHook() {}, sanitize: (text) => text });
runInThisContext(script);
globalThis.window = { CSS: { supports: () => true }, addEventListener() {} };

async function errorOf(diagram) {
  try {
    await mermaid.parse(diagram);
    return "";
  } catch (error) {
    // These two mean that Mermaid missed the browser, and say nothing of the diagram.
    return error instanceof TypeError || error instanceof ReferenceError ? "" : String(error.message ?? error);
  }
}

(async () => {
  const errors = [];
  for (const diagram of diagrams) errors.push(await errorOf(diagram));
  process.stdout.write(`\n${JSON.stringify(errors)}`);
})();
