// A close-up of the primary eclipse or the transit: the fold, its means in bins, and the model.
const ECLIPSE_WINDOW_DURATIONS = 2;
const MAX_ECLIPSE_DUTY_CYCLE = 0.15;
const MIN_FLANK_POINTS = 4;

// Returns the catalogue's narrow eclipse for `row`, if it has one.
function getEclipse(row) {
  const [period, epoch, duration, depth] = ["period", "primary_time", "eclipse_duration", "primary_depth"].map((name) => getCell(name, row));
  return Number.isFinite(epoch + depth) && duration < MAX_ECLIPSE_DUTY_CYCLE * period ? { period, epoch, duration, depth } : undefined;
}

// Returns a line through the medians of the points before and after one eclipse, if both sides have enough.
function fitBaseline(points, duration) {
  const flanks = [-1, 1].map((side) => points.filter(({ offset }) => side * offset > 0.55 * duration));
  if (flanks.some((flank) => flank.length < MIN_FLANK_POINTS)) return undefined;
  const [[x0, y0], [x1, y1]] = flanks.map((flank) => ["offset", "value"].map((name) => median(flank.map((point) => point[name]))));
  return (offset) => y0 + ((y1 - y0) * (offset - x0)) / (x1 - x0);
}

// Returns the points near an eclipse: days from its middle, and values from the local baseline.
function selectEclipsePoints(series, { period, epoch, duration }) {
  return series.flatMap(({ time, value }) => {
    const points = Array.from(time, (pointTime, index) => {
      const cycle = Math.round((pointTime - epoch) / period);
      return { cycle, offset: pointTime - epoch - cycle * period, value: value[index] };
    }).filter(({ offset }) => Math.abs(offset) < ECLIPSE_WINDOW_DURATIONS * duration);
    const outside = points.filter(({ offset }) => Math.abs(offset) > 0.55 * duration).map((point) => point.value);
    const level = median(outside.length >= MIN_FLANK_POINTS ? outside : value);
    return [...Map.groupBy(points, ({ cycle }) => cycle).values()].flatMap((cyclePoints) => {
      const getBaseline = fitBaseline(cyclePoints, duration) ?? (() => level);
      return cyclePoints.map((point) => ({ offset: point.offset, value: point.value - getBaseline(point.offset) }));
    });
  });
}

function binEclipsePoints(points, duration) {
  const binCount = Math.min(Math.max(Math.round(points.length / 8), 8), 48);
  const bins = Map.groupBy(points, ({ offset }) => Math.floor((offset / (2 * ECLIPSE_WINDOW_DURATIONS * duration)) * binCount));
  return [...bins.values()].map((bin) => {
    const [offset, value] = ["offset", "value"].map((name) => sum(bin.map((point) => point[name])) / bin.length);
    const variance = sum(bin.map((point) => (point.value - value) ** 2)) / Math.max(bin.length - 1, 1);
    return { offset, value, error: Math.sqrt(variance / bin.length) };
  });
}

// The catalogue gives the depth and the duration. How flat the floor is, it does not, so that is fitted here.
function fitEclipseModel(points, duration, signedDepth) {
  const models = [1, 1.3, 1.7, 2.2, 3, 4, 6, 9, 14, 22, 40].map((exponent) => (offset) =>
    signedDepth * Math.max(1 - Math.abs((2 * offset) / duration) ** exponent, 0) ** 2);
  const losses = models.map((model) => sum(points.map(({ offset, value }) => Math.abs(value - model(offset)))));
  return models[losses.indexOf(Math.min(...losses))];
}

function drawEclipse(canvas, curve, series, eclipse) {
  const { duration, depth } = eclipse, isMagnitude = curve.kind === "mag", signedDepth = isMagnitude ? depth : -depth;
  const points = selectEclipsePoints(series, eclipse), bins = binEclipsePoints(points, duration);
  const limits = computeLimits([0, signedDepth, ...bins.flatMap(({ value, error }) => [value - error, value + error])], 0.2);
  const halfWidth = ECLIPSE_WINDOW_DURATIONS * duration;
  const xAxis = { limits: [-24 * halfWidth, 24 * halfWidth], label: "Hours from mid-eclipse: points, bins and model" };
  const yAxis = { limits: isMagnitude ? limits.reverse() : limits, label: `${isMagnitude ? "Magnitude" : "Flux"} − baseline` };
  const { context, x, y } = drawAxes(canvas, xAxis, yAxis);
  context.fillStyle = "#8a929a80";
  for (const { offset, value } of points) context.fillRect(x(24 * offset) - 1, y(value) - 1, 2, 2);
  const model = fitEclipseModel(points, duration, signedDepth);
  const offsets = Array.from({ length: 241 }, (_, index) => halfWidth * (index / 120 - 1));
  drawLine(context, offsets.map((offset) => [x(24 * offset), y(model(offset))]), COLOURS[5], [], 2);
  for (const { offset, value, error } of bins) {
    drawLine(context, [-1, 1].map((side) => [x(24 * offset), y(value + side * error)]), COLOURS[0]);
    drawMarker(context, x(24 * offset), y(value), 2.6, getMarkerStyle(0));
  }
}
