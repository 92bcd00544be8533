// The filter's conditions. Each is { test, description }: a predicate of the row, and how the text was understood.
class FilterError extends Error {}

const COMPARISONS = { "<": (a, b) => a < b, "≤": (a, b) => a <= b, ">": (a, b) => a > b, "≥": (a, b) => a >= b };
const BOOLEANS = new Map(Object.entries({ true: "true", yes: "true", 1: "true", false: "false", no: "false", 0: "false" }));
const EMPTY_WORDS = ["", "null", "none", "nan", "empty"];
const UNIT_PATTERN = /^(d|days?|h|hrs?|hours?|min|minutes?|s|sec|yr|years?|mag|mmag|deg|kpc|pc|%)$/i;
const NUMBER_PATTERN = /^([+-]?(?:\d+\.?(\d*)|\.(\d+))(e[+-]?\d+)?)(.*)$/i;
// The symbols that the page itself prints, each with the columns that it can mean, in order of preference.
const COLUMN_SYMBOLS = new Map(Object.entries({
  P: ["period"], p: ["p_value", "period"], q: ["q_value"], Q: ["q_value"], τ: ["tau"], σ: ["sigma"],
  "p-value": ["p_value"], "q-value": ["q_value"], "τ/P": ["coherence"], "tau/P": ["coherence"], warning: ["warnings"], flag: ["flags"],
}));
const DECISION_SYNONYMS = new Map(Object.entries({ accepted: "accept", rejected: "reject", relabelled: "relabel", relabeled: "relabel" }));

function computeEditDistance(first, second) {
  let previousCosts = [...Array(second.length + 1).keys()];
  for (let row = 0; row < first.length; row++) {
    const costs = [row + 1];
    for (let column = 0; column < second.length; column++) {
      costs.push(Math.min(costs[column] + 1, previousCosts[column + 1] + 1, previousCosts[column] + (first[row] !== second[column])));
    }
    previousCosts = costs;
  }
  return previousCosts.at(-1);
}

function suggestName(typed, names) {
  const word = typed.toLowerCase().replace("τ", "tau").replace("σ", "sigma"), maxDistance = Math.min(2, Math.floor(word.length / 3));
  const misspelt = names.map((name) => [computeEditDistance(word, name.toLowerCase()), name]).filter(([distance]) => distance <= maxDistance);
  const longer = names.filter((name) => word.length > 2 && name.toLowerCase().includes(word)).sort((a, b) => a.length - b.length);
  const suggestions = misspelt.length ? [misspelt.sort((a, b) => a[0] - b[0])[0][1]] : longer.slice(0, 4);
  return suggestions.length ? ` Did you mean ${suggestions.join(" or ")}?` : "";
}

function findColumn(name) {
  return COLUMNS.get(name) ?? getColumns(COLUMN_SYMBOLS.get(name) ?? [])[0]
    ?? [...COLUMNS.values()].find((column) => column.name.toLowerCase() === name.toLowerCase());
}

function requireColumn({ word }) {
  const column = findColumn(word);
  if (column) return column;
  throw new FilterError(`There is no column “${word}”.${suggestName(word, [...COLUMNS.keys()])}`);
}

// Maps each spelling of a text column's values, in lower case, to the value.
function listValueSpellings(column) {
  if (column.is_boolean) return BOOLEANS;
  const values = column.texts.flatMap((text) => (isList(column) ? splitList(text) : text)).filter(Boolean);
  if (["class", "sample_class"].includes(column.name)) values.push(...DATA.classes);
  if (isList(column)) values.push(...FLAG_DESCRIPTIONS.keys());
  return new Map([...values.map((text) => [text.toLowerCase(), text]), ...(column.name === "decision" ? DECISION_SYNONYMS : [])]);
}

const getValueSpellings = (column) => (column.spellings ??= listValueSpellings(column));

function negateCondition({ test, description, isGroup }) {
  return { test: (row) => !test(row), description: `not (${description})`, isNegatedGroup: isGroup };
}

function combineConditions(conditions, operator) {
  if (conditions.length === 1) return conditions[0];
  const parts = conditions.map((part) => (part.operator && part.operator !== operator ? `(${part.description})` : part.description));
  const test = (row) => conditions[operator === "and" ? "every" : "some"]((condition) => condition.test(row));
  return { test, description: parts.join(` ${operator} `), operator };
}

function compareText(column, sign, words) {
  if (sign in COMPARISONS) throw new FilterError(`${column.name} holds text. Compare it with = or !=.`);
  if (sign === "has") {
    const test = (row) => words.some((word) => column.values[row].toLowerCase().includes(word.toLowerCase()));
    return { test, description: `${column.name} has ${words.map((word) => `“${word}”`).join(" or ")}` };
  }
  const spellings = getValueSpellings(column);
  const values = words.map((word) => {
    if (spellings.has(word.toLowerCase())) return spellings.get(word.toLowerCase());
    throw new FilterError(`No row has ${column.name} “${word}”.${suggestName(word, [...new Set(spellings.values())])}`);
  });
  const expected = new Set(values.map((value) => value.toLowerCase()));
  const matches = (text) => (isList(column) ? splitList(text) : [text]).some((value) => expected.has(value.toLowerCase()));
  const list = sign === "=" ? values.join(" or ") : values.length > 1 ? `neither ${values.join(" nor ")}` : `not ${values[0]}`;
  return { test: (row) => matches(column.values[row]) === (sign === "="), description: `${column.name} is ${list}` };
}

