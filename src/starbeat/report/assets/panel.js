// The panel of one object: its light curve, its folds, its warnings, its row and its nearest neighbours.
const panel = { queue: [], hiddenBands: new Set(), isClosing: false };
const PERIOD_COLUMN_PATTERN = /^((qpo_|periodic_|coherence_|second_|better_)?period|runner_up_\d)$/;
const ECLIPSE_COLUMNS = [...COLUMNS.keys()].filter((name) => /eclipse|primary|secondary/.test(name) && !/^p_|_err$/.test(name));
const SUMMARY_COLUMNS = [
  ...DEFAULT_COLUMNS, ...DATA.user_columns, ...ECLIPSE_COLUMNS, "second_period", "quasar_tau", "quasar_candidate", "band", "n_points",
].filter((name) => ![CLASS_COLUMN, PROBABILITY_COLUMN, "subtype", "reason"].includes(name) && !name.endsWith("_err"));
const LISTED_CLASS_COUNT = 3;
const NEIGHBORS = DATA.neighbors && { ...DATA.neighbors, rows: unpackArray(DATA.neighbors.rows), distances: unpackArray(DATA.neighbors.distances) };
const getFoldingPeriod = () => Number(getElement("custom-period").value || getElement("period").value);
// The panel's body keeps the focus, so that the keyboard scrolls it.
const focusPanel = () => getElement("body").focus({ preventScroll: true });

function drawPanel() {
  const row = view.object, curve = CURVES.get(IDS[row]), period = getFoldingPeriod(), eclipse = getEclipse(row);
  const series = curve ? unpackSeries(curve).filter(({ name }) => !panel.hiddenBands.has(name)) : [];
  const hasFold = series.length > 0 && period > 0, hasEclipse = hasFold && eclipse?.period === period;
  const hasSidePlot = getSideRows(row).length > 0;
  getElement("curve").hidden = !series.length;
  getElement("fold").hidden = !hasFold;
  getElement("fold2").hidden = !hasFold || hasSidePlot;
  getElement("eclipse").hidden = !hasEclipse;
  getElement("curve").classList.toggle("full-width", !hasEclipse && !(hasFold && hasSidePlot));
  drawSideTable(row);
  if (series.length) drawCurve(getElement("curve"), curve, series);
  if (hasFold) drawFold(getElement("fold"), curve, series, getEpoch(row, curve, period), "P", period);
  if (hasFold && !hasSidePlot) drawFold(getElement("fold2"), curve, series, getEpoch(row, curve, period), "2P", 2 * period);
  if (hasEclipse) drawEclipse(getElement("eclipse"), curve, series, eclipse);
  renderReviewControls();
}

function renderBands(curve) {
  const names = curve?.band_names.length > 1 ? curve.band_names : [];
  if (!names.some((name) => !panel.hiddenBands.has(name))) panel.hiddenBands.clear();
  getElement("bands").replaceChildren(...names.map((name, band) => {
    const checkbox = createElement("input", { type: "checkbox", checked: !panel.hiddenBands.has(name) });
    checkbox.onchange = () => {
      if (!panel.hiddenBands.delete(name)) panel.hiddenBands.add(name);
      drawPanel();
    };
    return createElement("label", {}, checkbox, createSwatch(getMarkerStyle(band)), `${name} `);
  }));
}

function renderPeriodMenu(row) {
  const createOption = (name, period) => new Option(`${name}: ${formatNumber(period, 8)} d`, period);
  const frequencies = DATA.command === "frequencies" ? getSideValues("frequency", getSideRows(row).slice(0, MAX_NAMED_FREQUENCIES)) : [];
  const columns = [...COLUMNS.values()].filter(({ name, values }) => PERIOD_COLUMN_PATTERN.test(name) && values[row] > 0);
  getElement("period").replaceChildren(
    ...(correctedPeriods.has(IDS[row]) ? [createOption("yours", correctedPeriods.get(IDS[row]))] : []),
    ...columns.map(({ name, values }) => createOption(name, values[row])),
    ...frequencies.map((frequency, index) => createOption(`1 / f${index + 1}`, 1 / frequency)),
  );
  getElement("period").hidden = !getElement("period").length;
  getElement("custom-period").value = "";
}

function formatRemarks(row, curve) {
  const pointCount = curve?.series.at(-1)[1];
  return [
    getCell("message", row),
    getCell("reason", row) && `Not accepted: ${getCell("reason", row)}`,
    !curve && getCell("n_points", row) > 0 && "This curve is not in the report; draw it with starbeat plot INPUT --id ID",
    pointCount < curve?.n_points && `A sample of ${formatCount(pointCount)} of its ${formatCount(curve.n_points)} points is shown`,
    SIDE_TABLE && !getSideRows(row).length && `None of its ${DATA.command} are in the report`,
  ].filter(Boolean).join(". ");
}

function renderClassification(row) {
  const hasSubtype = getCell("subtype", row) && getCell("class", row) === GROUPS[row], probability = getCell(PROBABILITY_COLUMN, row);
  // For an unknown, the probability is that of the best known class.
  const suffix = GROUPS[row] !== "unknown" && probability >= 0 ? `, probability ${probability.toFixed(3)}` : "";
  const text = GROUPS[row] + (hasSubtype ? ` (${getCell("subtype", row)})` : "") + suffix;
  getElement("classification").replaceChildren(createSwatch(GROUP_STYLES.get(GROUPS[row])), text);
}

function formatLikeliestClasses(row) {
  const ranked = DATA.classes.map((name) => [name, getCell(`p_${name}`, row)]).filter(([, probability]) => probability >= 0.005);
  return ranked.sort((a, b) => b[1] - a[1]).slice(0, LISTED_CLASS_COUNT).map(([name, probability]) => `${name} ${probability.toFixed(2)}`).join(", ");
}

