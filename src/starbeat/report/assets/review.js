// Review: deciding on objects one after another, by key or by button.
const undoStack = [];
const DOUBLE_CLICK_MS = 350;
const DECISION_WORDS = { accept: "accepted", reject: "rejected", relabel: "relabelled" };
// The commonest classes have number keys.
const SHORTCUT_CLASSES = [...new Set([...GROUP_NAMES.filter((name) => DATA.classes.includes(name)), ...DATA.classes])].slice(0, 9);
const DECISION_COLUMN = { name: "decision", unit: "", description: "Your review", texts: DECISIONS, values: [], format: formatReview };
let lastTypedLabel = "";

function formatReview(row) {
  const { decision, label } = decisions.get(IDS[row]) ?? {}, period = correctedPeriods.get(IDS[row]);
  const outcome = decision && DECISION_WORDS[decision] + (label && decision !== "reject" ? ` as ${label}` : "");
  return [outcome, period && `period ${formatNumber(period, 8)} d`].filter(Boolean).join(", ");
}

// The model's classes, then those that the reviewer has typed.
const listLabels = () => [...new Set([...DATA.classes, ...[...decisions.values()].map(({ label }) => label).filter(Boolean)])];

function renderReviewSummary(remark = "") {
  const entries = [...decisions.values()];
  const counts = DECISIONS.map((kind) => `${formatCount(entries.filter(({ decision }) => decision === kind).length)} ${DECISION_WORDS[kind]}`);
  if (correctedPeriods.size) counts.push(`${formatQuantity(correctedPeriods.size, "period")} corrected`);
  DECISION_COLUMN.values = IDS.map((id) => decisions.get(id)?.decision ?? "");
  const summary = entries.length || correctedPeriods.size ? `${counts.join(", ")}.` : "";
  getElement("review-summary").textContent = remark + summary + getStorageWarning();
  getElement("export").hidden = !entries.length;
  getElement("export-periods").hidden = !correctedPeriods.size;
  getElement("undo-import").hidden = !undoStack.at(-1)?.isImport;
  getElement("labels").replaceChildren(...listLabels().map((name) => new Option(name)));
}

// Returns the label that Accept gives: empty for a result that has none, and null if there is nothing to accept.
function getProposedLabel(row) {
  if (["unknown", "not measured"].includes(GROUPS[row])) return null;
  if (CLASS_COLUMN) return GROUPS[row];
  return COLUMNS.has("q_value") ? "periodic" : GROUPS[row] === "quasar candidate" ? "quasar" : "";
}

// A class that is known already keeps its spelling, so that "RRab" and "rrab" do not become two classes.
function getTypedLabel() {
  const typed = getElement("label").value.trim();
  return listLabels().find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed;
}

// Returns the period of the fold, if it is not the one that the object opened with.
function getPendingPeriod() {
  const period = getFoldingPeriod();
  return period > 0 && Number.isFinite(period) && period !== Number(getElement("period").options[0]?.value) ? period : undefined;
}

function renderReviewControls(remark = "") {
  const row = view.object, review = formatReview(row), period = getPendingPeriod(), proposedLabel = getProposedLabel(row);
  const label = getTypedLabel() || proposedLabel, verb = label === proposedLabel ? "Accept" : "Relabel as";
  const action = label === null ? "No class to accept" : `${verb} ${label || "the result"}${period ? `, P = ${formatNumber(period, 5)} d` : ""}`;
  const lastStep = undoStack.at(-1);
  getElement("decision").textContent = (review && `Your review: ${review}. `) + remark + getStorageWarning();
  getElement("accepted-label").textContent = getElement("accept").title = action;
  getElement("accept").disabled = label === null;
  getElement("undo").disabled = !lastStep;
  getElement("undo").title = !lastStep ? "Nothing has changed since the page was loaded"
    : lastStep.isImport ? "Undo the import" : `Undo the last change, to ${lastStep.previous[0][1]}`;
  getElement("clear").disabled = !review;
  getElement("use-period").disabled = !period;
}

// Each of `changes` is [map, id, value]. Together they are one step for Undo.
function applyChanges(changes, { isImport = false } = {}) {
  undoStack.push({ isImport, previous: changes.map(([map, id]) => [map, id, map.get(id)]) });
  for (const [map, id, value] of changes) map.save(id, value);
  renderReviewSummary();
}

function createPeriodChange(row, period) {
  return [correctedPeriods, IDS[row], period === getCell("period", row) ? undefined : period];
}

function describeUnsavedInput() {
  const period = getPendingPeriod(), label = getTypedLabel();
  const inputs = [period && `the period ${formatNumber(period, 5)} d`, label && `the class ${label}`].filter(Boolean);
  return inputs.length ? `Not kept for ${IDS[view.object]}: ${inputs.join(" and ")}. ` : "";
}

function moveInQueue(step, remark = describeUnsavedInput()) {
  const next = panel.queue[panel.queue.indexOf(view.object) + step];
  if (next !== undefined) showObject(next);
  renderReviewControls(next !== undefined ? remark : `That was the ${step > 0 ? "last" : "first"}.`);
}

