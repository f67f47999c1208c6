// Plays the steps that replay.py made. Each step changes a few tables, and the page draws those.

const film = JSON.parse(document.getElementById("film").textContent);
const { shape, tables, steps } = film;
const last = steps.length - 1;
const gcSteps = steps.flatMap((step, index) => (step.starts_gc ? [index] : []));
const stretches = film.stretches.map(
  ([die, operation, isBackground, start, channelEnd, end, step]) =>
    ({ die, operation, isBackground, start, channelEnd, end, step }),
);
const longestNs = stretches.reduce((most, it) => Math.max(most, it.end - it.start), 1000);

const KINDS = {
  start: "Start", end: "End", request: "Request", done: "Complete", trim: "Trim", read: "Read",
  program: "Program", victim: "Victim", move: "Move", erase: "Erase", erased: "Erased",
  suspend: "Suspend", resume: "Resume",
};
const DOING = { read: "reading", program: "programming", erase: "erasing", copyback: "copying back" };
const TALLEST_BLOCK = 16;
const MOST_QUEUED = 12;
const NOW_AT = 0.7;

const byId = (id) => document.getElementById(id);
const range = (length, first = 0) => Array.from({ length }, (_, index) => first + index);
const count = (number) => number.toLocaleString("en-US");
const milliseconds = (ns) => `${(ns / 1e6).toLocaleString("en-US", { minimumFractionDigits: 3 })} ms`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  return made;
}

// Writing only what differs keeps a drive of thousands of pages smooth.
function update(node, className, text) {
  if (node.className !== className) node.className = className;
  if (text !== undefined && node.textContent !== text) node.textContent = text;
}

// Building the page

const slots = tables.states.map(() => element("div", "slot"));
const blocks = range(shape.blocks).map((block) =>
  element(
    "div", "block",
    element("div", "number", block % shape.blocks_per_plane),
    element("div", "slots", ...slots.slice(block * shape.block_slots, (block + 1) * shape.block_slots)),
    element("div", "wear"),
  ),
);
const dies = range(shape.dies).map((die) =>
  element(
    "div", "die",
    element("h3", "", `Die ${die}`, element("span", "status")),
    ...range(shape.planes_per_die, die * shape.planes_per_die).map(buildPlane),
  ),
);
const buses = range(shape.channels).map((channel) => element("div", "bus", `Channel ${channel}`));
const lanes = range(shape.dies).map(() => element("div", "lane"));
const entries = range(shape.logical_pages).map((lpn) =>
  element("div", "entry", element("b", "", lpn), element("span", "")),
);
const arrows = svg("svg", { id: "arrows", "aria-hidden": true });
const diesPerChannel = shape.dies / shape.channels;
const windowNs = 3 * longestNs;

function buildPlane(plane) {
  const labels = ["block", shape.planes_per_die > 1 ? `plane ${plane % shape.planes_per_die}` : "pages", "erases"];
  const own = blocks.slice(plane * shape.blocks_per_plane, (plane + 1) * shape.blocks_per_plane);
  return element(
    "div", "plane",
    element("div", "rows", ...labels.map((label) => element("span", "", label))),
    element("div", "blocks", ...own),
  );
}

function build() {
  const flash = byId("flash");
  const columns = shape.units_per_page * Math.ceil(shape.pages_per_block / TALLEST_BLOCK);
  const blockRem = Math.max(1.1, columns * (flash.classList.contains("dense") ? 0.42 : 1.44));
  flash.style.setProperty("--columns", columns);
  flash.style.setProperty("--block-width", `${blockRem}rem`);
  flash.style.setProperty("--die-width", `${shape.blocks_per_plane * (blockRem + 0.2) + 4.5}rem`);
  buses.forEach((bus, channel) => {
    const own = dies.slice(channel * diesPerChannel, (channel + 1) * diesPerChannel);
    flash.append(element("div", "channel", bus, element("div", "dies", ...own)));
  });
  flash.append(arrows);

  const axis = element("div", "", `${milliseconds(windowNs * NOW_AT)} earlier`, element("b", "", "now"));
  axis.id = "axis";
  byId("activity").style.setProperty("--now-at", `${NOW_AT * 100}%`);
  byId("activity").append(...lanes.flatMap((lane, die) => [element("span", "", `Die ${die}`), lane]), element("span", ""), axis);

  byId("map").style.setProperty("--map-columns", shape.planes_per_die > 1 ? 6 : 8);
  byId("map").append(...entries);
  byId("scrubber").max = last;
  byId("gc-ticks").setAttribute("viewBox", `0 0 ${last || 1} 1`);
  byId("gc-ticks").append(svg("path", { d: gcSteps.map((step) => `M${step} 0v1`).join("") }));
}

// Drawing one step

