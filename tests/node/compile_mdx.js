// Compiles each file as MDX 3, plain and with GFM and math, and prints what it holds as JSON.
import { readFileSync } from "node:fs";
import { compile } from "@mdx-js/mdx";
import remarkGfm from "remark-gfm";
import remarkMath from "remark-math";

const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
const textOf = (node) => flatten(node).map((each) => each.value ?? "").join("");

const report = {};
for (const path of process.argv.slice(2)) {
  const page = (report[path] = { errors: [], live: [] });
  for (const plugins of [[], [remarkGfm, remarkMath]]) {
    const inspect = () => (tree) => {
      const nodes = flatten(tree);
      const ofType = (type) => nodes.filter((node) => node.type === type);
      page.live.push(...nodes.filter((node) => /^mdx|^html|^image|math$/i.test(node.type)).map((node) => node.type));
      page.headings = ofType("heading").map(textOf);
      page.links = ofType("link").map((node) => node.url);
      page.rows = ofType("tableRow").map((row) => row.children.map(textOf));
      page.text = textOf(tree);
    };
    await compile(readFileSync(path, "utf8"), { remarkPlugins: [...plugins, inspect] }).catch((error) =>
      page.errors.push(String(error)),
    );
  }
}
console.log(JSON.stringify(report));
