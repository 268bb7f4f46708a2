// The Ask view: a conversation, which begins with the question in the URL.
// Its turns are kept in the history entry, so that Back and a reload show them without asking again.

import { follow, get } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { link, wallClock } from "../shared/format.js";
import { scopeFields, scopeOf, submitTo } from "../shared/scope.js";
import { button, empty, failure, heading, linkButton, queryInput, select, textInput } from "../shared/widgets.js";
import { drawAnswer, modelsLink, progressCard } from "./answer.js";

const STRATEGIES = [
  ["", "Best for the models"],
  ["agent", "Agent"],
  ["mrvideo", "MR. Video"],
  ["hicrew", "HiCrew"],
  ["uniform", "Even frames"],
];

// The same question again stays in its history entry, and must not get the answer that is kept there.
let wasSubmitted = false;

export function askView({ query, signal }) {
  if (wasSubmitted) history.replaceState(null, "");
  wasSubmitted = false;
  const question = query.get("q");
  const lines = (query.get("options") ?? "").split("\n");
  const options = lines.map((line) => line.trim()).filter(Boolean);
  const optionsBox = h("textarea", { name: "options", rows: 4, placeholder: "One option on each line", "aria-label": "Options" });
  const onsubmit = (event) => {
    wasSubmitted = true;
    submitTo("ask")(event);
  };
  const form = h(
    "form.card.query",
    { onsubmit },
    h(".row", queryInput("Question", question, "What happens after…?", { required: true }), h("button.primary", "Ask")),
    h(".row.wrap", scopeFields(query, signal), select({ name: "strategy", "aria-label": "Strategy" }, STRATEGIES, query.get("strategy"))),
    h("details", { open: options.length > 0 }, h("summary", "Multiple choice"), fill(optionsBox, options.join("\n"))),
  );
  const advice = "The answer comes with the moments that it rests on. On a live stream, try “What is happening now?”";
  if (!question) return [heading("Ask"), form, empty("ask", "Ask about the footage", advice)];
  const first = { question, options, strategy: query.get("strategy") ?? "auto", ...scopeOf(query) };
  const afresh = link("ask", Object.fromEntries(["stream", "from", "until", "strategy"].map((name) => [name, query.getAll(name)])));
  return [heading("Ask"), form, conversation(first, afresh, signal)];
}

function conversation(first, afresh, signal) {
  const [address, turns] = [location.hash, [...(history.state?.turns ?? [])]];
  const [shown, pending] = [h(".stack", turns.map(drawTurn)), h(".stack")];
  const words = textInput("follow-up", { class: "big", required: true, placeholder: "Ask a follow-up", "aria-label": "Follow-up" });
  const send = h("button.primary", "Follow up");
  const onsubmit = (event) => {
    event.preventDefault();
    // The service gives a follow-up the streams and times of the answer that it follows.
    ask({ question: words.value, after: turns.at(-1).answer.id, strategy: first.strategy });
  };
  const box = h("form.card.query.follow-up", { onsubmit }, h(".row.wrap", words, send, linkButton(afresh, "New conversation")));
  const setBusy = (isBusy) => {
    words.readOnly = send.disabled = isBusy;
    box.hidden = !turns.at(-1)?.answer.id;
  };

  async function ask(request) {
    const cancel = new AbortController();
    const progress = progressCard(() => cancel.abort());
    const again = () => ask(request);
    setBusy(true);
    fill(pending, progress);
    if (turns.length) box.scrollIntoView({ block: "nearest" });
    try {
      const answer = await follow("v1/ask/events", request, AbortSignal.any([signal, cancel.signal]), progress.show);
      const retry = answer.why_not === "needs_able_model" && { request, models: await chatModels(signal) };
      turns.push({ question: request.question, at: Date.now(), answer, retry });
      fill(pending);
      shown.append(drawTurn(turns.at(-1)));
      words.value = "";
      // A followed link changes the entry just before this view closes. Do not write to that one.
      if (location.hash === address) history.replaceState({ turns }, "");
      showLatest();
    } catch (error) {
      if (cancel.signal.aborted) fill(pending, h(".notice", h("span", "The question was cancelled."), button("Ask again", again)));
      else fill(pending, failure(error, again, isAboutModel(error) && linkButton(modelsLink(), "Check the models")));
    }
    setBusy(false);
  }

  /** Asks again a question that the models could not answer, if they have changed since. */
  async function askNewModels({ request, models }) {
    setBusy(true);
    const isSame = models === (await chatModels(signal));
    setBusy(false);
    if (isSame) return;
    turns.pop();
    shown.lastChild.remove();
    await ask(request);
  }

  const showLatest = () => turns.length > 1 && requestAnimationFrame(() => shown.lastChild.scrollIntoView());
  setBusy(false);
  if (turns.length) showLatest();
  else ask(first);
  if (turns.at(-1)?.retry) askNewModels(turns.at(-1).retry).catch((error) => signal.aborted || fill(pending, failure(error)));
  return [shown, pending, box];
}

async function chatModels(signal) {
  const { chat } = await get("v1/models", {}, signal);
  return JSON.stringify(chat.map(({ model, url, ability }) => [model, url, ability]));
}

const isAboutModel = ({ kind, message }) => kind === "BadReply" || /endpoint|\bmodel\b/.test(message);

function drawTurn({ question, at, answer }) {
  const asked = h(".row.apart.wrap", h("h2", question), h("span.muted", `Answered ${wallClock(at)}`));
  return h("article.stack.turn", asked, drawAnswer(answer));
}
