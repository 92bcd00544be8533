// Numbers as text, with their limits, errors and intervals.
const formatCount = (count) => count.toLocaleString("en-US");
const formatQuantity = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const collator = new Intl.Collator("en", { numeric: true });
const isEmpty = (column, row) => column.values[row] === "" || Number.isNaN(column.values[row]);
const isList = (column) => ["flags", "warnings"].includes(column.name);
const splitList = (text) => (text ? text.split(",") : []);
const getRelatedCell = (column, suffix, row) => column.table?.get(`${column.name}_${suffix}`)?.values[row];
const appendUnit = (text, { unit }) => (unit ? `${text} ${unit}` : text);
const formatHeader = ({ name, unit }) => (unit ? `${name} (${unit})` : name);

function formatNumber(value, digits) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "" : value > 0 ? "inf" : "-inf";
  const rounded = Number(value.toPrecision(digits));
  const isExtreme = rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 10 ** Math.max(digits, 7));
  return isExtreme ? rounded.toExponential() : String(rounded);
}

// A value that has an error keeps the digits down to the error's second digit.
function chooseDigits(column, row) {
  const value = Math.abs(column.values[row]), error = getRelatedCell(column, "err", row);
  if (!(error > 0 && value > 0)) return column.digits === 10 && value < 1000 ? 8 : column.digits;
  const digits = Math.floor(Math.log10(value)) - Math.floor(Math.log10(error)) + 2;
  return Math.min(Math.max(digits, 2), column.type === "f4" ? 7 : 14);
}

function formatCell(column, row) {
  const value = column.values[row];
  if (column.texts) return column.format?.(row) ?? (isList(column) ? value.replaceAll(",", ", ") : value);
  if (/probability$|^anomaly_score$/.test(column.name) && value >= 0) return value.toFixed(3);
  const text = formatNumber(value, chooseDigits(column, row)), kind = column.kinds?.[row];
  if (!kind) return text;
  if (kind === UNCONSTRAINED) return `(${text})`;
  if (kind === AT_BOUND) return `(${text} at bound)`;
  const [sign, end] = kind === LOWER_LIMIT ? [">", getRelatedCell(column, "low", row)] : ["<", getRelatedCell(column, "high", row)];
  return `${sign}\u00a0${Number.isFinite(end) ? formatNumber(end, 3) : text}`;
}

// Adds the error or the interval, and the unit.
function formatMeasurement(column, row) {
  const text = formatCell(column, row), kind = column.kinds?.[row];
  const [error, low, high] = ["err", "low", "high"].map((suffix) => getRelatedCell(column, suffix, row));
  if (kind === UNCONSTRAINED) return `${appendUnit(text, column)}, ${column.name === "period" ? "not significant" : "not constrained"}`;
  if (kind === AT_BOUND) return `not measured: the fit stopped at its bound, ${appendUnit(formatNumber(column.values[row], 4), column)}`;
  if (kind) return appendUnit(text, column) + (low === undefined ? "" : ` (best fit ${formatNumber(column.values[row], 3)})`);
  if (Number.isFinite(error)) return appendUnit(`${text} ± ${formatNumber(error, 2)}`, column);
  const interval = Number.isFinite(low + high) ? `, from ${formatNumber(low, 3)} to ${formatNumber(high, 3)}` : "";
  return appendUnit(text, column) + interval;
}
