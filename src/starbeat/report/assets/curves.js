// Light curves and their folds, as panels and as the table's thumbnails.
const MAX_OUTLIER_COUNT = 2;
const THUMBNAIL = { width: 104, height: 30, points: 500 };

const PHASE_BIN_COUNT = 40;

// Returns a time in the faintest phase bin of the fold at `period`.
function findMinimumTime(curve, period) {
  const points = levelSeries(unpackSeries(curve)).flatMap(({ time, value }) => Array.from(time, (pointTime, index) => [pointTime, value[index]]));
  const bins = Map.groupBy(points, ([time]) => Math.floor((((time - curve.time[0]) / period) % 1) * PHASE_BIN_COUNT));
  const getFaintness = (bin) => median(bins.get(bin).map(([, value]) => (curve.kind === "mag" ? value : -value)));
  const faintest = [...bins.keys()].reduce((a, b) => (getFaintness(b) > getFaintness(a) ? b : a));
  return curve.time[0] + (period * (faintest + 0.5)) / PHASE_BIN_COUNT;
}

// Phase 0 is the primary eclipse of a binary or a planet, and otherwise the catalogue's epoch.
function getEpoch(row, curve, period) {
  if (Number.isFinite(getCell("primary_time", row))) return getCell("primary_time", row);
  if (GROUPS[row] === "eclipsing") return findMinimumTime(curve, period);
  return Number.isFinite(getCell("epoch", row)) ? getCell("epoch", row) : curve.time[0];
}

// A few outliers are drawn at the edge, so that they do not flatten the rest. More are an eclipse or a flare.
function createBrightnessAxis(curve, series) {
  const values = Float64Array.from(series.flatMap((entry) => [...entry.value])).sort();
  const outlierCount = Math.min(MAX_OUTLIER_COUNT, Math.floor(values.length / 20));
  const low = values[outlierCount], high = values.at(-1 - outlierCount), range = high - low || Infinity;
  const limits = computeLimits([values[0] < low - range ? low : values[0], values.at(-1) > high + range ? high : values.at(-1)]);
  if (curve.kind === "mag") return { limits: limits.reverse(), label: "Magnitude" };
  return { limits, label: `Flux (${curve.unit || "input units"})` };
}

// Moves each band and segment to the median of the largest, so that they fold together.
function levelSeries(series) {
  const level = median(series.reduce((a, b) => (b.time.length > a.time.length ? b : a)).value);
  return series.map((entry) => {
    const shift = level - median(entry.value);
    return { ...entry, value: entry.value.map((value) => value + shift) };
  });
}

const PHASE_LIMITS = [-0.25, 1.25];
const createPhaseMapper = (epoch, period) => (time) => {
  const cycles = (time - epoch) / period, phase = cycles - Math.floor(cycles);
  return phase < 0.25 ? [phase, phase + 1] : phase > 0.75 ? [phase, phase - 1] : [phase];
};

function drawPoints(canvas, curve, series, xAxis, mapTime) {
  const { context, x, y, top, bottom } = drawAxes(canvas, xAxis, createBrightnessAxis(curve, series));
  const isCrowded = sum(series.map((entry) => entry.time.length)) > 1500;
  for (const { band, time, value, error } of series) {
    const style = getMarkerStyle(band);
    time.forEach((pointTime, index) => {
      for (const position of mapTime(pointTime).map(x)) {
        context.globalAlpha = 0.25;
        if (!isCrowded) drawLine(context, [[position, y(value[index] - error[index])], [position, y(value[index] + error[index])]], style.colour);
        context.globalAlpha = 1;
        drawMarker(context, position, Math.min(Math.max(y(value[index]), top), bottom), isCrowded ? 1.1 : 1.8, style);
      }
    });
  }
}

function drawCurve(canvas, curve, series) {
  const [start, span] = curve.time;
  drawPoints(canvas, curve, series, { limits: computeLimits([start, start + span], 0.02), label: "Time (d)" }, (time) => [time]);
}

function drawFold(canvas, curve, series, epoch, name, period) {
  const label = `Phase at ${name} = ${formatNumber(period, 8)} d${series.length > 1 ? ", on a common median" : ""}`;
  drawPoints(canvas, curve, levelSeries(series), { limits: PHASE_LIMITS, label }, createPhaseMapper(epoch, period));
}

// Draws the fold if the object has a period worth folding at, and otherwise the curve, in grey.
function createThumbnail(row) {
  const curve = CURVES.get(IDS[row]);
  if (!curve) return "";
  const isInsignificant = COLUMNS.get("period")?.kinds?.[row] === UNCONSTRAINED || getCell("p_value", row) > 0.05;
  const period = correctedPeriods.get(IDS[row]) ?? (isInsignificant ? NaN : getCell("period", row)), isFolded = period > 0;
  const canvas = createElement("canvas", { className: "thumbnail", role: "img", title: isFolded ? "Folded at the period" : "Against time" });
  const { width, height, points } = THUMBNAIL, context = resetCanvas(canvas, width, height);
  const series = levelSeries(unpackSeries(curve)), [bottom, top] = createBrightnessAxis(curve, series).limits;
  const [left, span] = isFolded ? [PHASE_LIMITS[0], PHASE_LIMITS[1] - PHASE_LIMITS[0]] : curve.time;
  const mapTime = isFolded ? createPhaseMapper(getEpoch(row, curve, period), period) : (time) => [time];
  Object.assign(context, { fillStyle: isFolded ? "#14507a" : "#70777e", globalAlpha: Math.min(0.8, points / curve.series.at(-1)[1]) });
  for (const { time, value } of series) {
    time.forEach((pointTime, index) => {
      const y = (height * (value[index] - top)) / (bottom - top);
      for (const position of mapTime(pointTime)) context.fillRect(((width - 1.3) * (position - left)) / span, y - 0.65, 1.3, 1.3);
    });
  }
  return canvas;
}
