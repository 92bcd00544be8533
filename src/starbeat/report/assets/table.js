// The table, a page at a time.
const ROWS_PER_PAGE = 25;
const COMMAND_COLUMNS = {
  cepheids: ["class", "reason", "p_classical", "p_type2", "period", "amplitude", "distance", "delta"],
  periodicity: ["period", "p_value", "q_value", "model"],
  timings: ["period", "n_timings", "period_change", "period_change_err", "period_changing", "modulation_period"],
  frequencies: ["n_frequencies", "n_independent", "period", "semi_amplitude", "residual_scatter"],
  lags: ["band", "n_lags", "longest_lag", "tau", "smoothing_width"],
}[DATA.command] ?? [CLASS_COLUMN, PROBABILITY_COLUMN, "subtype", "period", "period_probability", "amplitude", "coherence", "anomaly_score"];
// These fill the table of a run that lacks the columns above.
const FALLBACK_COLUMNS = ["quasar_tau", "quasar_candidate", "qpo_period", "qpo_tau", "drw_tau", "qpo_vs_drw", "band", "n_points"];
const MIN_COLUMN_COUNT = 7;
const hasValues = (column) => IDS.some((_, row) => !isEmpty(column, row));
const listFilledColumns = (names) => getColumns(names).filter(hasValues).map(({ name }) => name);
const DEFAULT_COLUMNS = [...new Set([...listFilledColumns(COMMAND_COLUMNS), ...listFilledColumns(FALLBACK_COLUMNS)])].slice(0, Math.max(MIN_COLUMN_COUNT, listFilledColumns(COMMAND_COLUMNS).length));
const LAST_COLUMNS = [
  ...(COLUMNS.get("status").texts.some((status) => status !== "ok") ? ["status"] : []),
  COLUMNS.has("warnings") ? "warnings" : "flags",
];

function chooseColumns() {
  const decisionColumns = decisions.size || correctedPeriods.size ? ["decision"] : [];
  view.columns = getColumns(["id", ...view.addedColumns, ...DEFAULT_COLUMNS, ...DATA.user_columns.slice(0, 4), ...LAST_COLUMNS, ...decisionColumns]);
  const createOptionGroup = (label, columns) => createElement("optgroup", { label }, ...columns.map(({ name }) => new Option(name, name)));
  getElement("add-column").replaceChildren(
    new Option("Columns…", ""),
    ...(view.addedColumns.length ? [createOptionGroup("Remove", getColumns(view.addedColumns))] : []),
    createOptionGroup("Add", [...COLUMNS.values()].filter((column) => !view.columns.includes(column))),
  );
}

// A long name may break after its underscores.
const insertWordBreaks = (text) => text.split(/(?<=_)/).flatMap((part) => [part, createElement("wbr")]);
const getCellClass = (column) => (isList(column) ? "list" : column.texts ? "text" : "number");

function createHeaderCell(column) {
  const button = createElement("button", { title: column.description, value: column.name }, ...insertWordBreaks(formatHeader(column)));
  button.onclick = () => {
    view.direction = view.sortBy === column.name ? -view.direction : column.name === "anomaly_score" ? -1 : 1;
    view.sortBy = column.name;
    applyViewChange();
    [...getElement("table").querySelectorAll("th button")].find(({ value }) => value === column.name).focus();
  };
  const header = createElement("th", { className: getCellClass(column), scope: "col" }, button);
  header.dataset.name = column.name;
  if (view.sortBy === column.name) header.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
  return header;
}

function createCell(column, row) {
  const text = formatCell(column, row), content = column.texts && column.name !== "id" ? insertWordBreaks(text) : [text];
  const element = createElement("td", { className: getCellClass(column) }, ...content);
  element.dataset.name = column.name;
  if (column.unit) element.dataset.unit = column.unit;
  if (column.kinds?.[row]) Object.assign(element, { title: formatMeasurement(column, row), className: "number limit" });
  if (isList(column)) element.title = splitList(column.values[row]).map((name) => FLAG_DESCRIPTIONS.get(name) ?? name).join("\n");
  if (column.name === CLASS_COLUMN) element.className = "class";
  if (column.name === CLASS_COLUMN && text === GROUPS[row]) element.prepend(createSwatch(GROUP_STYLES.get(text)));
  if (!text) element.replaceChildren();
  return element;
}

