// The live page. Its address is #STACK/VIEW/PATH, and it asks again for what it shows.
// All that users and clouds have written only ever becomes text nodes.
"use strict";

const VIEWS = { graph: "Graph", why: "Why", events: "Events", history: "History" };
const PAUSE_MS = 700, MOST_STACKS = 200;
const filter = document.getElementById("filter");
let stacks = [], shown = null, round = 0;

function place() {
  const [stack = "", view = "graph", ...path] = location.hash.slice(1).split("/");
  return { stack, view: Object.hasOwn(VIEWS, view) ? view : "graph", path: path.join("/") };
}

const anchor = (href, className, ...children) => Object.assign(make("a", className, ...children), { href });
const current = (element, is) => (is && element.setAttribute("aria-current", "page"), element);
const chip = (status) => make("span", `chip ${phase({ status })}`, status);
const when = (time) => (time ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }) : "");
const matching = () => stacks.filter((it) => it.name.toLowerCase().includes(filter.value.trim().toLowerCase()));

function table(headings, rows) {
  const row = (tag, cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  return make("table", "", make("thead", "", row("th", headings)), make("tbody", "", ...rows.map((cells) => row("td", cells))));
}

function facts(all) {
  const given = Object.entries(all).filter(([, value]) => value);
  return make("dl", "", ...given.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", String(value))]));
}

function drawStacks() {
  const all = matching(), { stack, view } = place();
  const item = (it) => anchor(`#${it.id}/${view}`, phase(it), make("b", "", it.name), make("small", "", it.status));
  const more = all.length > MOST_STACKS ? [make("p", "", `and ${all.length - MOST_STACKS} more`)] : [];
  fill("stacks", [...all.slice(0, MOST_STACKS).map((it) => current(item(it), it.id === stack)), ...more]);
}

function overview() {
  const row = (it) => [anchor(`#${it.id}/graph`, "", it.name), chip(it.status), when(it.changed), it.reason];
  if (!stacks.length) return [make("p", "", "There is no stack yet. One appears here as soon as settle up begins.")];
  return [table(["Name", "Status", "Changed", "Reason"], matching().slice(0, MOST_STACKS).map(row))];
}

const views = {
  why({ causes, more_causes, waits, more_waits }) {
    const cause = (it) => make("article", "failed",
      make("h2", "", it.path.join("/") || "The stack itself", make("small", "", `${it.type ?? ""} failed in ${it.action}`)),
      facts({
        error: [it.kind, it.message].filter(Boolean).join(": "),
        template: it.template && `${it.template.file}:${it.template.line}:${it.template.column}`,
        when: when(it.fail_time), attempts: it.tries, next: it.advice,
      }));
    const wait = (it) => make("article", it.start_time ? "running" : "idle",
      make("h2", "", it.path.join("/"), make("small", "", `waits for ${it.waiting_for}`)),
      facts({ since: when(it.start_time), until: it.start_time && when(it.deadline_time), "failed tries": it.failed_tries }));
    const more = (count, what) => (count ? [make("p", "", `and ${count} more ${what}`)] : []);
    const all = [...causes.map(cause), ...more(more_causes, "failed"), ...waits.map(wait), ...more(more_waits, "waiting")];
    return all.length ? all : [make("p", "", "Nothing has failed, and nothing waits.")];
  },

  events(all) {
    const row = (it) => [when(it.time), it.path || shown.stack.name, chip(it.status), it.reason + (it.user ? `, by ${it.user}` : "")];
    return [make("p", "", `The latest ${all.length}, newest first.`), table(["When", "Resource", "Status", "Reason"], all.map(row))];
  },

  history(all) {
    return [...all].reverse().map((it, nth) => {
      const status = it.superseded ? "superseded" : it.status, user = it.requester?.user_name;
      const lines = it.differences.replace(/^ {6}/gm, "");
      const summary = Object.assign(make("summary", "", it.summary), { id: `revision-${it.revision}` });
      const open = document.getElementById(summary.id)?.parentNode.open ?? nth === 0;
      return make("article", it.superseded ? "idle" : phase(it),
        make("h2", "", `Revision ${it.revision}`, it.superseded ? make("small", "", status) : chip(status), make("small", "", when(it.create_time) + (user ? `, by ${user}` : ""))),
        facts({ reason: it.reason }),
        lines ? Object.assign(make("details", "", summary, make("pre", "", lines)), { open }) : make("p", "", it.summary));
    });
  },
};

function draw() {
  const { stack, view, path } = place();
  drawStacks();
  const tab = ([name, label]) => current(anchor(`#${stack}/${name}`, "", label), name === view);
  fill("tabs", stack ? Object.entries(VIEWS).map(tab) : []);
  if (shown?.graph) {
    fill("view", []);
    return drawStack(shown.graph, path, (inner) => `#${stack}/graph/${inner}`);
  }
  const about = shown?.stack ?? stacks.find((it) => it.id === stack);
  document.title = about?.name ?? "Settle";
  ["trouble", "graph", "timeline"].forEach((id) => fill(id, []));
  fill("trail", [stack ? about?.name ?? "" : "Stacks"]);
  fill("summary", about ? [make("b", "", about.status), about.protected ? " · protected against deletion" : ""] : []);
  fill("view", !stack ? overview() : shown ? views[view](shown[view]) : []);
}

async function ask(path) {
  const answer = await (await fetch(path)).json();
  if (answer?.error) throw Object.assign(new Error(answer.error), { isAnswer: true });
  return answer;
}

// A new round ends the one before. The pause grows with the time that an answer takes.
async function follow() {
  const own = ++round, { stack, view } = place();
  while (own === round) {
    const began = performance.now();
    try {
      const [list, next] = await Promise.all([ask("stacks"), stack ? ask(`stacks/${encodeURIComponent(stack)}/${view}?${shown?.version ?? "none"}`) : null]);
      if (own !== round) return;
      const differs = next || JSON.stringify(list.stacks) !== JSON.stringify(stacks);
      [stacks, shown] = [list.stacks, next ?? shown];
      fill("notice", []);
      if (differs) draw();
    } catch (error) {
      if (own === round) fill("notice", [error.isAnswer ? error.message : "settle ui does not answer, so this is no longer live."]);
    }
    await new Promise((resume) => setTimeout(resume, Math.max(PAUSE_MS, 2 * (performance.now() - began))));
    while (document.hidden && own === round) await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
}

function go() {
  const { stack, view } = place();
  if (shown?.stack.id !== stack || !shown[view]) shown = null;
  draw();
  follow();
}

function step(by) {
  const all = matching(), { stack, view } = place();
  const next = all[all.findIndex((it) => it.id === stack) + by];
  if (next) location.hash = `${next.id}/${view}`;
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { stack, path } = place();
  if (event.target === filter) {
    if (event.key === "Enter" && matching().length) location.hash = `${matching()[0].id}/graph`;
    if (["Enter", "Escape"].includes(event.key)) filter.blur();
    return;
  }
  const view = Object.keys(VIEWS)[Number(event.key) - 1];
  const action = {
    "/": () => filter.select(),
    j: () => step(1),
    k: () => step(-1),
    u: () => (location.hash = path ? `${stack}/graph/${path.split("/").slice(0, -1).join("/")}` : ""),
  }[event.key] ?? (stack && view ? () => (location.hash = `${stack}/${view}`) : null);
  if (!action) return;
  event.preventDefault();
  action();
});
filter.addEventListener("input", draw);
addEventListener("hashchange", go);
go();
