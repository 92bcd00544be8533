// A reviewer's decisions and corrected periods, in the browser's storage.
const STORAGE_VERSION = 1;
const DECISIONS = ["accept", "reject", "relabel"];
const storage = { isAvailable: true, unexportedMaps: new Set() };

// Storage may be forbidden or full. The review then continues in memory, and the page says so.
function accessStorage(action) {
  try {
    action(window.localStorage);
  } catch {
    storage.isAvailable = false;
  }
}

// Each id has its own key, so that two tabs never overwrite each other's work.
class StoredMap extends Map {
  constructor(kind) {
    super();
    this.prefix = `starbeat ${kind} ${STORAGE_VERSION} ${DATA.storage_key} `;
    this.load();
  }

  // The entries of objects that an update removed stay in storage, in case those objects return.
  load() {
    accessStorage((store) => {
      const ids = Object.keys(store).filter((key) => key.startsWith(this.prefix)).map((key) => key.slice(this.prefix.length));
      this.clear();
      for (const id of ids.filter(mayBeInCatalog)) this.set(id, JSON.parse(store.getItem(this.prefix + id)));
    });
  }

  // Without a value, the entry is removed.
  save(id, value) {
    if (value) this.set(id, value);
    else this.delete(id);
    storage.unexportedMaps.add(this);
    accessStorage((store) => (value ? store.setItem(this.prefix + id, JSON.stringify(value)) : store.removeItem(this.prefix + id)));
  }
}

const decisions = new StoredMap("review");
const correctedPeriods = new StoredMap("periods");
const getStorageWarning = () => (storage.isAvailable ? "" : " This browser is not keeping decisions: export them before you leave.");
