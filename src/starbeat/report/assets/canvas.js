// Axes and markers.
// Okabe and Ito's colours for colour-blind readers, then those that differ most from all before them.
const COLOURS = [
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#3300AA", "#770022", "#004400",
  "#77DD11", "#667700", "#8855FF", "#22DDCC", "#FFAA99", "#993377", "#664411", "#EE0055", "#CCAAFF", "#BBBB88",
  "#004466", "#006655", "#008899", "#33AA00",
];
const DASHES = [[], [7, 3], [2, 3]];
const MARGIN = { left: 62, right: 14, top: 8, bottom: 40 };
// Corners and rotation: a disc, a square, a triangle, a diamond and a pentagon.
const SHAPES = [[12, 0], [4, 0.125], [3, 0.75], [4, 0], [5, 0.75]];
const GOLDEN_ANGLE = 137.5;

const getMarkerStyle = (index) => ({
  colour: COLOURS[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 70% ${30 + 12 * (index % 3)}%)`,
  shape: SHAPES[index % SHAPES.length],
  dash: DASHES[Math.floor(index / 7) % DASHES.length],
});

function resetCanvas(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const ratio = window.devicePixelRatio || 1;
  canvas.width = width * ratio;
  canvas.height = height * ratio;
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.font = "12px system-ui, sans-serif";
  return context;
}

function drawMarker(context, x, y, radius, { colour, shape: [corners, rotation] }, isHollow = false) {
  const circumradius = radius * (1 + 1 / corners);
  context.beginPath();
  for (let index = 0; index < corners; index++) {
    const angle = 2 * Math.PI * (rotation + index / corners);
    context.lineTo(x + circumradius * Math.cos(angle), y + circumradius * Math.sin(angle));
  }
  context.closePath();
  Object.assign(context, { fillStyle: colour, strokeStyle: colour, lineWidth: 0.8 });
  if (isHollow) context.stroke();
  else context.fill();
}

// Draws from a limit at (x, y), by (dx, dy) pixels.
function drawArrow(context, x, y, dx, dy, colour) {
  const getBarb = (side) => [x + 0.62 * dx + 0.28 * side * dy, y + 0.62 * dy + 0.28 * side * dx];
  const tip = [x + dx, y + dy];
  drawLine(context, [[x, y], tip, getBarb(1), tip, getBarb(-1)], colour);
}

function createSwatch(style) {
  const canvas = createElement("canvas", { className: "swatch" });
  drawMarker(resetCanvas(canvas, 14, 14), 7, 7, 5, style);
  return canvas;
}

// Returns the range of `values`, with a margin.
function computeLimits(values, marginFraction = 0.06) {
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0), high = finite.reduce((a, b) => Math.max(a, b), low);
  const margin = marginFraction * (high - low) || 0.1 * Math.abs(high) || 1;
  return [low - margin, high + margin];
}

function drawLine(context, points, colour, dash = [], width = 1) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.setLineDash(dash);
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}

function computeLinearTicks(low, high, maxCount) {
  const power = 10 ** Math.floor(Math.log10((high - low) / maxCount));
  const step = power * ([1, 2, 5].find((factor) => (high - low) / (factor * power) <= maxCount) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

// Returns pairs of a position and its label. On a logarithmic axis the position is log10 of the value.
function computeTicks({ limits, log, names }, maxCount) {
  if (names) return names.map((name, index) => [index, name]);
  const low = Math.min(...limits), high = Math.max(...limits);
  if (!log) return computeLinearTicks(low, high, maxCount).map((value) => [value, formatNumber(value, 10)]);
  if (high - low < 0.8) return computeLinearTicks(10 ** low, 10 ** high, maxCount).map((value) => [Math.log10(value), formatNumber(value, 8)]);
  const ticks = [];
  const stride = Math.ceil((high - low) / maxCount);
  for (let power = Math.floor(low / stride) * stride; power <= high; power += stride) {
    for (const factor of high - low < maxCount / 3 ? [1, 2, 5] : [1]) {
      const position = power + Math.log10(factor);
      if (position >= low && position <= high) ticks.push([position, power > 4 ? `${factor}e${power}` : formatNumber(10 ** position, 3)]);
    }
  }
  return ticks;
}

// Draws the frame, and returns a context clipped to it with the maps from values to pixels.
function drawAxes(canvas, xAxis, yAxis) {
  const context = resetCanvas(canvas);
  const { left, top } = MARGIN;
  const right = canvas.clientWidth - MARGIN.right, bottom = canvas.clientHeight - MARGIN.bottom;
  const createScale = ([from, to], start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
  const x = createScale(xAxis.limits, left, right), y = createScale(yAxis.limits, bottom, top);
  Object.assign(context, { fillStyle: "#333", textAlign: "center", textBaseline: "middle" });
  for (const [position, label] of computeTicks(xAxis, Math.min(9, Math.max(3, (right - left) / 62)))) {
    drawLine(context, [[x(position), top], [x(position), bottom + 4]], "#e8eaec");
    context.fillText(label, x(position), bottom + 13);
  }
  context.fillText(xAxis.label, (left + right) / 2, bottom + 31, right - left + 20);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText(yAxis.label, -(top + bottom) / 2, 8, bottom);
  context.restore();
  context.textAlign = "right";
  for (const [position, label] of computeTicks(yAxis, Math.min(7, Math.max(3, (bottom - top) / 26)))) {
    drawLine(context, [[left - 4, y(position)], [right, y(position)]], "#e8eaec");
    context.fillText(label, left - 6, y(position), left - 22);
  }
  context.strokeStyle = "#777";
  context.beginPath();
  context.rect(left, top, right - left, bottom - top);
  context.stroke();
  context.clip();
  return { context, x, y, left, right, top, bottom };
}
