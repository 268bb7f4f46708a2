// Draws one question's progress, and its answer with the evidence.

import { momentCard } from "../player/moments.js";
import { coverageSummary } from "../shared/coverage.js";
import { h } from "../shared/dom.js";
import { counted, link, span } from "../shared/format.js";
import { button, withCode } from "../shared/widgets.js";

// By a step's name, or else by its first part.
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
  "follow-up": "Reading the conversation",
  "agent.turn": "Thinking",
  "agent.search": "Searching",
  "agent.outline": "Reading the outline",
  "agent.transcript": "Reading the transcript",
  "agent.skim": "Skimming the footage",
  "agent.look": "Looking closely",
  "agent.people": "Looking up people",
  "agent.count": "Counting",
};
const THINKING = DOING["agent.turn"];
const MOST_EARLIER_STEPS = 8;

/** Makes a card whose `show` takes each progress event. It lists the steps before the present one. */
export function progressCard(onCancel) {
  const [doing, earlier, bar, steps] = [
    h("span", "Searching"),
    h("p.muted", { hidden: true }),
    h("progress", { "aria-label": "Progress" }),
    [],
  ];
  const card = h(
    ".card.pad.stack",
    { role: "status" },
    h(".row.apart", h(".row", h(".spinner"), doing), button("Cancel", onCancel)),
    bar,
    earlier,
  );
  card.show = ({ step, done, total }) => {
    const words = DOING[step] ?? DOING[step.split(".")[0]] ?? "Working";
    // The agent does not know how many turns it will take.
    const isCounted = total > 1 && words !== THINKING;
    doing.textContent = isCounted ? `${words}: ${done} of ${total}` : words;
    if (isCounted) bar.value = done / total;
    else bar.removeAttribute("value");
    if (steps.at(-1) !== words) steps.push(words);
    const before = steps.slice(0, -1).filter((each) => each !== THINKING);
    earlier.textContent = `So far: ${before.slice(-MOST_EARLIER_STEPS).join(", ").toLowerCase()}.`;
    earlier.hidden = !before.length;
  };
  return card;
}

export function drawAnswer({ answer, choice, answered, sure, confidence, evidence, limited, why_not, coverage, trace, usage }) {
  const failed = trace.filter((step) => step.failed);
  const title = answered ? "Evidence" : why_not === "needs_able_model" ? "The likeliest moments" : "What the footage says";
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
      why_not === "needs_able_model" && h("p", h("a", { href: modelsLink() }, "Set up a model that can answer this")),
      limited && h("p.muted", "A limit on cost left some footage out."),
      failed.length > 0 &&
        h("p.remark", `${counted(failed.length, "step")} failed, so something may be missed: `, withCode(failed[0].detail)),
    ),
    evidence.length > 0 && [h("h3", title), h("ul.grid", evidence.map(evidenceCard))],
    coverageSummary(coverage),
    h(
      "details",
      h("summary", `How it was answered${usage.calls + usage.cached ? `: ${spent(usage)}` : ""}`),
      h("ol.card.trace", trace.map(traceLine)),
    ),
  ];
}

/** Links to the Models view, which then offers the way back to the question in the URL. */
export const modelsLink = () => link("models", { ask: location.hash.slice(location.hash.indexOf("?") + 1) });

function spent({ calls, frames, input_tokens, output_tokens, calls_without_tokens: uncounted, cached }) {
  const tokens = input_tokens + output_tokens;
  const parts = [
    counted(calls, "call"),
    counted(frames, "frame"),
    (tokens || !uncounted) && counted(tokens, "token"),
    uncounted && `no token count for ${counted(uncounted, "call")}`,
    `${cached} from the cache`,
  ];
  return parts.filter(Boolean).join(", ");
}

function evidenceCard(item) {
  const words = item.quote ?? item.note;
  const where = h("span.row.apart", h("span.name", item.stream), h("span.muted.mono", span(item.start, item.end)));
  const speaker = item.speaker && h("b.name", item.speaker);
  return momentCard(item, words, where, speaker, h(item.quote ? "span.words.quote" : "span.words", words));
}

function traceLine({ step, failed, substituted, detail }) {
  const badges = [failed && h("span.badge.failed", "failed"), substituted && h("span.badge", "substituted")];
  return h("li", h("code", step), h("span", badges, " ", detail));
}
