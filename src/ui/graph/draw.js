// Draws one stack of a tree at a time, for `settle graph --html` and for `settle ui`.
// Names and reasons come from templates and clouds, so they only ever become text nodes.
"use strict";

const BOX = { width: 196, height: 56, across: 48, down: 14 };
const MOST_BOXES = 150, MOST_IN_A_COLUMN = 30, MOST_ROWS = 40, MOST_TROUBLES = 10;

// What is being drawn, and the address of the stack at a path.
let graph, addressOf;

const ancestry = (node) => (node.parent ? [...ancestry(node.parent), node] : [node]);
const below = (node) => node.held.flatMap((inner) => [inner, ...below(inner)]);
const pathFrom = (stack, node) => ancestry(node).slice(ancestry(stack).length).map((it) => it.name).join("/");
const encodedPath = (node) => ancestry(node).slice(1).map((it) => encodeURIComponent(it.name)).join("/");
const duration = (node) => node.span_ms[1] - node.span_ms[0];
const spelled = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60000).toFixed(1)} min`);

function phase({ status }) {
  if (!status || status.startsWith("INIT")) return "idle";
  return status.endsWith("FAILED") ? "failed" : status.endsWith("PROGRESS") ? "running" : "complete";
}

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  children.forEach((child) => element.append(child));
  return element;
}

// Replaces what a section holds, unless that would look the same. The focus and the scrolling stay.
function fill(id, children) {
  const section = document.getElementById(id), next = make("div", "", ...children);
  if (next.innerHTML === section.innerHTML) return;
  const focused = section.contains(document.activeElement) && document.activeElement;
  const { scrollLeft = 0, scrollTop = 0 } = section.querySelector(".scroll") ?? {};
  section.replaceChildren(...next.childNodes);
  section.querySelector(".scroll")?.scrollTo(scrollLeft, scrollTop);
  const isSame = (it) => it.href === focused.href && it.id === focused.id;
  const all = focused ? [...section.querySelectorAll("a, summary")] : [];
  (all.find(isSame) ?? all[0])?.focus({ preventScroll: true });
}

function link(node, ...children) {
  return Object.assign(make("a", "", ...children), { href: addressOf(encodedPath(node)) });
}

// What stands for a node: a link if it holds a stack.
function shape(node, className, ...children) {
  const element = node.held.length ? link(node, ...children) : make("div", "", ...children);
  element.className = `${className} ${phase(node)}${node.critical ? " critical" : ""}`;
  element.title = [node.name, node.type, node.status, node.detail].filter(Boolean).join("\n");
  element.setAttribute("aria-label", element.title);
  return element;
}

// Each node goes one column after the last that it depends on.
function columns(nodes) {
  const dependents = new Map(nodes.map((node) => [node.id, []]));
  nodes.forEach((node) => node.after.forEach((id) => dependents.get(id).push(node)));
  const waiting = new Map(nodes.map((node) => [node, node.after.length]));
  const all = [];
  for (let ready = nodes.filter((node) => !node.after.length); ready.length; ) {
    all.push(ready);
    const reached = ready.flatMap((node) => dependents.get(node.id));
    ready = reached.filter((node) => waiting.set(node, waiting.get(node) - 1).get(node) === 0);
  }
  return all;
}

function boxes(all) {
  const canvas = make("div", "canvas"), svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  canvas.append(svg);
  const tallest = Math.max(...all.map((column) => column.length));
  const size = { width: `${all.length * (BOX.width + BOX.across) - BOX.across + 4}px`, height: `${tallest * (BOX.height + BOX.down)}px` };
  [canvas, svg].forEach((it) => Object.assign(it.style, size));
  all.forEach((column, across) => column.forEach((node, down) => {
    node.x = across * (BOX.width + BOX.across);
    node.y = (down + (tallest - column.length) / 2) * (BOX.height + BOX.down);
    const inside = node.held.length ? ` · ${node.held.length} inside` : "";
    const box = shape(node, "node", make("b", "", node.name), make("small", "", node.type), make("small", "", (node.status ?? "") + inside));
    Object.assign(box.style, { left: `${node.x}px`, top: `${node.y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` });
    canvas.append(box);
    for (const first of node.after.map((id) => graph.nodes[id])) {
      const [x, y, toY] = [first.x + BOX.width, first.y + BOX.height / 2, node.y + BOX.height / 2];
      const edge = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
      edge.setAttribute("d", `M${x} ${y}C${x + 30} ${y} ${node.x - 30} ${toY} ${node.x - 4} ${toY}m-6 -4l6 4l-6 4`);
      edge.classList.toggle("critical", first.critical && node.critical);
    }
  }));
  return make("div", "scroll", canvas);
}

// Too many for boxes: in the order in which they can begin, with no edges.
function tiles(nodes) {
  const longest = nodes.reduce((most, node) => Math.max(most, node.name.length), 0);
  const grid = make("div", "tiles");
  nodes.forEach((node) => grid.append(shape(node, "tile", node.name)));
  grid.style.gridTemplateColumns = `repeat(auto-fill, ${Math.min(longest, 20) * 6.5 + 5}px)`;
  // One stop for the tab key. The arrow keys go on from there.
  const links = [...grid.querySelectorAll("a")];
  links.slice(1).forEach((it) => (it.tabIndex = -1));
  grid.addEventListener("keydown", (event) => {
    const across = links.filter((it) => it.offsetTop === links[0].offsetTop).length;
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!by) return;
    event.preventDefault();
    links[links.indexOf(event.target) + by]?.focus();
  });
  return grid;
}

function drawGraph(stack) {
  const all = columns(stack.held);
  if (!all.length) return [make("p", "", "It has no resources.")];
  const hasEdges = all.length > 1, fits = stack.held.length <= (hasEdges ? MOST_BOXES : 8);
  return [make("h2", "", "Resources"), fits && all.every((it) => it.length <= MOST_IN_A_COLUMN) ? boxes(all) : tiles(all.flat())];
}

function drawTrouble(stack) {
  const troubled = below(stack).filter((node) => node.detail && !node.held.some((inner) => inner.detail));
  troubled.sort((one, other) => (phase(other) === "failed") - (phase(one) === "failed"));
  const line = (node) => make("div", phase(node), link(node.parent, pathFrom(stack, node)), ` ${node.detail}`);
  const more = troubled.length > MOST_TROUBLES ? [make("p", "", `and ${troubled.length - MOST_TROUBLES} more`)] : [];
  return troubled.length ? [make("h2", "", "Failed or waiting"), ...troubled.slice(0, MOST_TROUBLES).map(line), ...more] : [];
}

function drawTimeline(stack) {
  // Events of one commit have the same time, so the edges break ties.
  const workedIn = (holder) => columns(holder.held).flat().filter((node) => node.span_ms).sort((one, other) => one.span_ms[0] - other.span_ms[0]);
  const criticalIn = (holder) => workedIn(holder).filter((node) => node.critical).flatMap((node) => [node, ...criticalIn(node)]);
  const worked = workedIn(stack);
  if (!worked.length || !stack.span_ms) return [];
  const [from, span] = [stack.span_ms[0], Math.max(duration(stack), 1)];
  const row = (node) => {
    const bar = make("div", `bar ${phase(node)}`), name = pathFrom(stack, node);
    Object.assign(bar.style, { left: `${(100 * (node.span_ms[0] - from)) / span}%`, width: `${(100 * duration(node)) / span}%` });
    const label = Object.assign(node.held.length ? link(node, name) : make("span", "", name), { title: name });
    return make("div", "row", label, make("div", "track", bar), make("span", "", spelled(duration(node))));
  };
  const chart = (id, title, nodes) => {
    const ticks = [0, 1, 2, 3, 4].map((tick) => make("span", "", spelled(from + (span * tick) / 4)));
    const longest = new Set([...nodes].sort((one, other) => duration(other) - duration(one)).slice(0, MOST_ROWS));
    const shown = nodes.filter((node) => longest.has(node));
    const note = shown.length < nodes.length ? `: the ${shown.length} longest of ${nodes.length}` : "";
    const axis = make("div", "row axis", make("span", ""), make("div", "track", ...ticks), make("span", ""));
    return nodes.length ? [Object.assign(make("div", "", make("h2", "", title + note), axis, ...shown.map(row)), { id })] : [];
  };
  return [...chart("critical", "Critical path of the last operation", criticalIn(stack)), ...chart("worked", "Timeline", worked)];
}

// Draws the stack at a path, or the nearest one that there is.
function drawStack(data, path, address) {
  [graph, addressOf] = [data, address];
  const root = { name: graph.name, status: graph.status, held: [], span_ms: [0, graph.duration_ms] };
  graph.nodes.forEach((node, id) => Object.assign(node, { id, held: [], parent: graph.nodes[node.holder] ?? root }));
  graph.nodes.forEach((node) => node.parent.held.push(node));
  const stack = path.split("/").reduce((outer, name) => outer.held.find((it) => encodeURIComponent(it.name) === name) ?? outer, root);
  document.title = ancestry(stack).map((it) => it.name).join("/");
  fill("trail", ancestry(stack).flatMap((it) => (it === stack ? [it.name] : [link(it, it.name), " / "])));
  const all = below(stack), words = { complete: "complete", running: "in progress", failed: "failed", idle: graph.status ? "not begun" : "resources" };
  const counts = Object.keys(words).map((name) => [name, all.filter((node) => phase(node) === name).length]).filter(([, count]) => count);
  const state = stack.status ? [make("b", "", stack.status), stack.span_ms ? ` after ${spelled(duration(stack))} ` : " "] : [];
  fill("summary", [...state, ...counts.map(([name, count]) => make("span", `chip ${name}`, `${count} ${words[name]}`))]);
  fill("graph", drawGraph(stack));
  fill("trouble", drawTrouble(stack));
  fill("timeline", drawTimeline(stack));
}
