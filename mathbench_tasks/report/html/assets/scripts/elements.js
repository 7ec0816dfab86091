// Making elements. Strings always go in as text.

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

// A section that is drawn only once it is open, since long reasoning takes time to lay out.
function folded(title, draw, open) {
  const section = make("details", {}, make("summary", {}, title));
  section.open = open;
  if (open) section.append(draw());
  else section.addEventListener("toggle", () => section.append(draw()), { once: true });
  return section;
}

// One stop for the Tab key, within which the arrow keys choose.
function radio(group, checked, onChoose, attributes, ...children) {
  const input = make("input", { type: "radio", name: group, "aria-label": attributes.title });
  input.checked = checked;
  input.addEventListener("change", onChoose);
  return make("label", attributes, input, ...children);
}

const runTag = (run) => make("i", { class: "run", style: `background: ${runs[run].colour}` }, runs[run].letter);

function toneOf({ score, flags }) {
  if (score === 1) return "right";
  if (score > 0) return "partial";
  const ungraded = ["truncated", "unfinished", "unanswered", "refused", "undecided"];
  return ungraded.some((flag) => flags.includes(flag)) ? "blank" : "wrong";
}
