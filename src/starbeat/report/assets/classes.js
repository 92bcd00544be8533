// Each class's colour and marker, and the buttons that choose classes and warnings.
const GROUP_NAMES = DATA.groups.map(([name]) => name);
const GROUP_SIZES = new Map(DATA.groups);
const FOREGROUND_GROUPS = GROUP_NAMES.filter((name) => !DATA.background.includes(name));
const MAX_BUTTON_COUNT = 100;
// A model's classes keep their colours from one report to the next, whichever of them were found.
const COLOURED_GROUPS = [...new Set([...DATA.classes, ...FOREGROUND_GROUPS.toSorted()])].filter((name) => !DATA.background.includes(name));
const GROUP_STYLES = new Map([
  ...COLOURED_GROUPS.map((name, index) => [name, getMarkerStyle(index)]),
  ...DATA.background.map((name, index) => [name, { ...getMarkerStyle(index), colour: index ? "#9aa0a6" : "#5f656b" }]),
]);
const isGroupSelected = (group) => !view.groups.size || view.groups.has(group);
const classButtons = [];

// A click shows that class alone, or everything if it was alone already.
function selectGroup(name, { ctrlKey, metaKey, shiftKey }) {
  if (name === null) view.groups.clear();
  else if (ctrlKey || metaKey || shiftKey) view.groups[view.groups.has(name) ? "delete" : "add"](name);
  else view.groups = new Set(view.groups.size === 1 && view.groups.has(name) ? [] : [name]);
  applyViewChange();
}

function renderGroupSelection() {
  for (const [name, button] of classButtons) {
    button.setAttribute("aria-pressed", name === null ? !view.groups.size : view.groups.has(name));
  }
}

function createClassButton(name, count, purity) {
  const label = name === null ? ["All"] : [createSwatch(GROUP_STYLES.get(name)), name];
  const figures = formatCount(count) + (purity >= 0 ? ` (${Math.round(100 * purity)}%)` : "");
  const button = createElement("button", { value: name ?? "" }, ...label, " ", createElement("small", {}, figures));
  if (purity >= 0) button.title = `About ${formatCount(Math.round(purity * count))} of these ${formatCount(count)} are expected to be ${name}`;
  button.onclick = (event) => selectGroup(name, event);
  classButtons.push([name, button]);
  return button;
}

function createWarningItem([name, count]) {
  const button = createElement("button", { title: "Show these objects" }, `${name} `, createElement("small", {}, formatCount(count)));
  button.onclick = () => {
    Object.assign(view, { filter: `warnings=${name}`, groups: new Set() });
    getElement("filter").value = view.filter;
    applyViewChange();
    window.scrollTo(0, 0);
  };
  return createElement("li", {}, button, " ", FLAG_DESCRIPTIONS.get(name) ?? "");
}

function initializeClasses() {
  const counts = [[null, sum([...GROUP_SIZES.values()])], ...DATA.groups.slice(0, MAX_BUTTON_COUNT)];
  const purities = new Map(DATA.purities);
  getElement("classes").prepend(...counts.map(([name, count]) => createClassButton(name, count, purities.get(name) ?? NaN)));
  getElement("legend").prepend(...counts.map(([name, count]) => createClassButton(name, count)));
  getElement("warnings").hidden = !DATA.warnings.length;
  getElement("warnings").querySelector("ul").append(...DATA.warnings.map(createWarningItem));
}
