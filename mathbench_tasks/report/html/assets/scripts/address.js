// What the browser shows lives in the URL's fragment, so that links, reloading and Back all work.

const FIELDS = ["task", "left", "right", "show", "search", "in", "problem", "samples", "raw"];

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(FIELDS.map((field) => [field, given.get(field) ?? ""]));
}

const addressIsSet = () => location.hash.includes("=");

function addressWith(changes) {
  const fields = Object.entries({ ...readAddress(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

// Typing and stepping with the arrow keys replace the last entry of the history, so that Back skips them.
function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressWith(changes));
  return draw();
}

// The places of the runs that stand side by side: by default the baseline and the last other run.
function shownRuns(address) {
  const named = (name) => runs.findIndex((run) => run.name === name);
  const left = named(address.left) >= 0 ? named(address.left) : runs.findIndex((run) => run.baseline);
  const right = named(address.right) >= 0 ? named(address.right) : runs.findLastIndex((_, place) => place !== left);
  return right < 0 ? [left] : [left, right];
}