// Saves `label` together with the period of the fold.
function acceptObject(label = getTypedLabel() || getProposedLabel(view.object)) {
  const row = view.object, period = getPendingPeriod(), periodInput = getElement("custom-period");
  if (label === null) {
    renderReviewControls("It has no class to accept: type one.");
    return getElement("label").focus();
  }
  if (periodInput.validity.badInput || (periodInput.value && !(Number(periodInput.value) > 0))) {
    renderReviewControls("The period must be a positive number of days.");
    return periodInput.focus();
  }
  lastTypedLabel = getTypedLabel() || lastTypedLabel;
  const decision = label === getProposedLabel(row) ? "accept" : "relabel";
  applyChanges([[decisions, IDS[row], { label, decision }], ...(period ? [createPeriodChange(row, period)] : [])]);
  renderShortcuts();
  showObject(row);
  moveInQueue(1, period || decision === "relabel" ? `${IDS[row]}: ${formatReview(row)}.` : "");
}

function rejectObject() {
  applyChanges([[decisions, IDS[view.object], { label: getProposedLabel(view.object) ?? "", decision: "reject" }]]);
  moveInQueue(1);
}

function saveFoldingPeriod() {
  if (!getPendingPeriod()) return renderReviewControls("Fold at another period first.");
  applyChanges([createPeriodChange(view.object, getPendingPeriod())]);
  renderPeriodMenu(view.object);
  drawPanel();
}

function clearReview() {
  applyChanges([decisions, correctedPeriods].map((map) => [map, IDS[view.object], undefined]));
  showObject(view.object);
}

// Only changes made since the page was loaded can be undone.
function undoLastStep() {
  const step = undoStack.pop();
  if (!step) return renderReviewControls("There is nothing to undo.");
  for (const [map, id, value] of step.previous) map.save(id, value);
  renderReviewSummary(step.isImport ? "The import was undone. " : "");
  if (view.object === null) return renderRows();
  showPanel(step.isImport ? view.object : ROW_BY_ID.get(step.previous[0][1]), panel.queue);
  if (step.isImport) renderReviewControls("The import was undone.");
}

function startReview() {
  const queue = view.rows.filter((row) => CURVES.has(IDS[row]));
  if (queue.length) openPanel(queue.find((row) => !decisions.has(IDS[row])) ?? queue[0], queue);
  else getElement("matches").textContent = "None of these rows has a light curve to review.";
}

function renderShortcuts() {
  const shortcuts = [...(lastTypedLabel ? [[0, lastTypedLabel]] : []), ...SHORTCUT_CLASSES.map((name, index) => [index + 1, name])];
  getElement("shortcuts").replaceChildren(...shortcuts.map(([key, name]) => createElement("span", {}, createElement("kbd", {}, key), ` ${name}`)));
}

function handleKey(event, actionsByKey) {
  const isTyping = event.target.matches("select, input:not([type=checkbox])"), key = event.key.toLowerCase();
  if (key === "escape" && isTyping) focusPanel();
  else if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !actionsByKey.has(key)) return;
  // A key held down may skip through objects, but must not decide on them unseen.
  else if (!event.repeat || key.startsWith("arrow")) actionsByKey.get(key)();
  event.preventDefault();
}

function bindReviewControls() {
  const actions = {
    back: () => moveInQueue(-1), forward: () => moveInQueue(1), accept: () => acceptObject(), reject: rejectObject,
    undo: undoLastStep, clear: clearReview, "use-period": saveFoldingPeriod,
  };
  for (const [id, action] of Object.entries(actions)) {
    let lastClickTime = -Infinity;
    getElement(id).onclick = ({ detail: clickCount, timeStamp }) => {
      // The focus leaves the button, so that Enter held down cannot press it again.
      focusPanel();
      const isDoubleClick = clickCount > 1 || timeStamp - lastClickTime < DOUBLE_CLICK_MS;
      lastClickTime = timeStamp;
      if (!isDoubleClick || ["back", "forward"].includes(id)) action();
    };
  }
  const actionsByKey = new Map([
    ["arrowleft", actions.back], ["k", actions.back], ["arrowright", actions.forward], ["j", actions.forward],
    ["a", actions.accept], ["r", rejectObject], ["u", undoLastStep], ["l", () => getElement("label").focus()], ["p", saveFoldingPeriod],
    ["h", () => scaleFoldingPeriod(0.5)], ["d", () => scaleFoldingPeriod(2)], ["escape", closePanel],
    ["0", () => lastTypedLabel && acceptObject(lastTypedLabel)],
    ...SHORTCUT_CLASSES.map((label, index) => [String(index + 1), () => acceptObject(label)]),
  ]);
  getElement("object").onkeydown = (event) => handleKey(event, actionsByKey);
  getElement("label").oninput = () => renderReviewControls();
  getElement("relabel").onsubmit = (event) => {
    event.preventDefault();
    focusPanel();
    if (getTypedLabel()) acceptObject();
  };
  getElement("folding").onsubmit = (event) => {
    event.preventDefault();
    focusPanel();
  };
  getElement("start-review").onclick = startReview;
}

function initializeReview() {
  bindReviewControls();
  window.onstorage = () => {
    if (storage.isAvailable) for (const map of [decisions, correctedPeriods]) map.load();
    renderReviewSummary();
    renderRows();
    if (view.object !== null) renderReviewControls();
  };
  window.onbeforeunload = (event) => {
    if (!storage.isAvailable && [...storage.unexportedMaps].some((map) => map.size)) event.preventDefault();
  };
  if (COLUMNS.has("decision")) COLUMNS.set("input_decision", { ...COLUMNS.get("decision"), name: "input_decision" });
  COLUMNS.set("decision", DECISION_COLUMN);
  renderShortcuts();
  renderReviewSummary();
}
