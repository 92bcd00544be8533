// The view's state. It is kept in the URL, so that Back, a reload and a link all restore the same rows.
const view = {
  filter: "", groups: new Set(), withCurves: false, addedColumns: [], sortBy: "id", direction: 1, page: 0, object: null,
  rows: [], columns: [], condition: null, error: "",
};
const DEFAULT_GROUPS = DATA.command === "cepheids" ? FOREGROUND_GROUPS : [];
const DEFAULT_SORT = COLUMNS.has("q_value") ? "p_value" : "id";

function serializeView() {
  const isDefault = view.groups.size === DEFAULT_GROUPS.length && DEFAULT_GROUPS.every((name) => view.groups.has(name));
  const sort = (view.direction < 0 ? "-" : "") + view.sortBy;
  const pairs = [
    view.filter && ["filter", view.filter],
    ...(isDefault ? [] : view.groups.size ? [...view.groups] : [""]).map((name) => ["class", name]),
    view.withCurves && ["curves", "only"],
    ...view.addedColumns.map((name) => ["column", name]),
    sort !== DEFAULT_SORT && ["sort", sort],
    view.page && ["page", view.page + 1],
    view.object !== null && ["object", IDS[view.object]],
  ];
  return `#${new URLSearchParams(pairs.filter(Boolean))}`;
}

// A page in a notebook's frame has no history of its own, and Safari limits how often it may change.
function saveView(isNewEntry = false) {
  try {
    if (isNewEntry) history.pushState({ isOpened: true }, "", serializeView());
    else history.replaceState(history.state, "", serializeView());
  } catch (error) {
    if (error.name !== "SecurityError") throw error;
  }
}

function restoreView() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const [, minus, sortBy] = (parameters.get("sort") ?? "").match(/^(-?)(.*)$/s);
  Object.assign(view, {
    filter: parameters.get("filter") ?? "",
    groups: new Set(parameters.has("class") ? parameters.getAll("class").filter((name) => GROUP_SIZES.has(name)) : DEFAULT_GROUPS),
    withCurves: parameters.has("curves"),
    addedColumns: parameters.getAll("column").filter((name) => COLUMNS.has(name)),
    sortBy: COLUMNS.has(sortBy) ? sortBy : DEFAULT_SORT,
    direction: minus ? -1 : 1,
    page: Math.max(0, (parseInt(parameters.get("page")) || 1) - 1),
    object: ROW_BY_ID.get(parameters.get("object")) ?? null,
  });
  getElement("filter").value = view.filter;
  getElement("with-curves").checked = view.withCurves;
  renderRows();
  if (view.object === null) hidePanel();
  else showPanel(view.object, view.rows);
}

function filterAndSortRows() {
  try {
    Object.assign(view, { condition: parseFilter(view.filter), error: "" });
  } catch (error) {
    if (!(error instanceof FilterError)) throw error;
    Object.assign(view, { condition: { test: () => false }, error: error.message });
  }
  const column = COLUMNS.get(view.sortBy), { values } = column;
  const compare = column.texts ? collator.compare : (a, b) => (a > b) - (a < b);
  view.rows = [...IDS.keys()]
    .filter((row) => isGroupSelected(GROUPS[row]) && (!view.withCurves || CURVES.has(IDS[row])) && view.condition.test(row))
    .sort((a, b) => isEmpty(column, a) - isEmpty(column, b) || view.direction * compare(values[a], values[b]));
}

function renderRows() {
  chooseColumns();
  filterAndSortRows();
  renderTable();
  renderGroupSelection();
  redrawCharts();
}

function applyViewChange() {
  view.page = 0;
  renderRows();
  saveView();
}
