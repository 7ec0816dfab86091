// One problem, with a sample of each of two runs side by side.

const ROUTES = { symbolic: "The checker's reason", judge: "The judges' decision", person: "A person's mark" };

// Those that the filter asks about, or else the best of the better run and the worst of the other.
function tellingSamples(problem, shown, filter) {
  const change = changeOf(problem, shown);
  return shown.map((run, side) => {
    const samples = problem.runs[run] ?? [];
    const flagged = samples.findIndex((sample) => sample.flags.includes(filter));
    if (flagged >= 0) return flagged;
    const scores = samples.map((sample) => sample.score);
    const isWorse = side === 0 ? change > 0 : change < 0;
    return scores.indexOf(isWorse ? Math.min(...scores) : Math.max(...scores));
  });
}

function chosenSamples(problem, shown, address) {
  const asked = address.samples.split("-").map((number) => Number(number) - 1);
  const telling = tellingSamples(problem, shown, address.show);
  return shown.map((run, side) => (problem.runs[run]?.[asked[side]] ? asked[side] : telling[side]));
}

async function describeProblem(problem, shown, address) {
  const chosen = chosenSamples(problem, shown, address);
  const tags = Object.entries(problem.tags).map(([tag, value]) => `${tag}: ${value}`);
  const names = shown.length > 1 && { left: runs[shown[0]].name, right: runs[shown[1]].name };
  const link = addressWith({ ...choiceOf(problem), ...names, samples: chosen.map((place) => place + 1).join("-") });
  const parts = [
    make("h3", {}, problem.id, changeBadge(problem, shown)),
    make("p", { class: "quiet" }, [problem.task, ...tags].join(" · "), " · ", make("a", { href: link }, "link to this sample")),
    ...shown.map((run) => runs[run].refusals[problem.task]).filter(Boolean)
      .map((why) => make("p", { class: "caution" }, `Not comparable with the baseline: ${why}.`)),
  ];
  const open = byId(`packet-problem-${problem.place}`) !== null;
  if (open) {
    const { statement, figures, prompt, key } = await unpack(`problem-${problem.place}`);
    parts.push(
      make("div", { class: "statement" }, passage(statement, address.raw)),
      figuresOf(figures),
      prompt && folded("Prompt, with the proof to grade", () => passage(prompt, address.raw), false),
      ...describeKey(key, figures.length, address.raw));
  } else {
    parts.push(make("p", {}, "This benchmark's authors ask that its text not be reposted. --include-confidential shows it."));
  }
  const sides = shown.map(async (run, side) => {
    const head = make("h4", { title: runs[run].name }, runs.length > 1 && runTag(run), runs[run].short);
    if (!problem.runs[run]) return make("section", {}, head, make("p", { class: "quiet" }, "It has no graded sample of this problem."));
    const contents = open && await unpack(`samples-${problem.place}-${run}`);
    return make("section", { class: "side" }, head, samplePicker(problem, run, side, chosen),
      describeSample(problem.runs[run][chosen[side]], contents.samples?.[chosen[side]], address.raw),
      contents.key && [make("p", { class: "caution" }, "This run was graded against another key:"), ...describeKey(contents.key, 0, address.raw)]);
  });
  return [...parts, make("div", { class: "sides" }, await Promise.all(sides))].filter(Boolean);
}

// A statement that would push the responses off the screen gets a box, which opens at its end, where the question is.
function boxLongStatement(statement) {
  if (!statement || statement.offsetHeight < 0.45 * innerHeight) return;
  statement.classList.add("long");
  statement.before(make("p", { class: "quiet" }, "This is the end of a long statement. Scroll up within it for the start."));
  statement.scrollTop = statement.scrollHeight;
}

const fact = (name, ...values) => values[0] && make("div", {}, make("dt", {}, name), make("dd", {}, values));

function describeKey(key, earlierFigures, raw) {
  const facts = [
    fact("Gold", key.gold && passage(key.gold, raw)),
    fact("Also accepted", ...key.alternatives.map((other) => passage(other, raw))),
    fact("Unit", key.unit && passage(key.unit, raw)),
    fact("Tolerance", key.tolerance && String(key.tolerance)),
    fact("Points", key.points && String(key.points)),
  ].filter(Boolean);
  const solution = () => make("div", {}, passage(key.solution, raw), figuresOf(key.figures, earlierFigures + 1));
  return [
    facts.length > 0 && make("dl", {}, facts),
    key.scheme && folded("Marking scheme", () => passage(key.scheme, raw), false),
    key.solution && folded("Reference solution", solution, false),
  ];
}

function samplePicker(problem, run, side, chosen) {
  const buttons = problem.runs[run].map((sample, number) => {
    const samples = chosen.with(side, number).map((place) => place + 1).join("-");
    const choose = async () => {
      await go({ ...choiceOf(problem), samples }, { replace: true });
      document.querySelector(`input[name=side-${side}]:checked`)?.focus({ preventScroll: true });
    };
    const title = `Sample ${number + 1}: ${sample.verdict}${sample.answer && `, ${sample.answer}`}`;
    return radio(`side-${side}`, number === chosen[side], choose, { class: toneOf(sample), title }, String(number + 1));
  });
  return buttons.length > 1 && make("div", { class: "picker", role: "radiogroup", "aria-label": "Sample" }, buttons);
}

function describeSample(entry, sample, raw) {
  const notable = entry.flags.filter((flag) => flag !== "wrong" && flag !== entry.verdict);
  const badges = make("p", { class: "badges" },
    make("span", { class: `badge verdict ${toneOf(entry)}` }, entry.verdict),
    notable.map((flag) => make("span", { class: "badge blank" }, FILTERS[flag].toLowerCase())),
    sample?.tokens && make("small", {}, `${count(sample.tokens)} tokens`));
  if (!sample) return [badges];
  const facts = [
    fact("Answer", sample.extracted && passage(sample.extracted, raw)),
    fact("Before the mark", sample.overruled !== null && `${Math.round(100 * sample.overruled)}%`),
    fact(ROUTES[sample.route] ?? "Reason", sample.reason),
  ].filter(Boolean);
  return [badges, facts.length > 0 && make("dl", {}, facts), ...sample.votes.map((vote) => describeVote(vote, raw)), ...describeReply(sample, raw)];
}

function describeVote({ judge, verdict, value, reply }, raw) {
  const tone = value === null ? "blank" : toneOf({ score: value, flags: [] });
  const words = reply ?? { raw: "The judge's reply is empty, or in a run folder that is not here." };
  return folded([`Judge ${judge}`, make("span", { class: `badge ${tone}` }, verdict)], () => passage(words, raw), false);
}

function describeReply({ gone, reasoning, final, around }, raw) {
  if (gone) return [make("p", { class: "quiet" }, "This response is no longer in the run folder.")];
  const whole = [around[0], reasoning?.raw, around[1], final?.raw, around[2]].join("");
  if (raw) return [folded("Raw response", () => passage({ raw: whole }, true), true)];
  return [
    reasoning && folded("Reasoning", () => passage(reasoning), !final && reasoning.raw.length < 20000),
    final && folded("Response", () => passage(final), true),
  ];
}
