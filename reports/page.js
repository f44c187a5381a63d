"use strict";
// All text enters the page as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const BOX = { width: 176, height: 34, lane: 190, row: 46, margin: 20, gutter: 280 };
const PLACES = { generated: "a generated kernel", xnnpack: "XNNPACK", kernel: "a kernel of the runtime", view: "nothing: it shares memory", size: "arithmetic on sizes" };
let ops, boxes, edges, chosen;

function html(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function inUnits(size) {
  const [unit, scale] = [["GB", 1e9], ["MB", 1e6], ["kB", 1e3]].find(([, scale]) => size >= scale) ?? [];
  return unit ? `${(size / scale).toFixed(1)} ${unit}` : `${size} B`;
}

const head = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
const tail = (text, most) => (text.length > most ? "…" + text.slice(1 - most) : text);
const shortLine = (op) => (op.file ? `${op.file.split(/[\\/]/).pop()}:${op.line}` : "");

/** One row for each group of ops with the same key. A click shows the group's first op in the graph. */
function groupTable(heading, members, key, cells) {
  const rows = [...Map.groupBy(members, key)].map(([name, group]) => {
    const row = html("tr", ...cells(group, name).map((cell) => html("td", String(cell))));
    row.onclick = () => {
      location.hash = "graph";
      showTab();
      choose(ops.indexOf(group[0]), true);
    };
    return row;
  });
  const table = html("table", html("thead", html("tr", ...heading.map((name) => html("th", name)))), html("tbody"));
  for (const row of rows) table.lastChild.append(row);
  return table;
}

function showOverview(method) {
  byId("summary").textContent = method.summary;
  const state = method.state_bytes ? ` and ${inUnits(method.state_bytes)} of state` : "";
  byId("memory").textContent = `Planned memory: ${inUnits(method.arena_bytes)}${state}, besides XNNPACK's workspace and packed weights.`;
  byId("kernels").textContent = [...method.kernels, ...method.guard_kernels].join(", ") || "None, only the XNNPACK backend.";
  const outside = ops.filter((op) => op.reason);
  const table = groupTable(
    ["Op", "Count", "Why", "Line", "Module"],
    outside,
    (op) => JSON.stringify([op.op, op.reason, op.file, op.line]),
    ([op, ...rest]) => [
      op.op + (op.runs_on === "xnnpack" ? " (on XNNPACK, in float)" : ""),
      rest.length + 1,
      op.reason,
      shortLine(op),
      op.module + (rest.some((other) => other.module !== op.module) ? " and others" : ""),
    ],
  );
  byId("outside").replaceChildren(outside.length ? table : "Nothing.");
  showGenerated(method.generated);
  showModules();
}

function showGenerated({ kernels, declined, why_none }) {
  byId("generating").hidden = !(kernels.length || declined.length || why_none);
  byId("generated-key").hidden = !kernels.length;
  const fused = ops.filter((op) => op.fused);
  const table = groupTable(["Kernel", "Ops", "Result", "Lines"], fused, (op) => op, ([op]) => [op.op, op.fused, op.result, op.sources]);
  byId("generated").replaceChildren(fused.length ? table : "None.");
  const row = (tag, cells) => html("tr", ...cells.map((cell) => html(tag, cell)));
  const rows = declined.map(({ op, reason, source }) => row("td", [op, reason, shortLine(source), source.module]));
  const reasons = html("table", html("thead", row("th", ["Op", "Why", "Line", "Module"])), html("tbody", ...rows));
  byId("declined").replaceChildren(why_none ? `The whole method: ${why_none}.` : rows.length ? reasons : "Nothing.");
}

/** A list of layers at the cut keeps its index. */
function moduleAt(path, depth) {
  const parts = path.split("."), isIndex = (part) => /^\d+$/.test(part);
  return parts.slice(0, depth + (isIndex(parts[depth]) && !isIndex(parts[depth - 1]))).join(".") || "(top level)";
}

function showModules() {
  const depth = Math.max(1, Number(byId("depth").value));
  const count = (group, place) => group.filter((op) => op.runs_on === place).length;
  const hasGenerated = count(ops, "generated") > 0;
  const ifGenerated = (cell) => (hasGenerated ? [cell] : []);
  const table = groupTable(
    ["Module", ...ifGenerated("Generated"), "On XNNPACK", "Outside", "Weights", "Largest result"],
    ops.filter((op) => op.runs_on !== "end"),
    (op) => moduleAt(op.module, depth),
    (group, name) => [
      name,
      ...ifGenerated(count(group, "generated")),
      count(group, "xnnpack"),
      count(group, "kernel"),
      inUnits(group.reduce((sum, op) => sum + op.weight_bytes, 0)),
      inUnits(group.reduce((most, op) => Math.max(most, op.result_bytes), 0)),
    ],
  );
  byId("modules").replaceChildren(table);
}

/**
 * Each op has a row of its own, and its result keeps a lane until its last use, so no edge passes under a box.
 * A result that waits long gets a thin lane at the right instead, which keeps the picture narrow.
 */
function layOut() {
  const lastUse = ops.map((_, index) => index);
  ops.forEach((op, index) => op.from.forEach((source) => (lastUse[source] = index)));
  const wide = [], thin = [];
  const take = (lanes, index, until, preferred) => {
    const isFree = (lane) => lanes[lane] <= index;
    const lane = preferred.find(isFree) ?? [...lanes.keys()].find(isFree) ?? lanes.length;
    lanes[lane] = until;
    return lane;
  };
  const places = [];
  ops.forEach((op, index) => {
    const waits = lastUse[index] - index > 12;
    const lane = take(wide, index, waits ? index + 1 : lastUse[index], op.from.map((each) => places[each].lane).sort());
    places.push({ lane, track: waits ? take(thin, index, lastUse[index], []) : null });
  });
  const right = BOX.gutter + wide.length * BOX.lane;
  for (const [index, place] of places.entries()) {
    place.x = BOX.gutter + place.lane * BOX.lane + BOX.width / 2;
    place.y = BOX.margin + index * BOX.row;
    place.along = place.track === null ? place.x : right + place.track * 6;
  }
  return { places, width: right + thin.length * 6 + BOX.margin };
}

function edgePath(from, to) {
  const gap = BOX.row - BOX.height, top = from.y + BOX.height, bottom = to.y - gap;
  const bend = (x0, y, x1) => `C${x0} ${y + gap * 0.7} ${x1} ${y + gap * 0.3} ${x1} ${y + gap}`;
  const start = `M${from.x} ${top}`;
  if (top === bottom) return start + bend(from.x, top, to.x);
  return `${start}${bend(from.x, top, from.along)}V${bottom}${bend(from.along, bottom, to.x)}`;
}

function showGraph() {
  const { places, width } = layOut();
  const picture = svg("svg", { width, height: 2 * BOX.margin + ops.length * BOX.row });
  edges = ops.flatMap((op, to) =>
    op.from.map((from) => ({ from, to, path: picture.appendChild(svg("path", { d: edgePath(places[from], places[to]) })) })),
  );
  boxes = ops.map((op, index) => {
    const { x, y } = places[index], left = x - BOX.width / 2;
    if (op.module && op.module !== ops[index - 1]?.module) {
      picture.append(svg("text", { x: BOX.gutter - 12, y: y + 21, "text-anchor": "end", class: "faint" }, tail(op.module, 42)));
    }
    const box = svg(
      "g",
      { class: op.runs_on },
      svg("rect", { x: left, y, width: BOX.width, height: BOX.height, rx: 5 }),
      svg("text", { x: left + 8, y: y + 14 }, head(op.op.replace(/^xnnpack\./, ""), 24)),
      svg("text", { x: left + 8, y: y + 28, class: "faint" }, head(op.result, 27)),
    );
    box.onclick = () => choose(index, false);
    return picture.appendChild(box);
  });
  byId("picture").replaceChildren(picture);
  const strip = byId("strip");
  strip.setAttribute("viewBox", `0 0 ${ops.length} 1`);
  strip.replaceChildren();
  for (let start = 0, end = 1; end <= ops.length; end++) {
    if (ops[end]?.runs_on === ops[start].runs_on) continue;
    strip.append(svg("rect", { x: start, width: end - start, height: 1, class: ops[start].runs_on }));
    start = end;
  }
  strip.append(svg("rect", { id: "seen", height: 1 }));
  chosen = -1;
  search(false);
}

function markSeen() {
  byId("seen").setAttribute("x", byId("picture").scrollTop / BOX.row);
  byId("seen").setAttribute("width", byId("picture").clientHeight / BOX.row);
}

function choose(index, scroll) {
  boxes[chosen]?.classList.remove("chosen");
  boxes[(chosen = index)].classList.add("chosen");
  for (const { from, to, path } of edges) path.classList.toggle("chosen", from === index || to === index);
  if (scroll) boxes[index].scrollIntoView({ block: "center", inline: "nearest" });
  const op = ops[index];
  const facts = {
    "Runs on": PLACES[op.runs_on] && PLACES[op.runs_on] + (op.call ? `, in delegate call ${op.call}` : ""),
    Why: op.reason,
    Fuses: op.fused,
    From: op.sources,
    Result: op.result + (op.result_bytes ? `, ${inUnits(op.result_bytes)}` : ""),
    Weights: op.weight_bytes && inUnits(op.weight_bytes),
    Module: op.module,
    Line: op.file && `${op.file}:${op.line}`,
  };
  const entries = Object.entries(facts).filter(([, fact]) => fact);
  byId("details").replaceChildren(html("b", op.op), html("dl", ...entries.flatMap(([name, fact]) => [html("dt", name), html("dd", fact)])));
}

function chooseNext(fits) {
  const later = ops.findIndex((op, index) => index > chosen && fits(op));
  const index = later >= 0 ? later : ops.findIndex(fits);
  if (index >= 0) choose(index, true);
}

function search(advance) {
  const query = byId("search").value.toLowerCase();
  const fits = (op) => `${op.op} ${op.fused ?? ""} ${op.sources ?? op.module} ${shortLine(op)}`.toLowerCase().includes(query);
  ops.forEach((op, index) => boxes[index].classList.toggle("dimmed", !fits(op)));
  byId("found").textContent = query ? `${ops.filter(fits).length} found` : "";
  if (query && (advance || chosen < 0 || !fits(ops[chosen]))) chooseNext(fits);
}

/** A bar for each layer, in the model's order. */
function sensitivityPlot(layers) {
  const [width, height, left, top] = [1100, 240, 56, 10], step = (width - left) / layers.length;
  const most = Math.max(...layers.map((layer) => layer.sensitivity)) || 1;
  const y = (error) => top + height * (1 - error / most);
  const plot = svg("svg", { viewBox: `0 0 ${width} ${height + 2 * top}`, role: "img", "aria-label": "Error by layer" });
  for (const error of [0, most / 2, most]) {
    plot.append(svg("line", { x1: left, x2: width, y1: y(error), y2: y(error) }));
    plot.append(svg("text", { x: left - 6, y: y(error) + 4, "text-anchor": "end" }, error ? error.toPrecision(2) : "0"));
  }
  layers.forEach((layer, index) => {
    const size = { width: Math.min(step * 0.8, 40), height: y(0) - y(layer.sensitivity) };
    const label = svg("title", {}, `${layer.name}: ${layer.scheme}, ${layer.sensitivity.toPrecision(2)}`);
    plot.append(svg("rect", { x: left + (index + 0.1) * step, y: y(layer.sensitivity), ...size, class: `scheme-${layer.scheme}` }, label));
  });
  return plot;
}

function showPrecision(method) {
  const layers = data.layers.filter((layer) => layer.method === method.name);
  byId("precision-link").hidden = !layers.length;
  const keys = [...Map.groupBy(layers, (layer) => layer.scheme)].map(([scheme, group]) =>
    Object.assign(html("span", `${scheme}: ${group.length}`), { className: `key scheme-${scheme}` }),
  );
  byId("schemes").replaceChildren(...keys);
  byId("plot").replaceChildren(layers.length ? sensitivityPlot(layers) : "");
  const row = (tag, cells) => html("tr", ...cells.map((cell) => html(tag, cell)));
  const rows = layers
    .toSorted((a, b) => b.sensitivity - a.sensitivity)
    .map(({ name, scheme, sensitivity, weight_bytes, time_share, speedup }) =>
      row("td", [name, scheme, sensitivity.toPrecision(2), inUnits(weight_bytes), `${(time_share * 100).toFixed(1)}%`, speedup.toFixed(2)]),
    );
  const heading = row("th", ["Layer", "Scheme", "Sensitivity", "Weights", "Share of time", "Speedup"]);
  byId("layers").replaceChildren(html("table", html("thead", heading), html("tbody", ...rows)));
}

function showStages() {
  const buttons = data.stages.map((stage, index) => {
    const button = html("button", html("span", stage.name), html("span", stage.text ? `${stage.ops} ops` : "no change"));
    button.classList.toggle("unchanged", !stage.text);
    button.onclick = () => {
      for (const each of buttons) each.classList.toggle("current", each === button);
      byId("ir").textContent = data.stages.slice(0, index + 1).findLast((each) => each.text).text;
    };
    return button;
  });
  byId("stages").replaceChildren(...buttons);
  buttons[0].click();
}

function showMethod() {
  const method = data.methods[byId("method").selectedIndex];
  ops = method.ops;
  showOverview(method);
  showGraph();
  showPrecision(method);
  showTab();
}

function showTab() {
  const current = byId(`${location.hash.slice(1)}-tab`) ?? byId("overview-tab");
  for (const tab of document.querySelectorAll("main")) tab.hidden = tab !== current;
  for (const link of document.querySelectorAll("nav a")) link.classList.toggle("current", `${link.hash.slice(1)}-tab` === current.id);
  markSeen();
}

document.title = byId("title").textContent = data.title;
byId("totals").textContent = data.totals.join("\n");
byId("method").append(...data.methods.map((method) => html("option", method.name)));
byId("method").hidden = data.methods.length === 1;
byId("method").onchange = showMethod;
byId("depth").oninput = showModules;
byId("search").oninput = () => search(false);
byId("search").onkeydown = (event) => void (event.key === "Enter" && search(true));
byId("next-outside").onclick = () => chooseNext((op) => op.runs_on === "kernel");
byId("strip").onclick = (event) => choose(Math.min(ops.length - 1, Math.floor((event.clientX / innerWidth) * ops.length)), true);
byId("picture").onscroll = markSeen;
onhashchange = showTab;
showStages();
showMethod();
