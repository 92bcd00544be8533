// The filter's grammar: text in, a condition of conditions.js out.
const SIGNS = new Map(Object.entries({
  "=": "=", "==": "=", "===": "=", "!=": "≠", "!==": "≠", "<>": "≠", "≠": "≠", "~": "has",
  "<": "<", "<=": "≤", "=<": "≤", "≤": "≤", ">": ">", ">=": "≥", "=>": "≥", "≥": "≥",
}));
// Words that are signs only after a column's name.
const SIGN_WORDS = new Map(Object.entries({ ":": "=", is: "=", in: "=", has: "has", contains: "has", above: ">", over: ">", below: "<", under: "<" }));
const MIRRORED_SIGNS = { "<": ">", "≤": "≥", ">": "<", "≥": "≤", "=": "=", "≠": "≠" };
const OPERATORS = new Map(Object.entries({
  and: "and", "&": "and", "&&": "and", ";": "and", but: "and", with: "and", where: "and", or: "or", "|": "or", "||": "or",
  not: "not", no: "not", without: "not", "!": "not", ",": ",", "(": "(", ")": ")",
}));
// Quoted text, a sign, punctuation, or a word. A comma between digits belongs to its word.
const TOKEN_PATTERN = /["'“‘]([^"'”’]*)["'”’]|(!==?|[<>=≤≥≠~]+)|(&&?|\|\|?|[!(),;])|((?:[^\s<>=≤≥≠~!&|(),;]|(?<=\d),(?=\d))+)/g;

function tokenize(filter) {
  return [...filter.replaceAll("−", "-").matchAll(TOKEN_PATTERN)].flatMap(([text, quoted, sign]) => {
    if (sign && !SIGNS.has(sign)) throw new FilterError(`“${sign}” is not a comparison. Use <, <=, >, >=, = or !=.`);
    if (sign) return { sign: SIGNS.get(sign), text };
    if (quoted !== undefined) return { word: quoted, isQuoted: true, text };
    if (OPERATORS.has(text.toLowerCase())) return { operator: OPERATORS.get(text.toLowerCase()), text };
    // An id may hold colons too.
    const [, name, value] = text.match(/^(\w*):(.*)$/) ?? [];
    const words = name === "" || (name && findColumn(name)) ? [name, ":", value].filter(Boolean) : [text];
    return words.map((word) => ({ word, text: word }));
  });
}

// Removes and returns the sign at the start of `tokens`, if there is one.
function takeSign(tokens, followsColumn) {
  if (tokens[0]?.sign) return tokens.shift().sign;
  const getSign = (token) => (token?.isQuoted ? undefined : SIGN_WORDS.get(token?.word?.toLowerCase()));
  if (!followsColumn) return undefined;
  if (tokens[0]?.operator === "not" && getSign(tokens[1]) === "=") return tokens.splice(0, 2) && "≠";
  if (!getSign(tokens[0])) return undefined;
  const sign = getSign(tokens.shift());
  return sign === "=" && /^(not|neither)$/i.test(tokens[0]?.text) ? tokens.shift() && "≠" : sign;
}

const startsComparison = (tokens, index) =>
  Boolean(findColumn(tokens[index].word) && (tokens[index + 1]?.sign || SIGN_WORDS.has(tokens[index + 1]?.word?.toLowerCase())));

// Whether tokens[index] is one more value of a list such as "rrab, rrc" or "rrab or rrc".
function continuesList(tokens, index, column, sign) {
  const word = tokens[index]?.word, separator = index ? tokens[0]?.operator ?? tokens[0]?.word : "";
  if (word === undefined || tokens[index + 1]?.sign || startsComparison(tokens, index) || sign in COMPARISONS) return false;
  if (sign === "has") return separator === "," || Boolean(separator === "or" && tokens[index].isQuoted);
  if (!column.texts) return [",", "or"].includes(separator) && Number.isFinite(Number(word));
  // A row can hold several flags, so "flags = a and b" asks for both.
  const separators = isList(column) && sign === "=" ? [",", "or"] : ["", ",", "or", "and", "nor"];
  return separators.includes(separator) && getValueSpellings(column).has(word.toLowerCase());
}

