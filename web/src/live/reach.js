// A browser tells a page nothing about why a websocket failed. A plain request tells more, though its answer is hidden.
export async function reach(origin) {
  try {
    await fetch(`${origin}/icon.svg`, { mode: "no-cors", cache: "no-store" });
    return "answers";
  } catch {
    // Browsers know the permission by one of these names, or not at all.
    const asked = ["loopback-network", "local-network-access"].map(async (name) => navigator.permissions.query({ name }));
    const permission = (await Promise.allSettled(asked)).find((it) => it.value)?.value;
    return permission?.state === "denied" ? "denied" : "silent";
  }
}
