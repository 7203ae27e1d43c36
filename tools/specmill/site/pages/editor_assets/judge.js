// Asks the validator for a verdict. A value that reaches an unresolved reference is judged twice more: with
// the best that the missing schema could say of it, and with the worst. A verdict stands if the two agree.

const ONE_SCHEMA = ["additionalProperties", "items", "propertyNames", "unevaluatedItems", "unevaluatedProperties"];
const SCHEMA_LIST = ["allOf", "anyOf", "prefixItems"];
const SCHEMA_MAP = ["dependentSchemas", "patternProperties", "properties"];

export class Judge {
  #bounds = new Map();

  constructor(validate, definitions) {
    this.passes = (node, value, get) => validate(value, node, "2020-12", new Proxy(definitions, { get })).valid;
  }

  // `isValid` is false only if that is sure. `doubts` are the references that keep a true one from being sure.
  verdict(node, value) {
    const reached = new Set();
    const noting = (definitions, name) => {
      if (definitions[name].unresolved) reached.add(definitions[name].unresolved);
      return definitions[name];
    };
    const isValid = this.passes(node, value, noting);
    if (!reached.size) return { isValid, doubts: [] };
    const bounded = (definitions, name) => this.#bound(noting(definitions, name.slice(1)), name[0] === "+");
    const [atBest, atWorst] = [true, false].map((isBest) => this.passes(this.#bound(node, isBest), value, bounded));
    return { isValid: atBest, doubts: atBest && !atWorst ? [...reached] : [] };
  }

  // The node at its best or its worst. Where a match counts against a value, the two change places.
  #bound(node, isBest) {
    return remembered(this.#bounds, node, isBest, () => {
      const [same, opposite] = [isBest, !isBest].map((side) => (part) => this.#bound(part ?? {}, side));
      if (node.unresolved) return isBest && { additionalProperties: true, items: true };
      if (node.wraps) return { if: same(node.if), else: false };
      const { oneOf, if: test, then, else: otherwise, contains, minContains = 1, maxContains, ...bound } = node;
      for (const [keyword, rule] of Object.entries(bound)) {
        if (keyword === "$ref") bound.$ref = (isBest ? "+" : "-") + rule;
        if (keyword === "not") bound.not = opposite(rule);
        if (ONE_SCHEMA.includes(keyword)) bound[keyword] = same(rule);
        if (SCHEMA_LIST.includes(keyword)) bound[keyword] = rule.map(same);
        if (SCHEMA_MAP.includes(keyword)) bound[keyword] = Object.fromEntries(Object.entries(rule).map(([key, part]) => [key, same(part)]));
      }
      const also = (part) => (bound.allOf ??= []).push(part);
      if (oneOf) also({ anyOf: oneOf.map(same), not: { anyOf: oneOf.map(opposite), not: { oneOf: oneOf.map(opposite) } } });
      if (test) {
        const either = { not: { not: { allOf: [same(then), same(otherwise)] } } };
        also({ anyOf: [{ allOf: [same(test), same(then)] }, { not: opposite(test), allOf: [same(otherwise)] }, either] });
      }
      if (contains) also({ contains: same(contains), minContains });
      if (contains && maxContains !== undefined) also({ not: { type: "array", contains: opposite(contains), minContains: maxContains + 1 } });
      return bound;
    });
  }
}

export function remembered(table, node, value, compute) {
  if (!table.has(node)) table.set(node, new Map());
  const byValue = table.get(node);
  if (!byValue.has(value)) byValue.set(value, compute());
  return byValue.get(value);
}
