// What the page keeps over a reload: bytes by name, on the shelves below.
const VERSION = 1;
const SHELVES = ["models", "results"];

function opened() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("tlpha", VERSION);
    request.onupgradeneeded = () => SHELVES.forEach((shelf) => request.result.createObjectStore(shelf));
    request.onsuccess = () => resolve(request.result);
    request.onerror = () =>
      reject(request.error.name === "VersionError" ? new Error("a newer tlpha wrote it") : request.error);
  });
}

let database;

async function transact(shelf, mode, act) {
  const transaction = (await (database ??= opened())).transaction(shelf, mode);
  const request = act(transaction.objectStore(shelf));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

// A record is { stamp, bytes }, and each real change gives it a new stamp. These are the stamps that this tab began from.
const stamps = new Map();

export async function fetchKept(shelf, name) {
  const record = await transact(shelf, "readonly", (store) => store.get(name));
  if (!stamps.has(`${shelf}/${name}`)) stamps.set(`${shelf}/${name}`, record?.stamp);
  return record?.bytes;
}

export function keptNames(shelf) {
  return transact(shelf, "readonly", (store) => store.getAllKeys());
}

export function keep(shelf, name, bytes, refresh) {
  if (!refresh) stamps.set(`${shelf}/${name}`, Math.random());
  const stamp = stamps.get(`${shelf}/${name}`);
  return transact(shelf, "readwrite", (store) => {
    const found = store.get(name);
    found.onsuccess = () => {
      if (!bytes) store.delete(name);
      else if (!refresh || (found.result && found.result.stamp === stamp)) store.put({ stamp, bytes }, name);
    };
    return found;
  });
}