function renderValues(row) {
  const createEntry = (name, text, title = "") => [createElement("dt", { title }, ...insertWordBreaks(name)), createElement("dd", {}, text)];
  const dropEmpty = (columns) => columns.filter((column) => !isEmpty(column, row));
  const classes = COLUMNS.has("probability") && formatLikeliestClasses(row);
  getElement("facts").replaceChildren(
    ...(classes ? createEntry(CLASS_COLUMN === "sample_class" ? "on its own" : "likeliest", classes, "The likeliest classes, from this curve alone") : []),
    ...dropEmpty(getColumns([...view.addedColumns, ...SUMMARY_COLUMNS]))
      .flatMap((column) => createEntry(column.name, formatMeasurement(column, row), column.description)),
  );
  getElement("values").replaceChildren(...dropEmpty([...COLUMNS.values()]).flatMap((column) => [
    ...createEntry(column.name, column.kinds?.[row] ? formatMeasurement(column, row) : appendUnit(formatCell(column, row), column)),
    createElement("dd", { className: "note" }, column.description.replaceAll("`", "")),
  ]));
}

function renderFlags(row) {
  const createItem = (name) => createElement("li", {}, createElement("b", {}, ...insertWordBreaks(name)), " ", FLAG_DESCRIPTIONS.get(name) ?? "");
  const warnings = splitList(getCell("warnings", row)), others = splitList(getCell("flags", row)).filter((name) => !warnings.includes(name));
  getElement("warning-count").textContent = warnings.length ? formatQuantity(warnings.length, "warning") : "";
  getElement("object-warnings").replaceChildren(...warnings.map(createItem));
  getElement("object-flags").hidden = !others.length;
  getElement("object-flags").querySelector("summary").textContent = `${warnings.length ? "Other flags" : "Flags"}: ${others.length}`;
  getElement("object-flags").querySelector("ul").replaceChildren(...others.map(createItem));
}

// A neighbour is inserted into the queue after the current object, so that Back returns to that object.
function openNeighbor(row) {
  panel.queue = panel.queue.filter((queued) => queued !== row);
  panel.queue.splice(panel.queue.indexOf(view.object) + 1, 0, row);
  showObject(row);
}

function renderNeighbors(row) {
  const indices = NEIGHBORS ? Array.from({ length: NEIGHBORS.count }, (_, rank) => row * NEIGHBORS.count + rank) : [];
  const buttons = indices.filter((index) => Number.isFinite(NEIGHBORS.distances[index])).map((index) => {
    const neighbor = NEIGHBORS.rows[index], label = decisions.get(IDS[neighbor])?.label;
    const details = `${label && label !== GROUPS[neighbor] ? `${label} (yours)` : GROUPS[neighbor]}, ${formatNumber(NEIGHBORS.distances[index], 2)}`;
    const content = [createThumbnail(neighbor), createElement("span", {}, IDS[neighbor]), createElement("small", {}, details)];
    return createElement("button", { value: IDS[neighbor], title: IDS[neighbor], onclick: () => openNeighbor(neighbor) }, ...content);
  });
  getElement("neighbors").hidden = !buttons.length;
  getElement("neighbor-list").replaceChildren(...buttons);
}

function showObject(row) {
  view.object = row;
  const curve = CURVES.get(IDS[row]);
  getElement("name").textContent = IDS[row];
  getElement("remarks").textContent = formatRemarks(row, curve);
  getElement("position").textContent = `${formatCount(panel.queue.indexOf(row) + 1)} of ${formatCount(panel.queue.length)}`;
  getElement("label").value = "";
  renderClassification(row);
  renderFlags(row);
  renderValues(row);
  renderPeriodMenu(row);
  renderBands(curve);
  renderSideTable(row);
  renderNeighbors(row);
  drawPanel();
  getElement("body").scrollTop = 0;
  focusPanel();
  saveView();
}

function showPanel(row, queue) {
  panel.queue = queue.includes(row) ? [...queue] : [row, ...queue];
  if (!getElement("object").open) getElement("object").showModal();
  showObject(row);
}

// An open panel has its own entry in the history, so that Back closes it.
function openPanel(row, queue = view.rows) {
  view.object = row;
  saveView(true);
  showPanel(row, queue);
}

function hidePanel() {
  const wasOpen = getElement("object").open, row = ROW_BY_ID.get(getElement("name").textContent);
  panel.isClosing = false;
  getElement("object").close();
  if (wasOpen) getElement("table").querySelector(`tr[data-row="${row}"]`)?.focus({ preventScroll: true });
}

function closePanel() {
  if (panel.isClosing) return;
  panel.isClosing = true;
  if (history.state?.isOpened) return history.back();
  view.object = null;
  saveView();
  renderRows();
  hidePanel();
}

function setCustomPeriod(period) {
  getElement("custom-period").value = period;
  drawPanel();
  focusPanel();
}

// The product is exact, so that doubling undoes halving.
function scaleFoldingPeriod(factor) {
  if (getFoldingPeriod() > 0) setCustomPeriod(factor * getFoldingPeriod());
}

function initializePanel() {
  getElement("close").onclick = closePanel;
  getElement("object").onclose = () => view.object === null || getElement("object").open || closePanel();
  getElement("custom-period").oninput = drawPanel;
  getElement("period").onchange = () => setCustomPeriod("");
  getElement("halve").onclick = () => scaleFoldingPeriod(0.5);
  getElement("double").onclick = () => scaleFoldingPeriod(2);
}