function createRow(row) {
  const [id, ...others] = view.columns.map((column) => createCell(column, row));
  const picture = CURVES.size ? [createElement("td", { className: "picture" }, createThumbnail(row))] : [];
  const element = createElement("tr", { tabIndex: 0, className: CURVES.has(IDS[row]) ? "" : "no-curve" }, id, ...picture, ...others);
  element.dataset.row = row;
  // Dragging over an id to copy it ends in a click too.
  element.onclick = () => {
    if (getSelection().isCollapsed || !element.contains(getSelection().anchorNode)) openPanel(row);
  };
  element.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    openPanel(row);
  };
  return element;
}

function describeRows() {
  const classes = view.groups.size ? `, in ${[...view.groups].join(" or ")}` : "";
  const condition = view.condition.description ? `, where ${view.condition.description}` : "";
  return `${formatCount(view.rows.length)} of ${formatCount(IDS.length)} rows${classes}${condition}.`;
}

function renderTable() {
  const pageCount = Math.max(1, Math.ceil(view.rows.length / ROWS_PER_PAGE));
  view.page = Math.min(view.page, pageCount - 1);
  const [id, ...others] = view.columns.map(createHeaderCell);
  const picture = CURVES.size ? [createElement("th", { className: "picture" }, "curve")] : [];
  getElement("table").tHead.replaceChildren(createElement("tr", {}, id, ...picture, ...others));
  getElement("table").tBodies[0].replaceChildren(...view.rows.slice(view.page * ROWS_PER_PAGE, (view.page + 1) * ROWS_PER_PAGE).map(createRow));
  getElement("matches").textContent = view.error || describeRows();
  getElement("matches").className = view.error && "error";
  getElement("filter").setAttribute("aria-invalid", Boolean(view.error));
  getElement("order").value = view.sortBy === "review_rank" || view.sortBy === "anomaly_score" ? (view.direction < 0 ? "-" : "") + view.sortBy : "";
  getElement("page").textContent = `Page ${view.page + 1} of ${formatCount(pageCount)}`;
  getElement("pages").hidden = pageCount === 1;
  getElement("previous-page").disabled = view.page === 0;
  getElement("next-page").disabled = view.page === pageCount - 1;
}

function initializeOrderMenu() {
  const menu = getElement("order"), orders = [["review_rank", "Most informative first"], ["-anomaly_score", "Oddest first"]];
  menu.append(...orders.filter(([sort]) => listFilledColumns([sort.replace("-", "")]).length).map(([sort, label]) => new Option(label, sort)));
  menu.hidden = menu.length < 2;
  menu.onchange = () => {
    Object.assign(view, { sortBy: menu.value.replace("-", "") || DEFAULT_SORT, direction: menu.value.startsWith("-") ? -1 : 1 });
    applyViewChange();
  };
}

function initializeTable() {
  initializeOrderMenu();
  getElement("add-column").onchange = ({ target: { value } }) => {
    view.addedColumns = view.addedColumns.includes(value) ? view.addedColumns.filter((name) => name !== value) : [...view.addedColumns, value];
    renderRows();
    saveView();
  };
  getElement("filter").oninput = getElement("with-curves").onchange = () => {
    Object.assign(view, { filter: getElement("filter").value, withCurves: getElement("with-curves").checked });
    applyViewChange();
  };
  getElement("with-curves").parentNode.hidden = !CURVES.size || CURVES.size >= IDS.length;
  for (const [id, step] of [["previous-page", -1], ["next-page", 1]]) {
    getElement(id).onclick = () => {
      view.page += step;
      renderTable();
      saveView();
      if (getElement("table").getBoundingClientRect().top < 0) getElement("matches").scrollIntoView();
    };
  }
}
