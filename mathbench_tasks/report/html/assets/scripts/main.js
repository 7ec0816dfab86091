// Drawing what the address says, and turning what the reader does into addresses.

let drawings = 0;

async function draw() {
  const [address, drawing, detail] = [readAddress(), ++drawings, byId("detail")];
  const shown = shownRuns(address);
  byId("task").value = address.task;
  byId("raw").checked = Boolean(address.raw);
  if (byId("search").value !== address.search) byId("search").value = address.search;
  if (runs.length > 1) [byId("left").selectedIndex, byId("right").selectedIndex] = shown;
  drawList(address, shown);

  const isAsked = (problem) => problem.id === address.problem && (!address.in || problem.task === address.in);
  const problem = address.problem ? listed.problems.find(isAsked) ?? problems.find(isAsked) : listed.problems[0];
  markCurrent(problem);
  detail.setAttribute("aria-busy", "true");
  const parts = problem ? await describeProblem(problem, shown, address) : [make("p", { class: "quiet" }, "No problem matches.")];
  if (drawing !== drawings) return; // another was chosen while this one was being unpacked
  const top = detail.dataset.problem === String(problem?.place) ? detail.scrollTop : 0;
  detail.replaceChildren(...parts);
  boxLongStatement(detail.querySelector(".statement"));
  Object.assign(detail, { scrollTop: top }).dataset.problem = problem?.place;
  detail.setAttribute("aria-busy", "false");
}

function listen() {
  const anew = { in: "", problem: "", samples: "" };
  byId("task").addEventListener("change", ({ target }) => go({ task: target.value, ...anew }));
  for (const side of ["left", "right"]) {
    byId(side)?.addEventListener("change", ({ target }) => go({ [side]: runs[target.selectedIndex].name, samples: "" }));
  }
  byId("search").addEventListener("input", ({ target }) => {
    go({ search: target.value, ...anew }, { replace: Boolean(readAddress().search) });
  });
  byId("raw").addEventListener("change", ({ target }) => go({ raw: target.checked ? "1" : "" }));
  byId("list").addEventListener("keydown", stepThroughList);
  byId("list").addEventListener("scroll", extendListNearItsEnd);
  addEventListener("hashchange", draw);
  document.addEventListener("click", followLink);
}

// A link to a section must not replace the address, which holds the filters.
function followLink(event) {
  const link = event.target.closest("a:not(.row)");
  if (!link) return;
  const section = byId(link.hash.slice(1));
  if (section) event.preventDefault();
  (section ?? byId("problems")).scrollIntoView();
  if (section?.id === "problems") byId("list").querySelector("[tabindex='0']")?.focus({ preventScroll: true });
}

async function start() {
  if (byId("shortened")) byId("problems").firstElementChild.after(byId("shortened"));
  await loadIndex();
  buildFilters();
  listen();
  if (addressIsSet()) byId("problems").scrollIntoView();
  await draw();
  if (readAddress().problem && byId("detail").offsetLeft === byId("list").offsetLeft) byId("detail").scrollIntoView();
}

if (byId("problems")) start();
