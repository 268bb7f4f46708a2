// The Ask view: a question, its progress, and its answer with the evidence.

import { momentCard } from "../player/moments.js";
import { follow } from "../shared/api.js";
import { coverageSummary } from "../shared/coverage.js";
import { fill, h } from "../shared/dom.js";
import { counted, link, span } from "../shared/format.js";
import { scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import { button, empty, failure, go, heading, queryInput, select } from "../shared/widgets.js";

const STRATEGIES = [
  ["", "Best for the models"],
  ["mrvideo", "MR. Video"],
  ["hicrew", "HiCrew"],
  ["uniform", "Even frames"],
];
const DOING = {
  plan: "Planning",
  intention: "Reading the scenes",
  tree: "Choosing scenes",
  captions: "Describing frames",
  inspect: "Looking at frames",
  uniform: "Looking at frames",
  agent: "Weighing the evidence",
  why: "Looking for the cause",
  answer: "Working out the answer",
};

export function askView({ query, signal }) {
  const question = query.get("q");
  const lines = (query.get("options") ?? "").split("\n");
  const options = lines.map((line) => line.trim()).filter(Boolean);
  const optionsBox = h("textarea", { name: "options", rows: 4, placeholder: "One option on each line", "aria-label": "Options" });
  const form = h(
    "form.card.query",
    { onsubmit: submitTo("ask") },
    h(".row", queryInput("Question", question, "What happens after…?", { required: true }), h("button.primary", "Ask")),
    h(".row.wrap", scopeFields(query, signal), select({ name: "strategy", "aria-label": "Strategy" }, STRATEGIES, query.get("strategy"))),
    h("details", { open: options.length > 0 }, h("summary", "Multiple choice"), fill(optionsBox, options.join("\n"))),
  );
  const advice = "The answer comes with the moments that it rests on. On a live stream, try “What is happening now?”";
  const result = h(".stack", empty("ask", "Ask about the footage", advice));
  if (question) run(result, { question, options, strategy: query.get("strategy") ?? "auto", ...scopeOf(query) }, signal);
  return [heading("Ask"), form, result];
}

async function run(place, request, signal) {
  const [cancel, doing, bar] = [new AbortController(), h("span", "Searching"), h("progress", { "aria-label": "Progress" })];
  const again = () => go(location.hash);
  const cancelButton = button("Cancel", () => cancel.abort());
  fill(place, h(".card.pad.stack", { role: "status" }, h(".row.apart", h(".row", h(".spinner"), doing), cancelButton), bar));
  const onProgress = ({ step, done, total }) => {
    doing.textContent = `${DOING[step.split(".")[0]] ?? step}: ${done} of ${total}`;
    bar.value = done / total;
  };
  try {
    fill(place, answered(await follow("v1/ask/events", request, AbortSignal.any([signal, cancel.signal]), onProgress)));
  } catch (error) {
    if (cancel.signal.aborted) fill(place, h(".notice", h("span", "The question was cancelled."), button("Ask again", again)));
    else fill(place, failure(error, again));
  }
}

function answered({ answer, choice, answered, sure, confidence, evidence, limited, why_not, coverage, trace, usage }) {
  const tokens = usage.input_tokens + usage.output_tokens;
  const cost = [counted(usage.calls, "call"), counted(usage.frames, "frame"), counted(tokens, "token"), `${usage.cached} from the cache`];
  const chance = confidence !== null && ` Confidence ${Math.round(100 * confidence)}%.`;
  return [
    h(
      `section.card.answer${answered ? (sure ? "" : ".guess") : ".unanswered"}`,
      { "aria-label": "Answer", role: "status" },
      h("p.verdict", answered && choice && h("span.letter", choice), answer),
      answered &&
        h(
          "p.muted",
          sure ? h("span.badge.done", "sure") : h("span.badge.waiting", "a guess"),
          chance,
          !sure && " Check it against the footage.",
        ),
      !answered && choice && h("p.muted", `The likeliest option is ${choice}.`),
      why_not === "needs_able_model" && h("p", h("a", { href: link("models") }, "Set up a model that can answer this")),
      limited && h("p.muted", "A limit on cost left some footage out."),
    ),
    evidence.length > 0 && [h("h2", answered ? "Evidence" : "The likeliest moments"), h("ul.grid", evidence.map(evidenceCard))],
    coverageSummary(coverage),
    h(
      "details",
      h("summary", `How it was answered${usage.calls + usage.cached ? `: ${cost.join(", ")}` : ""}`),
      h("ol.card.trace", trace.map(traceLine)),
    ),
  ];
}

function evidenceCard(item) {
  const words = item.quote ?? item.note;
  const where = h("span.row.apart", h("span.name", item.stream), h("span.muted.mono", span(item.start, item.end)));
  return momentCard(item, words, where, h(item.quote ? "span.words.quote" : "span.words", words));
}

function traceLine({ step, failed, substituted, detail }) {
  const badges = [failed && h("span.badge.failed", "failed"), substituted && h("span.badge", "substituted")];
  return h("li", h("code", step), h("span", badges, " ", detail));
}
