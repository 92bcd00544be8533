// Unpacks what packing.py wrote. Text from the catalogue reaches the page only as textContent.
const getElement = (id) => document.getElementById(id);
const DATA = JSON.parse(getElement("data").textContent);
const ARRAY_TYPES = { u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, f4: Float32Array, f8: Float64Array };

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function unpackArray({ type, data, texts }) {
  const binary = atob(data);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const values = new ARRAY_TYPES[type](bytes.buffer);
  return texts ? Array.from(values, (code) => texts[code]) : values;
}

// Each column refers to its table, which holds its error and its interval.
function unpackTable(columns) {
  const table = new Map();
  for (const column of columns) {
    table.set(column.name, { ...column, table, values: unpackArray(column), kinds: column.kinds && unpackArray(column.kinds) });
  }
  return table;
}

const COLUMNS = unpackTable(DATA.columns);
const IDS = COLUMNS.get("id").values;
const ROW_BY_ID = new Map(IDS.map((id, row) => [id, row]));
// Each row's class, or a description of its result if the run has no classes.
const GROUPS = unpackArray(DATA.group);
const CLASS_COLUMN = ["sample_class", "class"].find((name) => COLUMNS.has(name));
const PROBABILITY_COLUMN = CLASS_COLUMN === "sample_class" ? "sample_probability" : "probability";
const FLAG_DESCRIPTIONS = new Map(Object.entries(DATA.flag_descriptions));
// The codes of ValueKind in limits.py.
const [LOWER_LIMIT, UPPER_LIMIT, UNCONSTRAINED, AT_BOUND] = [1, 2, 3, 4];
const getCell = (name, row) => COLUMNS.get(name)?.values[row];
const getColumns = (names) => [...new Set(names)].map((name) => COLUMNS.get(name)).filter(Boolean);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const median = (values) => Float64Array.from(values).sort()[values.length >> 1];

const HAS_SIGNIFICANCE = COLUMNS.has("q_value") || COLUMNS.has("period_significant");
const isSignificant = (row) => (COLUMNS.has("q_value") ? getCell("q_value", row) <= 0.05 : getCell("period_significant", row) === "true");

const POINT_ARRAYS = ["time", "value", "error"].map((name) => unpackArray(DATA.curves[name]));
const CURVES = new Map();
DATA.curves.objects.reduce((firstPoint, curve) => {
  CURVES.set(curve.id, { ...curve, firstPoint });
  return firstPoint + curve.series.at(-1)[1];
}, 0);

// Returns one entry for each band and segment of a curve.
function unpackSeries({ firstPoint, series, band_names, time: [start, span], value: [minimum, extent] }) {
  return series.map(([band, end], index) => {
    const [time, value, error] = POINT_ARRAYS.map((codes) =>
      Float64Array.from(codes.subarray(firstPoint + (index ? series[index - 1][1] : 0), firstPoint + end)),
    );
    return {
      band,
      name: band_names[band],
      time: time.map((code) => start + (span * code) / (2 ** 32 - 1)),
      value: value.map((code) => minimum + (extent * code) / (2 ** 16 - 1)),
      error: error.map((code) => code && extent * 2 ** ((code - 220) / 12)),
    };
  });
}

// Present only when the table is a selection. See id_filter.py.
const ID_FILTER = DATA.id_filter && unpackArray(DATA.id_filter);

function computeCrc32(text) {
  let crc = ~0;
  for (const byte of new TextEncoder().encode(text)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

// Never false for an id of the catalogue. For another id it can be true only if the table is a selection.
function mayBeInCatalog(id) {
  if (ROW_BY_ID.has(id) || !ID_FILTER) return ROW_BY_ID.has(id);
  const bit = computeCrc32(id) % (8 * ID_FILTER.length);
  return Boolean(ID_FILTER[bit >> 3] & (1 << (bit & 7)));
}
