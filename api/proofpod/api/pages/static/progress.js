// Adds an open order's new events to its page, and loads the page again when the order's state changes.
const list = document.querySelector("[data-progress]");
const PAUSE_MS = 1500;

function show({ at, message }) {
  const row = document.createElement("li");
  row.appendChild(document.createElement("time")).textContent = at;
  row.appendChild(document.createElement("span")).textContent = message;
  list.append(row);
}

async function poll() {
  try {
    const response = await fetch(list.dataset.progress, { redirect: "manual" });
    if (response.type === "opaqueredirect") return location.reload(); // signed out
    const { state, events } = await response.json();
    if (response.ok && state !== list.dataset.state) return location.reload();
    events.slice(list.children.length).forEach(show);
    setTimeout(poll, PAUSE_MS);
  } catch {
    setTimeout(poll, 4 * PAUSE_MS); // the service is busy or restarting
  }
}

// A review takes hours, and a reload would wipe what the reviewer is typing.
if (list.dataset.state !== "in_review") poll();
