// The files of a drop, with each folder replaced by the files directly in it, in name order.
export async function droppedFiles(transfer) {
  // The items are readable only until the first await.
  const items = [...transfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const lists = await Promise.all(items.map(([entry, file]) => (entry?.isDirectory ? filesIn(entry) : (file ?? []))));
  return lists.flat().sort((a, b) => a.name.localeCompare(b.name));
}

async function filesIn(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length > 0; ) {
    entries.push(...batch.filter((entry) => entry.isFile && !entry.name.startsWith(".")));
  }
  return Promise.all(entries.map((entry) => new Promise((...ends) => entry.file(...ends))));
}
