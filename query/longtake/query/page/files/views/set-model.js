// The dialog that sets an endpoint, and the test of one.

import { post, request, withQuery } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { counted, sentence } from "../shared/format.js";
import { button, confirmed, dialog, field, load, select, textInput, withCode } from "../shared/widgets.js";

export const ROLES = {
  vision: {
    title: "Vision model",
    purpose: "Writes the captions, and looks at frames for questions and watches.",
    sent: "Frames and words from your footage are sent to this address.",
    captions:
      "It captions new footage. Finished streams keep their captions, and you are asked before an unfinished one is captioned again.",
  },
  language: {
    title: "Language model",
    purpose: "Reasons about questions, and writes summaries.",
    sent: "Captions and words from your footage are sent to this address, but no frames.",
    captions: "No caption changes.",
  },
};
const ABILITIES = [
  ["full", "Able"],
  ["small", "Small: no JSON"],
];

/** Runs a test, and draws its results in `place`. */
export const testEndpoint = (place, wanted, signal) =>
  load(place, "Testing it with a few calls. A model that has to load may take minutes.", signal, async () => {
    const { checks } = await post("v1/models/test", wanted, signal);
    const failed = checks.filter(({ ok }) => !ok).map(({ name }) => name);
    const verdict = failed.length
      ? h("p.notice.bad", { role: "alert" }, `To fix: ${failed.join(", ")}.`)
      : h("p.notice", { role: "status" }, "It works.");
    return [verdict, h("ul.rows.checks", { "aria-label": "Test results" }, checks.map(checkRow))];
  });

const checkRow = ({ name, ok, detail }) =>
  h("li", h(`span.badge.${ok ? "done" : "failed"}`, ok ? "ok" : "fix"), h("div", h("b", name), h("p", withCode(detail))));

/** Sets or removes a role's endpoint, asking first if that would replace captions. Returns the models in use. */
export async function changeModel(method, role, body) {
  const send = async (recaption) => (await request(method, withQuery(`v1/models/${role}`, { recaption }), { body })).json();
  try {
    return await send(false);
  } catch (error) {
    if (error.kind !== "NeedsConfirmation") throw error;
    const question = error.message.replace(/ Confirm that .*/, "");
    if (await confirmed("Caption unfinished streams again?", question, "Caption them again")) return send(true);
    throw new Error("nothing was changed; wait until those streams are done, or set only the language model");
  }
}

export function endpointDialog(chat, { servers }, changed) {
  const { title, sent, captions } = ROLES[chat.role];
  const [offered, results] = [h("datalist", { id: "offered" }), h("div")];
  const listing = h("small.muted", { role: "status" });
  const url = textInput("url", { type: "url", required: true, value: chat.url ?? servers[0].url, oninput: moved });
  const key = textInput("key", { type: "password", autocomplete: "new-password" });
  const model = textInput("model", { required: true, list: "offered", value: chat.url && chat.model });
  const ability = select({ name: "ability" }, ABILITIES, chat.url ? chat.ability : "full");
  const choose = () => {
    [url.value, model.value] = [server.value, ""];
    moved();
  };
  const server = select({ name: "server", onchange: choose }, [...servers.map((each) => [each.url, each.name]), ["", "Another"]]);
  let atAddress = new AbortController();

  // A key belongs to the address that it was typed for, and so do a test's results and a list of models.
  function moved() {
    const address = url.value.trim().replace(/\/+$/, "");
    const preset = servers.find((each) => each.url === address);
    atAddress.abort();
    atAddress = new AbortController();
    for (const place of [offered, results, listing]) fill(place);
    server.value = preset?.url ?? "";
    key.value = "";
    key.placeholder = chat.has_key && address === chat.url ? "Kept as it is" : preset?.hosted ? "Your API key" : "None";
  }

  const address = () => ({ url: url.value, key: key.value || null });
  const endpoint = () => ({ ...address(), model: model.value, ability: ability.value });

  async function list() {
    if (!url.reportValidity()) return;
    const { signal } = atAddress;
    try {
      const { models } = await post(`v1/models/${chat.role}/offered`, address(), signal);
      offered.replaceChildren(...models.map((value) => h("option", { value })));
      if (models.length === 1) model.value = models[0];
      fill(
        listing,
        models.length ? `It offers ${counted(models.length, "model")}. Choose one in the field.` : "It gives no list. Type the name.",
      );
      model.focus();
    } catch (error) {
      if (!signal.aborted) fill(listing, h("span.remark", sentence(error.message)));
    }
  }

  const test = () => url.form.reportValidity() && testEndpoint(results, { role: chat.role, endpoint: endpoint() }, atAddress.signal);
  const body = [
    field("Server", server),
    field("Address", url, sent),
    field("Key", key, "It is stored in the library's folder, never shown again, and sent to this address only."),
    h("div", h(".row.bottom", field("Model", model), button("List models", list)), offered, listing),
    h(".row.bottom", field("Ability", ability), button("Test", test)),
    results,
    h("p.muted", captions),
  ];
  moved();
  const box = dialog(title, body, "Save", () => changeModel("PUT", chat.role, endpoint()).then(changed));
  box.addEventListener("close", () => atAddress.abort());
}
