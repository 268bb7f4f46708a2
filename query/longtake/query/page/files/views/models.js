// The Models view: shows the model for each role, and tests or removes an endpoint.

import { get, post, session, streamPath } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { counted, link, sentence, streamLink } from "../shared/format.js";
import { button, dialog, failure, heading, linkButton, load } from "../shared/widgets.js";
import { changeModel, endpointDialog, ROLES, testEndpoint } from "./set-model.js";

const ORIGINS = { argument: "an argument", variable: "a variable", file: "the settings file", saved: "set here", default: "the default" };
const ABILITIES = { full: "able", small: "small" };
const OWNER_ONLY = "Only the library's owner can set a model. Sign in with the link that longtake serve printed.";
const KEPT =
  "They keep those captions, and stay searchable. Nothing is captioned again unless you ask for it here, or add its source again.";

export function modelsView({ query, signal }) {
  const body = h(".stack");
  const draw = (inUse) => {
    const changed = (latest) => fill(body, draw(latest));
    const isSettable = inUse.chat.some((chat) => !chat.locked);
    return [
      session.role !== "owner" && isSettable && h("p.notice", OWNER_ONLY),
      h(
        ".chat-models",
        inUse.chat.map((chat) => chatCard(chat, inUse, signal, changed)),
      ),
      inUse.other_captions_total > 0 && otherCaptions(inUse, (name) => changed(withoutStream(inUse, name))),
      h("section.stack", { "aria-label": "Local models" }, h("h2", "On this machine"), h("ul.card.rows", inUse.local.map(localRow))),
    ];
  };
  load(body, "Loading the models", signal, async () => draw(await get("v1/models", {}, signal)));
  // The Ask view passes its own query, so that its question can be asked of the new model.
  const asked = new URLSearchParams(query.get("ask") ?? "");
  const back =
    asked.get("q") && h(".notice", h("span", `Your question: ${asked.get("q")}`), linkButton(`${link("ask")}?${asked}`, "Ask it again"));
  return [heading("Models"), back, body];
}

function chatCard(chat, inUse, signal, changed) {
  const { title, purpose } = ROLES[chat.role];
  const [badge, facts, trouble, results] = [h("span"), h("dl.facts"), h("div"), h("div")];
  const show = (latest) => {
    const same = latest.chat.find(({ role }) => role === chat.role);
    const look = same.problem ? ".failed" : same.ability === "full" ? ".done" : "";
    fill(badge, h(`span.badge${look}`, same.problem ? "not answering" : ABILITIES[same.ability]));
    fill(facts, factsOf(same, latest));
    trouble.hidden = !same.problem || same.shared;
    fill(trouble, !trouble.hidden && failure({ message: `It is saved, but does not answer: ${same.problem}` }));
  };
  show(inUse);
  const test = async () => {
    await testEndpoint(results, { role: chat.role }, signal);
    show(await get("v1/models", {}, signal));
  };
  const canSet = session.role === "owner" && !chat.locked;
  const isOwn = chat.url && !chat.shared;
  const needsOne = canSet && chat.role === "vision" && !chat.url;
  const remove = () => {
    const fallback = chat.role === "vision" ? "the local model, and existing captions stay" : "the vision model";
    const consequence = h("p", `Its address and key are deleted. longtake goes back to ${fallback}.`);
    dialog(`Stop using ${chat.model}?`, consequence, "Remove", () => changeModel("DELETE", chat.role).then(changed), { look: ".danger" });
  };
  return h(
    "section.card.pad.stack",
    { "aria-label": title },
    h("div", h(".row.apart", h("h2", title), badge), h("p.muted", purpose)),
    facts,
    trouble,
    chat.locked && h("p.muted", chat.overridden && "The endpoint that was set here is not used. ", sentence(chat.locked)),
    h(
      ".row.wrap",
      canSet && button(isOwn ? "Change" : "Set an endpoint", () => endpointDialog(chat, inUse, changed), needsOne ? ".primary" : ""),
      session.canEdit && isOwn && button("Test", test),
      canSet && isOwn && button("Remove", remove),
    ),
    results,
  );
}

function factsOf(chat, { estimate }) {
  const extras = [chat.has_key && "a key", ...chat.headers, ...chat.extra_fields].filter(Boolean);
  const facts = {
    Model: h("b", chat.model),
    Where: chat.url ?? "On this machine",
    From: sentence(chat.shared ? "the vision model's setting" : ORIGINS[chat.origin]),
    "Sent with": extras.join(", "),
    Limits: chat.url && (chat.limits.length ? sentence(chat.limits.join(", ")) : "None is known yet."),
    Cost: chat.role === "vision" && estimate?.summary,
  };
  return Object.entries(facts).map(([name, value]) => value && [h("dt", name), h("dd", value)]);
}

// The service lists a stream until its new plan is stored, so the list is not fetched again.
const withoutStream = (inUse, name) => ({
  ...inUse,
  other_captions: inUse.other_captions.filter((other) => other !== name),
  other_captions_total: inUse.other_captions_total - 1,
});

function otherCaptions({ other_captions: names, other_captions_total: total, chat: [vision], estimate }, changed) {
  const again = (name) => {
    const consequence = h("p", `All of ${name} is captioned again by ${vision.model}. ${estimate?.summary ?? ""}`);
    dialog(`Caption ${name} again?`, consequence, "Caption it", () => post(`${streamPath(name)}/retry`).then(() => changed(name)));
  };
  const row = (name) =>
    h("li.row.apart", h("a.name", { href: streamLink(name) }, name), session.canEdit && button("Caption again", () => again(name)));
  return h(
    "section.stack",
    { "aria-label": "Earlier captions" },
    h("div", h("h2", `Captioned by another model or version: ${counted(total, "stream")}`), h("p.muted", KEPT)),
    h("ul.card.rows", names.map(row), total > names.length && h("li.muted", `and ${total - names.length} more`)),
  );
}

const localRow = ({ role, model, setting, origin }) =>
  h("li.local", h("span.muted", role), h("span", model), h("span.muted", setting && [h("code", setting), `: ${ORIGINS[origin]}`]));