function address(slot) {
  const page = Math.floor(slot / shape.units_per_page);
  const block = Math.floor(page / shape.pages_per_block);
  const plane = Math.floor(block / shape.blocks_per_plane);
  return [
    Math.floor(plane / shape.planes_per_die),
    ...(shape.planes_per_die > 1 ? [plane % shape.planes_per_die] : []),
    block % shape.blocks_per_plane,
    page % shape.pages_per_block,
  ].join(".");
}

function drawFlash(step) {
  const [nowSlots, nowBlocks] = [new Set(step.slots), new Set(step.blocks)];
  const totals = { free: 0, valid: 0, invalid: 0 };
  slots.forEach((node, slot) => {
    const [state, lpn] = [tables.states[slot], tables.lpns[slot]];
    const label = lpn >= shape.logical_pages ? `M${lpn - shape.logical_pages}` : `${lpn ?? ""}`;
    update(node, `slot ${state}${nowSlots.has(slot) ? " now" : ""}`, label);
    if (tables.marks[Math.floor(slot / shape.block_slots)] !== "bad") totals[state] += 1;
  });
  const mostWear = Math.max(4, ...tables.wear);
  blocks.forEach((node, block) => {
    update(node, `block ${tables.marks[block]}${nowBlocks.has(block) ? " now" : ""}`);
    update(node.lastChild, "wear", `${tables.wear[block]}`);
    node.lastChild.style.setProperty("--wear", tables.wear[block] / mostWear);
  });
  Object.entries(totals).forEach(([state, total]) => (byId(state).textContent = count(total)));
}

function drawMap(step) {
  const now = new Set(step.lpns);
  entries.forEach((node, lpn) => {
    const slot = tables.map[lpn];
    const state = tables.waiting[lpn] ? "waiting" : slot === null ? "unmapped" : "mapped";
    update(node, `entry ${state}${now.has(lpn) ? " now" : ""}`);
    update(node.lastChild, "", slot === null ? "–" : address(slot));
  });
  reveal(entries[step.lpns?.[0]]);
}

// Scrolls a long map, and never the page, to an entry.
function reveal(entry) {
  const map = byId("map");
  const top = entry?.offsetTop - map.scrollTop;
  if (top < 0 || top > map.clientHeight - entry?.offsetHeight) map.scrollTop += top - map.clientHeight / 2;
}

function drawCounters() {
  const { counters } = tables;
  for (const name of ["written", "programmed", "moved", "erases"]) byId(name).textContent = count(counters[name]);
  byId("requests").textContent = `${count(counters.requests)} / ${count(film.requests.length)}`;
  byId("waf").textContent = counters.written ? (counters.programmed / counters.written).toFixed(2) : "–";
  const queued = film.requests.filter((it) => it.from <= current && !(it.until <= current));
  const labels = queued.slice(0, MOST_QUEUED).map((it) => `${it.number}: ${it.label}`);
  if (queued.length > 3) labels.unshift(`${count(queued.length)} requests`);
  byId("queue").replaceChildren(...labels.map((label) => element("li", "", label)));
}

function drawActivity({ time_ns: nowNs }) {
  const fromNs = nowNs - windowNs * NOW_AT;
  const shown = stretches.filter((it) => it.end > fromNs && it.start <= nowNs && it.step <= current);
  const laneWidth = lanes[0].clientWidth;
  const percent = (share) => `${share * 100}%`;
  dies.forEach((node, die) => {
    const own = shown.filter((it) => it.die === die);
    const doing = own.findLast((it) => it.end > nowNs);
    update(node, `die${doing ? " busy" : ""}${doing?.isBackground ? " background" : ""}`);
    node.querySelector(".status").textContent = doing ? DOING[doing.operation] : "idle";
    lanes[die].replaceChildren(...own.map(({ operation, isBackground, start, channelEnd, end, step }) => {
      const share = (end - start) / windowNs;
      const onChannel = element("i", "");
      const isLoading = operation === "program" && !step;
      const letter = share * laneWidth > 9 && !isLoading ? operation[0].toUpperCase() : "";
      const bar = element("div", `bar${isBackground ? " background" : ""}`, letter, onChannel);
      Object.assign(bar.style, { left: percent((start - fromNs) / windowNs), width: percent(share) });
      onChannel.style.width = percent((channelEnd - start) / (end - start || 1));
      return bar;
    }));
  });
  buses.forEach((node, channel) => {
    const isBusy = shown.some((it) => Math.floor(it.die / diesPerChannel) === channel && it.channelEnd > nowNs);
    node.classList.toggle("busy", isBusy);
  });
}