function takeValues(tokens, column, sign) {
  if (tokens[0]?.operator === "(" && ["=", "≠"].includes(sign)) {
    tokens.shift();
    const values = takeValues(tokens, column, sign);
    if (tokens[0]?.operator === ")") return tokens.shift() && values;
    const unexpected = tokens.find((token) => token.word);
    throw new FilterError(unexpected ? `No row has ${column.name} “${unexpected.word}”.` : "A bracket is not closed.");
  }
  if (column.is_boolean && /^no$/i.test(tokens[0]?.text)) return [tokens.shift().text];
  if (tokens[0]?.word === undefined || startsComparison(tokens, 0)) return [];
  const { word, isQuoted } = tokens.shift();
  const hasUnit = Number.isFinite(Number(word)) && UNIT_PATTERN.test(tokens[0]?.word ?? "") && !tokens[1]?.sign;
  const isJoinedList = column.texts && !isQuoted && !getValueSpellings(column).has(word.toLowerCase());
  const values = hasUnit ? [word + tokens.shift().word] : isJoinedList ? word.split(",") : [word];
  for (;;) {
    const index = [0, 1].find((candidate) => continuesList(tokens, candidate, column, sign));
    if (index === undefined) return values;
    values.push(tokens.splice(0, index + 1)[index].word);
  }
}

// Some groups are phrases, such as "no period". "not significant" is the negation of a keyword instead.
function takeGroupPhrase(tokens) {
  for (const length of [3, 2]) {
    const phrase = tokens.slice(0, length).map((token) => token.text).join(" ");
    const isPhrase = tokens.length >= length && /^[\w ]+$/.test(phrase) && !tokens[length]?.sign && !/^not significant$/i.test(phrase);
    const condition = isPhrase && findGroupCondition(phrase);
    if (condition) return tokens.splice(0, length) && condition;
  }
  return undefined;
}

function takeCondition(tokens, isFirst = false) {
  const phrase = takeGroupPhrase(tokens);
  if (phrase) return phrase;
  const first = tokens.shift();
  if (first?.operator === "not") return negateCondition(takeCondition(tokens));
  if (/^(with|where)$/i.test(first?.text)) return takeCondition(tokens);
  if (first?.operator === "(") {
    const inner = takeAlternatives(tokens);
    if (tokens.shift()?.operator !== ")") throw new FilterError("A bracket is not closed.");
    return inner;
  }
  if (first?.word === undefined) throw new FilterError(first ? `“${first.text}” needs something before it.` : "The filter is not finished.");
  const isColumn = !first.isQuoted && Boolean(findColumn(first.word)), isNumber = !first.isQuoted && !isColumn && NUMBER_PATTERN.test(first.word);
  const sign = takeSign(tokens, isColumn);
  // In "period > 1, 2" the second number would otherwise be searched for in the ids.
  if (!sign && isNumber && !isFirst && Number.isFinite(Number(first.word)) && !ROW_BY_ID.has(first.word)) {
    throw new FilterError(`“${first.word}” is not compared with a column. Put it in quotes to look for that text.`);
  }
  if (!sign) return interpretWord(first);
  if (!isNumber || tokens[0]?.word === undefined || sign === "has") {
    const column = requireColumn(first);
    return compareColumn(column, sign, takeValues(tokens, column, sign));
  }
  // As in 0.5 < period < 1.
  const column = requireColumn(tokens.shift()), parts = [compareColumn(column, MIRRORED_SIGNS[sign], [first.word])];
  const secondSign = takeSign(tokens, false);
  if (secondSign) parts.push(compareColumn(column, secondSign, takeValues(tokens, column, secondSign)));
  return combineConditions(parts, "and");
}

// No row is in two classes, so classes side by side, as in "rrab, rrc", are alternatives.
function takeAlternatives(tokens) {
  const alternatives = [[takeCondition(tokens, true)]];
  while (tokens.length && tokens[0].operator !== ")") {
    const operator = ["and", "or", ","].includes(tokens[0].operator) && tokens.shift().operator;
    if (operator === "or") alternatives.push([]);
    const terms = alternatives.at(-1), condition = takeCondition(tokens);
    if (condition.isGroup && terms.at(-1)?.isGroup) terms.push({ ...combineConditions([terms.pop(), condition], "or"), isGroup: true });
    else if (condition.isGroup && terms.at(-1)?.isNegatedGroup && operator === ",") terms.push(negateCondition(condition));
    else terms.push(condition);
  }
  return combineConditions(alternatives.map((terms) => combineConditions(terms, "and")), "or");
}

// Throws a FilterError that names the word that was not understood. An id is found whatever signs it holds.
function parseFilter(filter) {
  const text = filter.trim();
  if (!text) return { test: () => true, description: "" };
  if (ROW_BY_ID.has(text)) return searchText(text);
  try {
    const tokens = tokenize(text), condition = takeAlternatives(tokens);
    if (tokens.length) throw new FilterError("A bracket is not opened.");
    return condition;
  } catch (error) {
    if (error instanceof FilterError && IDS.some((id) => id.toLowerCase().includes(text.toLowerCase()))) return searchText(text);
    throw error;
  }
}
