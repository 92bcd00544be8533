// Exporting and importing a review as CSV files.
// When the table is a selection, ids outside it are imported only if this fraction of them pass the Bloom filter.
const MIN_MATCHING_FRACTION = 0.95;

// An apostrophe keeps a spreadsheet from running a cell such as =1+1 as a formula.
function formatCsvCell(text) {
  const guarded = /^\s*[=+\-@]/.test(text) && !/^-\d+(\.\d+)?$/.test(text) ? `'${text}` : text;
  return `"${guarded.replaceAll('"', '""')}"`;
}

function downloadCsv(fileName, header, map, formatCells) {
  const entries = [...map].sort(([a], [b]) => collator.compare(a, b));
  const lines = entries.map(([id, value]) => [formatCsvCell(id), ...formatCells(value)].join(","));
  const file = new Blob([[header, ...lines, ""].join("\n")], { type: "text/csv" });
  createElement("a", { href: URL.createObjectURL(file), download: fileName }).click();
  storage.unexportedMaps.delete(map);
}

function parseCsv(text) {
  const lines = [[]];
  for (const [, quoted, plain, separator] of `${text.trim()}\n`.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n)/gy)) {
    lines.at(-1).push((quoted?.replaceAll('""', '"') ?? plain).replace(/^'(?=\s*[=+\-@])/, ""));
    if (separator !== ",") lines.push([]);
  }
  const [header, ...records] = lines.slice(0, -1);
  return records.map((cells) => Object.fromEntries(header.map((name, index) => [name, cells[index]])));
}

// Returns the changes in an exported file, as [map, id, value].
function parseChanges(text) {
  return parseCsv(text).flatMap(({ id, label = "", decision, period }) => {
    if (id && DECISIONS.includes(decision)) return [[decisions, id, { label, decision }]];
    return id && period > 0 && Number.isFinite(Number(period)) ? [[correctedPeriods, id, Number(period)]] : [];
  });
}

function selectCatalogChanges(changes) {
  const outsideTable = changes.filter(([, id]) => !ROW_BY_ID.has(id));
  const isSameSurvey = outsideTable.filter(([, id]) => mayBeInCatalog(id)).length >= MIN_MATCHING_FRACTION * outsideTable.length;
  return changes.filter(([, id]) => (isSameSurvey ? mayBeInCatalog(id) : ROW_BY_ID.has(id)));
}

// Existing entries are not replaced, so that an old file cannot overwrite newer work.
async function importFiles({ target }) {
  const changesByFile = (await Promise.all([...target.files].map((file) => file.text()))).map(parseChanges);
  const allChanges = changesByFile.flat(), matching = changesByFile.flatMap(selectCatalogChanges);
  const newChanges = matching.filter(([map, id]) => !map.has(id)), matchingSet = new Set(matching);
  const foreign = allChanges.filter((change) => !matchingSet.has(change));
  target.value = "";
  if (newChanges.length) applyChanges(newChanges, { isImport: true });
  const parts = [
    newChanges.length ? `Imported ${formatCount(newChanges.length)}` : "Nothing imported",
    !allChanges.length && "choose a labels.csv or periods.csv that a report exported",
    foreign.length && `left out ${formatQuantity(foreign.length, "id")} not in this catalogue, such as “${foreign[0][1]}”`,
    matching.length > newChanges.length && `kept ${formatCount(matching.length - newChanges.length)} already reviewed here`,
  ];
  renderReviewSummary(`${parts.filter(Boolean).join("; ")}. `);
  renderRows();
}

function initializeExchange() {
  getElement("export").onclick = () =>
    downloadCsv("labels.csv", "id,label,decision", decisions, ({ label, decision }) => [formatCsvCell(label), decision]);
  getElement("export-periods").onclick = () => downloadCsv("periods.csv", "id,period", correctedPeriods, (period) => [period]);
  getElement("import").onclick = () => getElement("import-files").click();
  getElement("import-files").onchange = importFiles;
  getElement("undo-import").onclick = undoLastStep;
}
