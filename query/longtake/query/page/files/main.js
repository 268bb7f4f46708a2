// Signs in, draws the header, and shows the view that the URL names.

import { peopleView } from "./people/view.js";
import { closePreview } from "./player/moments.js";
import { get, post, request, session } from "./shared/api.js";
import { fill, h, icon } from "./shared/dom.js";
import { link } from "./shared/format.js";
import { dialog, failure, field, go, iconButton, nothingHere, toast } from "./shared/widgets.js";
import { announceAlerts, unseen } from "./views/alerts.js";
import { askView } from "./views/ask.js";
import { entitiesView } from "./views/entities.js";
import { modelsView } from "./views/models.js";
import { searchView } from "./views/search.js";
import { streamView } from "./views/stream.js";
import { streamsView } from "./views/streams.js";
import { watchesView } from "./views/watches.js";

const VIEWS = {
  streams: ["Streams", streamsView],
  search: ["Search", searchView],
  ask: ["Ask", askView],
  people: ["People", peopleView],
  entities: ["Entities", entitiesView],
  watches: ["Watches", watchesView],
  models: ["Models", modelsView],
};
const [top, main] = ["top", "view"].map((id) => document.getElementById(id));
const brand = () => h("a.brand", { href: link("streams") }, h("img", { src: "page/icon.svg", alt: "" }), "longtake");
let [visit, signedIn] = [new AbortController(), new AbortController()];

function leaveView() {
  visit.abort();
  visit = new AbortController();
  closePreview();
  for (const box of document.querySelectorAll("dialog")) {
    if (!box.closingQuestion || confirm(box.closingQuestion)) box.close();
  }
}

function route() {
  if (location.hash.startsWith("#code=")) return start();
  if (!session.role) return;
  leaveView();
  const address = URL.parse(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  const [, section, part] = address.pathname.split("/");
  const name = part && new URLSearchParams(`name=${part.replaceAll("+", "%2B")}`).get("name");
  const [title, view] = Object.hasOwn(VIEWS, section || "streams") ? VIEWS[section || "streams"] : ["Not found", lost];
  const focused = main.contains(document.activeElement) && document.activeElement;
  document.title = `${name || title} · longtake`;
  for (const tab of top.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === link(section || "streams") ? "page" : null;
  fill(main, (name && section === "streams" ? streamView : view)({ name, query: address.searchParams, signal: visit.signal }));
  const isSame = (control) => control.name === focused.name && (control.type !== "checkbox" || control.value === focused.value);
  ([...main.querySelectorAll("[name]")].find(isSame) ?? main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

const lost = () => nothingHere("search", "There is no such page", "Check the link.");

function enter({ role }) {
  session.role = role;
  signedIn.abort();
  signedIn = new AbortController();
  if (!role) return signIn();
  const tab = ([view, [title]]) => h("a", { href: link(view) }, icon(view), title, view === "watches" && unseen);
  const showFailure = (error) => toast(failure(error));
  const tools = [
    h("span.badge.failed.lost", { role: "status" }, "offline"),
    !session.canEdit && h("span.badge", "read-only"),
    iconButton("link", "Share this view", share),
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("leave", "Sign out", () => request("DELETE", "session").then(() => enter({}), showFailure)),
  ];
  fill(top, brand(), h("nav", { "aria-label": "Views" }, Object.entries(VIEWS).map(tab)), h(".row.tools", tools));
  announceAlerts(signedIn.signal);
  route();
}

function signIn(error) {
  leaveView();
  const onsubmit = (event) => {
    event.preventDefault();
    post("session", { secret: new FormData(event.target).get("token") }).then(enter, signIn);
  };
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const hint = "Open the link that longtake serve printed, or enter a token from whoever runs this service.";
  const body = [brand(), h("h1", "Sign in"), field("Token", token, hint), error && failure(error), h("button.primary", "Sign in")];
  fill(top);
  fill(main, h("form.card.stack.signin", { onsubmit }, body));
  token.focus();
}

function share() {
  dispatchEvent(new Event("sharing"));
  const address = h("input", { readonly: true, value: location.href, onfocus: () => address.select() });
  const body = field("Link", address, "It holds no token. Whoever opens it signs in, for which the read-only token will do.");
  dialog("Share this view", body, navigator.clipboard && "Copy", () => navigator.clipboard.writeText(location.href));
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("theme", style.colorScheme);
}

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", link("streams"));
  try {
    const present = await get("session");
    // A used sign-in link is no error if this browser is already signed in.
    enter(code ? await post("session", { secret: code }).catch((error) => (present.role ? present : Promise.reject(error))) : present);
  } catch (error) {
    signIn(error);
  }
}

document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
addEventListener("hashchange", route);
addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll("dialog")].some((box) => box.closingQuestion)) event.preventDefault();
});
addEventListener("signed-out", () => session.role && enter({}));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePreview();
  if (event.key === "/" && session.role && !event.target.closest("input, textarea, select, dialog")) {
    event.preventDefault();
    go(link("search"));
  }
});
start();