function compareNumber(column, sign, word) {
  const [, digits, afterInteger, afterPoint, exponent, unit] = word.match(NUMBER_PATTERN) ?? [];
  if (!digits || (unit && !UNIT_PATTERN.test(unit)) || sign === "has") {
    throw new FilterError(`${column.name} needs a number, as in ${column.name} > 0.5${word ? `; “${word}” is not one` : ""}.`);
  }
  if (unit && unit.toLowerCase().replace(/^days?$/, "d") !== column.unit) {
    throw new FilterError(`Give ${column.name} ${column.unit ? `in ${column.unit}` : "as a plain number"}, not in ${unit}.`);
  }
  const expected = column.type === "f4" ? Math.fround(Number(digits)) : Number(digits);
  // Equal means equal to as many decimals as were typed.
  const decimals = (afterInteger ?? afterPoint).length;
  const tolerance = decimals ? 0.5 * 10 ** -decimals * Number(`1${exponent ?? ""}`) : 0;
  const compare = COMPARISONS[sign] ?? ((a, b) => (sign === "=" ? Math.abs(a - b) <= tolerance : Math.abs(a - b) > tolerance));
  return { test: (row) => compare(column.values[row], expected), description: appendUnit(`${column.name} ${sign} ${digits}`, column) };
}

// `words` are alternatives. With none, = and ≠ test for an empty cell.
function compareColumn(column, sign, words) {
  const isEmptyWord = (word) => EMPTY_WORDS.includes(word.toLowerCase()) && !column.texts?.some((text) => text && text === word);
  if (words.every(isEmptyWord) && ["=", "≠"].includes(sign)) {
    return { test: (row) => isEmpty(column, row) === (sign === "="), description: `${column.name} is ${sign === "=" ? "" : "not "}empty` };
  }
  if (!words.length) throw new FilterError(`“${column.name} ${sign}” needs a value after it.`);
  if (column.texts) return compareText(column, sign, words);
  return combineConditions(words.map((word) => compareNumber(column, sign, word)), sign === "=" ? "or" : "and");
}

// Negative phrases are not searched, since "not measured" would be a match for "measured".
function searchText(text) {
  const needle = text.toLowerCase(), matches = (value) => value.toLowerCase().includes(needle);
  const columns = view.columns.filter((column) => column.texts && !column.is_boolean);
  const test = (row) => columns.some((column) => matches(column.values[row])) || (!/^not? /.test(GROUPS[row]) && matches(GROUPS[row]));
  return { test, description: `the text has “${text}”` };
}

function findGroupCondition(word) {
  const name = [...GROUP_SIZES.keys(), ...DATA.classes].find((group) => group.toLowerCase() === word.toLowerCase());
  return name && { test: (row) => GROUPS[row] === name, description: `${CLASS_COLUMN ?? "the result"} is ${name}`, isGroup: true };
}

function findKeywordCondition(word) {
  const keyword = word.toLowerCase(), decision = COLUMNS.get("decision");
  if (getValueSpellings(decision).has(keyword)) return compareColumn(decision, "=", [keyword]);
  if (["reviewed", "unreviewed"].includes(keyword)) return compareColumn(decision, keyword === "reviewed" ? "≠" : "=", []);
  if (keyword === "measured") return { test: (row) => getCell("status", row) === "ok", description: "status is ok" };
  if (!["significant", "insignificant"].includes(keyword)) return undefined;
  if (!HAS_SIGNIFICANCE) throw new FilterError(`“${word}” is not understood: this catalogue has no test of significance.`);
  const condition = { test: isSignificant, description: COLUMNS.has("q_value") ? "q_value ≤ 0.05" : "period_significant is true" };
  return keyword === "significant" ? condition : negateCondition(condition);
}

// A word on its own is a keyword, a class, a column of booleans, a flag or text that some row holds.
function interpretWord({ word, isQuoted }) {
  if (isQuoted) return searchText(word);
  const condition = findKeywordCondition(word) ?? findGroupCondition(word), column = findColumn(word), flags = COLUMNS.get("flags");
  if (condition) return condition;
  if (column?.is_boolean) return compareColumn(column, "=", ["true"]);
  if (column && isList(column)) return compareColumn(column, "≠", []);
  if (column) {
    throw new FilterError(`“${word}” is a column. Compare it, as in ${column.name} ${column.texts ? "= …" : "> 0.5"}, or put it in quotes to look for that text.`);
  }
  if (flags && getValueSpellings(flags).has(word.toLowerCase())) return compareColumn(flags, "=", [word]);
  const search = searchText(word);
  if (IDS.some((_, row) => search.test(row))) return search;
  const names = [...GROUP_SIZES.keys(), ...COLUMNS.keys(), ...DECISION_SYNONYMS.keys(), "significant"];
  throw new FilterError(`“${word}” is not a column, a class or text in any row.${suggestName(word, names)}`);
}
