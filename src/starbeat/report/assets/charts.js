// The charts of the catalogue. Each follows the filter, and its caption says which objects it counts.
const CLICK_RADIUS = 10;
// A chart is drawn only while it is visible, so that typing a filter stays quick.
const charts = { entries: new Map(), visible: new Set(), stale: new Set() };
const visibilityObserver = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) charts.visible[isIntersecting ? "add" : "delete"](target);
  drawStaleCharts(charts.visible);
}, { rootMargin: "300px" });
const isFiltered = () => Boolean(view.filter.trim() || view.withCurves);

function drawStaleCharts(canvases) {
  for (const canvas of canvases) if (charts.stale.delete(canvas)) charts.entries.get(canvas).draw(canvas);
}

function redrawCharts() {
  for (const { caption, describe } of charts.entries.values()) caption.textContent = describe();
  charts.stale = new Set(charts.entries.keys());
  drawStaleCharts(charts.visible);
}

function addChart(title, describe, draw) {
  const canvas = createElement("canvas", { role: "img", ariaLabel: title }), caption = createElement("p", { className: "note" });
  getElement("figures").append(createElement("figure", {}, createElement("figcaption", {}, createElement("h3", {}, title), caption), canvas));
  charts.entries.set(canvas, { caption, describe, draw });
  visibilityObserver.observe(canvas);
  return canvas;
}

function describeCount(count, isFromTable) {
  const scope = isFiltered() || view.groups.size ? " of those shown" : "";
  return `${formatQuantity(count, "object")}${isFromTable && ID_FILTER ? " of the table's selection" : scope}`;
}

function drawDensity({ context, x, y }, plane, counts) {
  const [columnCount, rowCount] = plane.density.cells;
  const maxLogCount = Math.log(2 + Math.max(...counts));
  const getEdge = (axis, fraction) => Math.min(...axis.limits) + fraction * Math.abs(axis.limits[1] - axis.limits[0]);
  counts.forEach((count, index) => {
    if (!count) return;
    const [x0, x1] = [0, 1].map((side) => Math.round(x(getEdge(plane.x, (Math.floor(index / rowCount) + side) / columnCount))));
    const [y0, y1] = [0, 1].map((side) => Math.round(y(getEdge(plane.y, ((index % rowCount) + side) / rowCount))));
    context.fillStyle = `rgb(0 0 0 / ${0.06 + (0.5 * Math.log(count)) / maxLogCount})`;
    context.fillRect(x0, y0, x1 - x0, y1 - y0);
  });
}

function drawGuides({ context, x, y }, plane) {
  for (const power of [0, 3]) {
    drawLine(context, plane.x.limits.map((position) => [x(position), y(position + power)]), "#666", [3, 3]);
    const position = Math.min(plane.x.limits[1], plane.y.limits[1] - power);
    context.fillStyle = "#333";
    context.fillText(`τ/P = ${10 ** power}`, x(position) - 18, y(position + power) + 9);
  }
}

// Returns the direction of a limit's arrow along an axis: 1 is to the right, or up.
function getArrowDirection({ limits: [from, to] }, kind) {
  return kind === LOWER_LIMIT ? Math.sign(to - from) : kind === UPPER_LIMIT ? Math.sign(from - to) : 0;
}

function addPlane(plane) {
  const [xs, ys, xKinds, yKinds] = [plane.x.positions, plane.y.positions, plane.x.kinds, plane.y.kinds].map(unpackArray);
  const density = plane.density && unpackArray(plane.density);
  const listRows = () => view.rows.filter((row) => !Number.isNaN(xs[row]));
  const describe = () => `${plane.description} ${describeCount(listRows().length, true)}.${density ? " Grey is the whole catalogue." : ""}`;
  let markers = [];
  const canvas = addChart(plane.title, describe, () => {
    const axes = drawAxes(canvas, plane.x, plane.y);
    if (density) drawDensity(axes, plane, density);
    // Large classes are drawn first, so that they do not hide small ones.
    const rows = listRows().sort((a, b) => GROUP_SIZES.get(GROUPS[b]) - GROUP_SIZES.get(GROUPS[a]));
    markers = rows.map((row) => [row, axes.x(xs[row]), axes.y(ys[row])]);
    const radius = rows.length < 300 ? 3.2 : rows.length < 4000 ? 1.9 : 1.1;
    axes.context.globalAlpha = 0.8;
    for (const [row, x, y] of markers) {
      const style = GROUP_STYLES.get(GROUPS[row]), length = 4 + 2.5 * radius;
      const dx = getArrowDirection(plane.x, xKinds[row]), dy = getArrowDirection(plane.y, yKinds[row]);
      if (dx || dy) drawArrow(axes.context, x, y, length * dx, -length * dy, style.colour);
      else drawMarker(axes.context, x, y, radius, style, xKinds[row] || yKinds[row]);
    }
    if (plane.has_guides) drawGuides(axes, plane);
  });
  const findNearestRow = ({ offsetX, offsetY }) => {
    let nearestRow, minDistance = CLICK_RADIUS;
    for (const [row, x, y] of markers) {
      // Of two markers that overlap, one with a light curve is preferred.
      const distance = Math.hypot(x - offsetX, y - offsetY) + (CURVES.has(IDS[row]) ? 0 : 3);
      if (distance <= minDistance) [nearestRow, minDistance] = [row, distance];
    }
    return nearestRow;
  };
  canvas.className = "plane";
  canvas.onmousemove = (event) => {
    const row = findNearestRow(event);
    canvas.title = row === undefined ? "" : `${IDS[row]} (${GROUPS[row]})`;
    canvas.style.cursor = row === undefined ? "" : "pointer";
  };
  canvas.onclick = (event) => {
    const row = findNearestRow(event);
    if (row !== undefined) openPanel(row);
  };
}

