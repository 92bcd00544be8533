// An object's rows in the second table of starbeat lags, frequencies or timings, and their plot.
const SIDE_TABLE = DATA.side_table && unpackTable(DATA.side_table);
const SIDE_ROWS_BY_ID = Map.groupBy(SIDE_TABLE?.get("id").values.keys() ?? [], (row) => SIDE_TABLE.get("id").values[row]);
const MAX_LISTED_ROWS = 300;
const MAX_NAMED_FREQUENCIES = 8;
// With lags --band all, an object has a catalogue row for each reference band.
const REFERENCE_BANDS = SIDE_TABLE?.get("reference_band")?.values;
const getSideRows = (row) =>
  (SIDE_ROWS_BY_ID.get(IDS[row]) ?? []).filter((sideRow) => !REFERENCE_BANDS || REFERENCE_BANDS[sideRow] === getCell("band", row));
const getSideValues = (name, rows) => rows.map((row) => SIDE_TABLE.get(name)?.values[row]);
const formatSideLabel = (text, name, unit) => `${text} (${SIDE_TABLE.get(name).unit || unit})`;

function drawLags(canvas, rows, object) {
  const [names, lags, lows, highs] = ["band", "lag", "lag_low", "lag_high"].map((name) => getSideValues(name, rows));
  const yAxis = { limits: computeLimits([0, ...lags, ...lows, ...highs], 0.1), label: `Lag behind ${getCell("band", object)} (d)` };
  const { context, x, y, left, right, top, bottom } = drawAxes(canvas, { limits: [-0.6, rows.length - 0.4], names, label: "Band, with 68% intervals" }, yAxis);
  drawLine(context, [[left, y(0)], [right, y(0)]], "#666", [3, 3]);
  lags.forEach((lag, index) => {
    if (Number.isNaN(lag)) return;
    for (const [end, edge] of [[lows[index], bottom], [highs[index], top]]) {
      const position = Number.isFinite(end) ? y(end) : edge;
      drawLine(context, [[x(index), y(lag)], [x(index), position], [x(index) - 4, position], [x(index) + 4, position]], COLOURS[0], [], 1.5);
    }
    drawMarker(context, x(index), y(lag), 4, getMarkerStyle(0));
  });
}

function drawFrequencies(canvas, rows) {
  const [frequencies, amplitudes, combinations] = ["frequency", "amplitude", "combination"].map((name) => getSideValues(name, rows));
  const heights = amplitudes.map(Math.log10), [low, high] = computeLimits(heights, 0);
  const xAxis = { limits: [0, computeLimits([0, ...frequencies])[1]], label: "Frequency (per day); combinations are orange" };
  const yAxis = { limits: [low - 0.4, high + 0.1 * (high - low) + 0.2], log: true, label: formatSideLabel("Amplitude", "amplitude", "input units") };
  const { context, x, y, bottom } = drawAxes(canvas, xAxis, yAxis);
  const labelPositions = [];
  context.textAlign = "center";
  frequencies.forEach((frequency, index) => {
    const position = x(frequency), tip = y(heights[index]), style = getMarkerStyle(combinations[index] ? 1 : 0);
    drawLine(context, [[position, bottom], [position, tip]], style.colour, [], 1.3);
    drawMarker(context, position, tip, 2.2, style);
    if (index >= MAX_NAMED_FREQUENCIES || labelPositions.some(([a, b]) => Math.abs(a - position) < 30 && Math.abs(b - tip) < 14)) return;
    labelPositions.push([position, tip]);
    context.fillStyle = "#333";
    context.fillText(combinations[index] || `f${index + 1}`, position, tip - 10);
  });
}

// A steady change of period makes O − C a parabola in the cycle. Its offset and slope are fitted here.
function fitParabola(cycles, residuals, errors, curvature) {
  const weights = errors.map((error) => error ** -2);
  const computeMean = (term) => sum(weights.map((weight, index) => weight * term(index))) / sum(weights);
  const centre = computeMean((index) => cycles[index]), getRemainder = (index) => residuals[index] - curvature * (cycles[index] - centre) ** 2;
  const offset = computeMean(getRemainder), slope = computeMean((index) => getRemainder(index) * (cycles[index] - centre)) / computeMean((index) => (cycles[index] - centre) ** 2);
  return (cycle) => offset + slope * (cycle - centre) + curvature * (cycle - centre) ** 2;
}

function drawTimings(canvas, rows, object) {
  const [cycles, residuals, errors] = ["cycle", "o_minus_c", "time_err"].map((name) => getSideValues(name, rows));
  const change = getCell("period_change", object), typicalError = median(errors) || 0;
  const label = Number.isFinite(change) ? "Cycle; the dashed line is the fitted change of period" : "Cycle";
  const xAxis = { limits: computeLimits(cycles, 0.03), label };
  const yAxis = { limits: computeLimits(residuals.flatMap((value) => [value - typicalError, value + typicalError])), label: "O − C (d)" };
  const { context, x, y, left, right } = drawAxes(canvas, xAxis, yAxis);
  drawLine(context, [[left, y(0)], [right, y(0)]], "#999");
  cycles.forEach((cycle, index) => {
    drawLine(context, [-1, 1].map((side) => [x(cycle), y(residuals[index] + side * errors[index])]), `${COLOURS[0]}70`);
    drawMarker(context, x(cycle), y(residuals[index]), rows.length > 300 ? 1.5 : 2.6, getMarkerStyle(0));
  });
  const model = fitParabola(cycles, residuals, errors, 0.5 * getCell("period", object) * change), [first, last] = xAxis.limits;
  const steps = Array.from({ length: 81 }, (_, index) => first + ((last - first) * index) / 80);
  drawLine(context, steps.map((cycle) => [x(cycle), y(model(cycle))]), COLOURS[5], [6, 3], 1.6);
}

function drawSideTable(object) {
  const rows = getSideRows(object), canvas = getElement("side-plot");
  canvas.hidden = !rows.length;
  if (rows.length) ({ lags: drawLags, frequencies: drawFrequencies, timings: drawTimings })[DATA.command](canvas, rows, object);
}

function renderSideTable(object) {
  const rows = getSideRows(object);
  getElement("side-table").hidden = !rows.length;
  if (!rows.length) return;
  const columns = [...SIDE_TABLE.values()].filter(({ name }) => name !== "id");
  const createLine = (tag, getContent) => createElement("tr", {},
    ...columns.map((column) => createElement(tag, { className: getCellClass(column), title: column.description }, ...getContent(column))));
  const remark = rows.length > MAX_LISTED_ROWS ? `; the first ${MAX_LISTED_ROWS} are splitList` : "";
  getElement("side-table").querySelector("summary").textContent = `${formatCount(rows.length)} in ${DATA.command}.parquet${remark}`;
  getElement("side-table").querySelector("table").replaceChildren(
    createLine("th", (column) => insertWordBreaks(formatHeader(column))),
    ...rows.slice(0, MAX_LISTED_ROWS).map((row) => createLine("td", (column) => [formatCell(column, row)])),
  );
}
