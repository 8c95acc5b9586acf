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

export function fetchKept(shelf, name) {
  return transact(shelf, "readonly", (store) => store.get(name));
}

export function keptNames(shelf) {
  return transact(shelf, "readonly", (store) => store.getAllKeys());
}

export function keep(shelf, name, bytes) {
  return transact(shelf, "readwrite", (store) => (bytes ? store.put(bytes, name) : store.delete(name)));
}
