// Says why a document is invalid, in the words of `schema/validation.py`, and which row of the reference to
// read. Every verdict is the validator's. This walks down to those that matter, and picks a union's branch.

import { child, code, say, series, shortened } from "./json.js";
import { Judge, remembered } from "./judge.js";

const BOUNDS = { minimum: "AT_LEAST", maximum: "AT_MOST", exclusiveMinimum: "MORE_THAN", exclusiveMaximum: "LESS_THAN", multipleOf: "MULTIPLE" };
const UNITS = { Length: ["ONE_CHARACTER", "CHARACTERS"], Items: ["ONE_ITEM", "ITEMS"], Properties: ["ONE_PROPERTY", "PROPERTIES"] };
const TYPES = { string: "A_STRING", number: "A_NUMBER", integer: "AN_INTEGER", boolean: "A_BOOLEAN", object: "AN_OBJECT", array: "AN_ARRAY" };
const MOST_CHOICES = 12;
const LIKENESS = 0.85;

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const kindOf = (value) => (Array.isArray(value) ? "array" : Number.isInteger(value) ? "integer" : typeof value);
const has = (object, key) => Object.hasOwn(object ?? {}, key);
const distinct = (items, key = (item) => item) => [...new Map(items.map((item) => [JSON.stringify(key(item)), item])).values()];
const unwrapped = (node) => (node.wraps ? node.if : node);
const isFalse = (node) => node.not !== undefined && Object.keys(node.not).length === 0;
const isTag = ({ keyword }) => keyword === "const" || keyword === "enum";
const violation = (keyword, wanted, seen, more) => ({ pointer: "", keyword, wanted, seen, ...more });
const matching = (node, key) => Object.entries(node.patternProperties ?? {}).filter(([pattern]) => new RegExp(pattern, "u").test(key));
const declares = (node, key) => has(node.properties, key) || matching(node, key).length > 0;

function listed(spans, last) {
  const shown = MOST_CHOICES - 1;
  return series(spans.length > MOST_CHOICES ? [...spans.slice(0, shown), say("MORE", spans.length - shown)] : spans, last);
}

// The share of letters that two names have in common, in order.
function likeness(first, second) {
  let row = Array(second.length + 1).fill(0);
  for (const letter of first.split("")) {
    const above = row;
    row = [0];
    for (let at = 0; at < second.length; at++) row.push(letter === second[at] ? above[at] + 1 : Math.max(above[at + 1], row[at]));
  }
  return (2 * row.at(-1)) / (first.length + second.length);
}

export class Explainer {
  #verdicts = new Map();
  #explained = new Map();

  // `large` are the document's numbers that may have been rounded, as they were written.
  constructor(validate, version, large) {
    Object.assign(this, { judge: new Judge(validate, version.definitions), definitions: version.definitions, types: version.types });
    this.literals = new Map([...version.large, ...large].map((literal) => [Number(literal), literal]));
  }

  // Only a sure violation is listed, so a value in doubt counts as accepted.
  accepts(node, value) {
    return remembered(this.#verdicts, node, value, () => this.#isValid(node, value));
  }

  #isValid(node, value) {
    return this.judge.verdict(node, value).isValid;
  }