// From each old copy to its new one. The arrow stops at their edges, to leave their numbers readable.
function drawArrows(step) {
  const origin = byId("flash").getBoundingClientRect();
  const paths = (step.arrows ?? []).map((ends) => {
    const [from, to] = ends.map((slot) => {
      const box = slots[slot].getBoundingClientRect();
      return { x: box.x - origin.x + box.width / 2, y: box.y - origin.y + box.height / 2, reach: box.width / 2 };
    });
    const side = to.x < from.x ? -1 : 1;
    const bend = { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 - 20 - Math.abs(to.x - from.x) / 6 };
    if (Math.abs(to.x - from.x) < 1) bend.x += side * 5 * to.reach;
    const [start, tip] = [from, to].map(({ x, y, reach }) => {
      const angle = Math.atan2(bend.y - y, bend.x - x);
      return { x: x + reach * Math.cos(angle), y: y + reach * Math.sin(angle), angle };
    });
    const barb = (turn) => `${tip.x + 10 * Math.cos(tip.angle + turn)} ${tip.y + 10 * Math.sin(tip.angle + turn)}`;
    return `M${start.x} ${start.y}Q${bend.x} ${bend.y} ${tip.x} ${tip.y}M${barb(0.5)}L${tip.x} ${tip.y}L${barb(-0.5)}`;
  });
  const d = paths.join("");
  arrows.replaceChildren(
    svg("path", { d, stroke: "var(--ink)", "stroke-width": 5.5 }),
    svg("path", { d, stroke: "var(--now)", "stroke-width": 3 }),
  );
}

function draw() {
  const step = steps[current];
  byId("caption").className = step.kind;
  byId("kind").textContent = KINDS[step.kind];
  byId("time").textContent = milliseconds(step.time_ns);
  byId("sentence").textContent = step.text;
  byId("position").textContent = `Step ${count(current)} of ${count(last)}`;
  byId("scrubber").value = current;
  const spent = { back: current === 0, forward: current === last, "next-gc": nextGc() === undefined };
  Object.entries(spent).forEach(([id, isSpent]) => byId(id).setAttribute("aria-disabled", isSpent));
  drawActivity(step);
  drawFlash(step);
  drawMap(step);
  drawCounters();
  drawArrows(step);
}

// Moving through the steps

let current = 0;
let timer = null;

// A change trades its value with the table's, so making it again undoes it.
function trade(change) {
  const [table, key, value] = change;
  change[2] = tables[table][key];
  tables[table][key] = value;
}

function show(wanted) {
  const target = Math.max(0, Math.min(last, wanted));
  while (current < target) steps[++current].changes?.forEach(trade);
  while (current > target) steps[current--].changes?.toReversed().forEach(trade);
  draw();
}

const nextGc = () => gcSteps.find((step) => step > current);
const previousGc = () => gcSteps.findLast((step) => step < current);

function setPlaying(isPlaying) {
  clearInterval(timer);
  const stepsPerS = Number(byId("speed").value);
  const stride = Math.ceil(stepsPerS / 30);
  const advance = () => {
    show(current + stride);
    if (current === last) setPlaying(false);
  };
  timer = isPlaying ? setInterval(advance, (1000 * stride) / stepsPerS) : null;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  byId("sentence").setAttribute("aria-live", isPlaying ? "off" : "polite");
}

function togglePlaying() {
  if (timer === null) show(current === last ? 0 : current + 1);
  setPlaying(timer === null && current < last);
}

function jump(step) {
  setPlaying(false);
  show(step ?? current);
}

function listen() {
  const actions = {
    play: togglePlaying,
    back: () => jump(current - 1),
    forward: () => jump(current + 1),
    "next-gc": () => jump(nextGc()),
  };
  for (const [id, action] of Object.entries(actions)) {
    byId(id).addEventListener("click", (event) => {
      if (event.detail) event.target.blur(); // After a click, Space must still play and pause.
      action();
    });
  }
  byId("scrubber").addEventListener("input", (event) => jump(Number(event.target.value)));
  byId("speed").addEventListener("change", () => setPlaying(timer !== null));
  addEventListener("resize", draw);

  addEventListener("keydown", (event) => {
    const gc = () => jump(event.shiftKey ? previousGc() : nextGc());
    const action = {
      " ": actions.play, ArrowLeft: actions.back, ArrowRight: actions.forward,
      Home: () => jump(0), End: () => jump(last), g: gc, G: gc,
    }[event.key];
    const pressesButton = event.key === " " && event.target.matches("button");
    if (action && !pressesButton && !(event.ctrlKey || event.metaKey || event.altKey)) {
      event.preventDefault();
      action();
    }
  });

  addEventListener("pointerover", ({ target }) => {
    document.querySelectorAll(".pointed").forEach((node) => node.classList.remove("pointed"));
    const lpn = tables.lpns[slots.indexOf(target)] ?? entries.indexOf(target.closest(".entry"));
    [entries[lpn], slots[tables.map[lpn]]].forEach((node) => node?.classList.add("pointed"));
    if (target.matches(".slot")) reveal(entries[lpn]);
  });
}

build();
listen();
draw();
document.body.setAttribute("aria-busy", false);