// Returns [group, counts] pairs: over the whole catalogue, or with a filter over the rows that pass it.
function countBins(histogram) {
  if (!isFiltered()) return histogram.counts.filter(([name]) => isGroupSelected(name));
  const bins = (histogram.unpackedBins ??= unpackArray(histogram.bins)), counts = new Map();
  for (const row of view.rows.filter((candidate) => bins[candidate] < histogram.bin_count)) {
    if (!counts.has(GROUPS[row])) counts.set(GROUPS[row], Array(histogram.bin_count).fill(0));
    counts.get(GROUPS[row])[bins[row]]++;
  }
  return [...counts];
}

const countObjects = (histogram) => sum(countBins(histogram).map(([, counts]) => sum(counts)));

function drawSteps({ context, x, y }, [low, high], name, heights) {
  const getEdge = (index) => x(low + ((high - low) * index) / heights.length);
  const points = heights.flatMap((height, index) => [[getEdge(index), y(height)], [getEdge(index + 1), y(height)]]);
  drawLine(context, points, GROUP_STYLES.get(name).colour, GROUP_STYLES.get(name).dash, 1.6);
}

function addPreference(histogram) {
  const { models: [first, second], limits } = histogram;
  const describe = () =>
    `Which model each class prefers. In the grey band, neither is clearly better. ${describeCount(countObjects(histogram), isFiltered())}.`;
  addChart(`Preference: ${first} or ${second}`, describe, (canvas) => {
    const label = `← ${first}    asinh(ΔAIC / 4)    ${second} →`;
    const axes = drawAxes(canvas, { limits, label }, { limits: [-0.02, 1.02], label: "Cumulative share" });
    axes.context.fillStyle = "#0001";
    axes.context.fillRect(axes.x(-1), axes.top, axes.x(1) - axes.x(-1), axes.bottom);
    for (const [name, counts] of countBins(histogram)) {
      const total = sum(counts);
      let cumulative = 0;
      drawSteps(axes, limits, name, counts.map((count) => (cumulative += count) / total));
    }
  });
}

function addPeriodHistogram(histogram) {
  const noun = HAS_SIGNIFICANCE ? "significant period" : "period", criterion = COLUMNS.has("q_value") ? " (q ≤ 0.05)" : "";
  const describe = () => {
    const count = countObjects(histogram);
    return count ? `The ${noun}s${criterion}. ${describeCount(count, isFiltered())}.` : `No object shown has a ${noun}${criterion}.`;
  };
  addChart("Period histogram", describe, (canvas) => {
    const groups = countBins(histogram), maxCount = Math.max(10, ...groups.flatMap(([, counts]) => counts));
    const axes = drawAxes(canvas, histogram.x, { limits: [-0.3, Math.log10(1.5 * maxCount)], log: true, label: "Objects" });
    for (const [name, counts] of groups) drawSteps(axes, histogram.limits, name, counts.map((count) => Math.log10(count || 0.1)));
  });
}

function initializeCharts() {
  getElement("charts").hidden = getElement("to-charts").hidden = IDS.length < 2 || !(DATA.planes.length || DATA.periods);
  DATA.planes.slice(0, 1).forEach(addPlane);
  if (DATA.periods) addPeriodHistogram(DATA.periods);
  DATA.planes.slice(1).forEach(addPlane);
  DATA.preferences.forEach(addPreference);
  window.onbeforeprint = () => drawStaleCharts(charts.entries.keys());
}