  #surelyAccepts(node, value) {
    return this.accepts(node, value) && !this.judge.verdict(node, value).doubts.length;
  }

  // Each has its pointer, its reason, and the anchor of a row or a type in the reference.
  violations(type, value) {
    return this.#explain({ $ref: type }, value).map(({ pointer, wanted, seen, takenAs, row, section }) => ({
      pointer,
      reason: takenAs ? say("SENTENCE_IN_BRANCH", wanted, seen, takenAs) : say("SENTENCE", wanted, seen),
      anchor: row ? `${section ?? row.sections[0]}.${row.key}` : (section ?? type),
    }));
  }

  #explain(node, value) {
    if (this.accepts(node, value)) return [];
    return remembered(this.#explained, node, value, () => {
      const own = unwrapped(node);
      const found = Object.keys(own).flatMap((keyword) => this.#ofKeyword(own, keyword, value));
      const mistyped = new Set(found.filter(isTag).map(({ pointer }) => pointer));
      return distinct(found, ({ pointer, keyword, wanted, seen, takenAs }) => [pointer, keyword, wanted, seen, takenAs])
        .filter(({ keyword, pointer }) => keyword !== "type" || !mistyped.has(pointer))
        .map((each) => (each.missing !== undefined && !each.pointer && !each.row ? this.#withRowOfMissing(each, own, value) : each));
    });
  }

  #ofKeyword(node, keyword, value) {
    const rule = node[keyword];
    const keys = isObject(value) ? Object.keys(value) : [];
    const indexes = Array.isArray(value) ? [...value.keys()] : [];
    const given = () => Object.entries(rule).filter(([key]) => isObject(value) && has(value, key));
    const below = (steps, member = rule) => steps.flatMap((step) => this.#ofMember(member, value, step));
    switch (keyword) {
      case "$ref":
        return this.#explain(this.definitions[rule], value).map((each) => this.#withinType(each, rule));
      case "allOf":
        return rule.flatMap((part) => this.#explain(part, value));
      case "anyOf":
      case "oneOf":
        return this.#ofUnion(keyword, rule, value);
      case "if":
        if (!this.#surelyAccepts(rule, value) && this.accepts(node.else ?? {}, value)) return [];
        return this.#explain((this.accepts(rule, value) ? node.then : node.else) ?? {}, value);
      case "dependentSchemas":
        return given().flatMap(([, part]) => this.#explain(part, value));
      case "required":
        return isObject(value) ? this.#missing(rule, value) : [];
      case "dependentRequired":
        return given().flatMap(([trigger, names]) => this.#missing(names, value, trigger));
      case "properties":
        return given().flatMap(([key, member]) => below([key], member));
      case "patternProperties":
        return keys.flatMap((key) => matching(node, key).flatMap(([, member]) => below([key], member)));
      case "additionalProperties":
        return below(keys.filter((key) => !declares(node, key)));
      case "unevaluatedProperties":
        return below(this.#unevaluated(node, value, keys, keyword, "additionalProperties", declares));
      case "propertyNames":
        return keys.flatMap((key) =>
          this.#explain(rule, key).map(({ wanted }) => violation(keyword, wanted, say("THE_NAME", this.#code(key)), { pointer: child("", key) })),
        );
      case "prefixItems":
        return indexes.slice(0, rule.length).flatMap((index) => below([index], rule[index]));
      case "items":
        return below(indexes.slice(node.prefixItems?.length));
      case "unevaluatedItems": {
        const covers = (part, index) => index < part.prefixItems?.length || (part.contains && this.accepts(part.contains, value[index]));
        return below(this.#unevaluated(node, value, indexes, keyword, "items", covers));
      }
      case "contains":
        return Array.isArray(value) ? this.#ofContains(node, value) : [];
      default:
        // The validator ignores a key that is no keyword, and one such as `then` that needs another.
        return this.#isValid({ [keyword]: rule }, value) ? [] : [this.#expectation(node, keyword, value)];
    }
  }

  #ofMember(node, container, step) {
    const value = container[step];
    const isForbidden = (each) => each.isFalse && !each.pointer && typeof step === "string";
    return this.#explain(node, value).map((each) => ({
      ...each,
      ...(isForbidden(each) && { wanted: say("NO_PROPERTY", this.#code(step)) }),
      ...(node.sections && !each.row && !each.section && { row: { key: step, sections: node.sections } }),
      pointer: child("", step) + each.pointer,
    }));
  }

  // An inherited field has a row in several types, and the outermost is the one that the reader has in mind.
  #withinType(found, name) {
    const isHere = found.row ? found.row.sections.includes(name) : !found.section && found.pointer && has(this.types, name);
    return isHere ? { ...found, section: name } : found;
  }

  #withRowOfMissing(found, node, value) {
    const declaring = this.#applied(node, value).find((part) => has(part.properties, found.missing) && part.properties[found.missing].sections);
    return declaring ? { ...found, row: { key: found.missing, sections: declaring.properties[found.missing].sections } } : found;
  }

  #missing(names, value, trigger) {
    return names
      .filter((name) => !has(value, name))
      .map((name) => {
        const keys = Object.keys(value).slice(0, 100).filter((key) => key.length < 2 * name.length && likeness(name, key) >= LIKENESS);
        const [closest] = keys.sort((first, second) => likeness(name, second) - likeness(name, first));
        const wanted = trigger === undefined ? say("PROPERTY", this.#code(name)) : say("DEPENDENT_PROPERTY", this.#code(name), this.#code(trigger));
        return violation("required", wanted, closest ? say("ONLY", this.#code(closest)) : say("NONE"), { missing: name });
      });
  }

  // The node and the subschemas that evaluate the same value. One that must hold counts even where it fails.
  #applied(outer, value) {
    const node = unwrapped(outer);
    const parts = [...(node.allOf ?? []), node.$ref && this.definitions[node.$ref]];
    for (const branches of [node.anyOf ?? [], node.oneOf ?? []]) {
      const passing = branches.filter((branch) => this.accepts(branch, value));
      parts.push(...(passing.length ? passing : branches));
    }
    if (node.if) parts.push(...(this.accepts(node.if, value) ? [node.if, node.then] : [node.else]));
    for (const [key, part] of Object.entries(node.dependentSchemas ?? {})) parts.push(isObject(value) && has(value, key) && part);
    return [node, ...parts.filter(Boolean).flatMap((part) => this.#applied(part, value))];
  }

  #unevaluated(node, value, steps, keyword, catchAll, covers) {
    const parts = steps.length ? this.#applied(node, value) : [];
    if (parts.some((part) => part.unresolved || part[catchAll] || (part !== node && part[keyword]))) return [];
    return steps.filter((step) => !parts.some((part) => covers(part, step)));
  }

  #ofContains({ contains, containsDescribed, minContains = 1, maxContains = Infinity }, items) {
    const count = items.filter((item) => this.accepts(contains, item)).length;
    const isOver = count > maxContains && items.filter((item) => this.#surelyAccepts(contains, item)).length > maxContains;
    const [word, limit] = isOver ? ["CONTAINS_AT_MOST", maxContains] : ["CONTAINS_AT_LEAST", minContains];
    return isOver || count < minContains ? [violation("contains", say(word, limit, this.#described(containsDescribed)), this.#code(items))] : [];
  }

  // The branch that was meant fits the value's type and tag, and then declares most of its keys.
  #ofUnion(keyword, branches, value) {
    const label = (branch) => {
      const name = unwrapped(branch).$ref;
      return name ? this.#named(name) : branch.title || say("BRANCH", branches.indexOf(branch) + 1);
    };
    const passing = branches.filter((branch) => this.accepts(branch, value));
    const sure = keyword === "oneOf" ? passing.filter((branch) => this.#surelyAccepts(branch, value)) : [];
    if (sure.length > 1) return [violation(keyword, say("EXACTLY_ONE"), say("SEVERAL_MATCH", listed(sure.map(label), "AND")))];
    if (passing.length) return [];

    let attempts = branches.map((branch) => ({ branch, found: this.#explain(branch, value) }));
    const tags = attempts.flatMap(({ found }) => found.filter((each) => isTag(each) && each.pointer.lastIndexOf("/") === 0));
    const votes = new Map();
    for (const { pointer } of tags) votes.set(pointer, (votes.get(pointer) ?? 0) + 1);
    const surest = [...votes.keys()].sort((first, second) => votes.get(second) - votes.get(first)).slice(0, 1);
    for (const pointer of ["", ...surest]) {
      const wrong = attempts.map(({ found }) => found.find((each) => each.pointer === pointer && each.choices));
      if (wrong.every(Boolean)) {
        const choices = distinct(wrong.flatMap((each) => each.choices));
        // No branch was meant, so the link leads to the union and not to a row of the first.
        return wrong.length === 1 ? wrong : [violation(wrong[0].keyword, listed(choices, "OR"), wrong[0].seen, { pointer, choices })];
      }
      attempts = attempts.filter((_, index) => !wrong[index]);
    }

    const known = (branch) => (isObject(value) ? Object.keys(value).filter((key) => this.#names(branch, key)).length : 0);
    const compare = (first, second) => known(second.branch) - known(first.branch) || first.found.length - second.found.length;
    const [best] = attempts.sort(compare);
    const nearest = attempts.filter((attempt) => compare(attempt, best) === 0);
    const firsts = distinct(nearest.map(({ found }) => found[0]), ({ wanted }) => wanted);
    if (best.found.length === 1 && firsts.length > 1 && firsts.every(({ pointer }) => !pointer)) {
      return [violation(keyword, listed(firsts.map(({ wanted }) => wanted), "OR"), firsts[0].seen)];
    }
    return best.found.map((each) => ({ ...each, takenAs: each.takenAs ?? label(best.branch) }));
  }

  // Whether the node, or one that it is made of, lists the property.
  #names(outer, key) {
    const { properties, allOf = [], anyOf = [], oneOf = [], $ref } = unwrapped(outer);
    const parts = [...allOf, ...anyOf, ...oneOf, ...($ref ? [this.definitions[$ref]] : [])];
    return has(properties, key) || parts.some((part) => this.#names(part, key));
  }

  #expectation(node, keyword, value) {
    const rule = node[keyword];
    const seen = this.#code(value);
    const oneOf = (choices, found) => violation(keyword, listed(choices, "OR") ?? say("NO_VALUE"), found, choices.length && { choices });
    if (keyword === "type") {
      const choices = [rule].flat().map((name) => (name === "null" ? code(name) : say(TYPES[name])));
      return oneOf(choices, value === null ? seen : say(`THE_${kindOf(value).toUpperCase()}`, seen));
    }
    if (isTag({ keyword })) return oneOf((keyword === "const" ? [rule] : rule).map((choice) => this.#code(choice)), seen);
    if (keyword in BOUNDS) return violation(keyword, say(BOUNDS[keyword], this.#json(rule)), seen);
    if (keyword.slice(3) in UNITS) {
      const [one, several] = UNITS[keyword.slice(3)];
      const size = (isObject(value) ? Object.keys(value) : [...value]).length;
      return violation(keyword, say(keyword.startsWith("min") ? "AT_LEAST" : "AT_MOST", rule === 1 ? say(one) : say(several, rule)), size);
    }
    if (keyword === "pattern") return violation(keyword, say("PATTERN", code(rule)), seen);
    if (keyword === "uniqueItems") {
      const repeated = value.find((item, index) => this.#isValid({ enum: value.slice(index + 1) }, item));
      return violation(keyword, say("DISTINCT"), say("REPEATED", this.#code(repeated)));
    }
    return isFalse(node) ? violation(keyword, say("NO_VALUE"), seen, { isFalse: true }) : violation(keyword, say("ANYTHING_BUT", this.#described(node.notDescribed)), seen);
  }

  // A definition that is no named type has no section to link to.
  #named(name) {
    return has(this.types, name) ? { type: "link", name } : code(name);
  }

  #described(span) {
    return span.type === "link" ? this.#named(span.name) : span;
  }

  #code(value) {
    return code(shortened(this.#json(value)));
  }

  // The start of the value as JSON on one line. Thirty members fill more than a reason shows.
  #json(value) {
    const joined = (members, write) => members.slice(0, 30).map(write).join(", ");
    if (Array.isArray(value)) return `[${joined(value, (item) => this.#json(item))}]`;
    if (isObject(value)) return `{${joined(Object.keys(value), (key) => `${JSON.stringify(key)}: ${this.#json(value[key])}`)}}`;
    return this.literals.get(value) ?? JSON.stringify(value);
  }
}
