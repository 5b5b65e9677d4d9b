// Draws the plan. A model's names are only ever set as text.
const plan = JSON.parse(document.getElementById("plan").textContent);
const byId = (id) => document.getElementById(id);
const COLOURS = ["#2f7de1", "#e08a1e", "#2aa876", "#b15fd3", "#d8526b", "#20a6b8", "#8a9a2b"];
const MARGIN = 24;

const backends = Map.groupBy(plan.nodes, (node) => node.backend);
const colourOf =
    new Map([...backends.keys()].map((name, i) => [name, COLOURS[i % COLOURS.length]]));
const secondsOf = (nodes) => nodes.reduce((sum, node) => sum + (node.seconds ?? 0), 0);
const totalSeconds = secondsOf(plan.nodes);
const slowest = [...plan.nodes].sort((a, b) => b.seconds - a.seconds);

function timeText(seconds) {
  if (!seconds) return "";
  return seconds < 1e-3 ? `${(seconds * 1e6).toFixed(1)} µs` : `${(seconds * 1e3).toFixed(2)} ms`;
}
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const shapeText = (tensor) => `${tensor.dtype} ${tensor.shape.join("×") || "scalar"}`;
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const tail = (text, most) => (text.length > most ? `…${text.slice(Math.min(1 - most, -8))}` : text);

function html(parent, tag, text = "", className = "") {
  return parent.appendChild(
      Object.assign(document.createElement(tag), {textContent: text, className}));
}

function svg(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function paint(element, backend) {
  element.style.setProperty("--backend", colourOf.get(backend));
  return element;
}

// The graph

const idsOf = (tensors) => [...new Set(tensors.filter((t) => !t.constant).map((t) => t.id))];
for (const node of plan.nodes) {
  Object.assign(node, {reads: idsOf(node.inputs), writes: idsOf(node.outputs)});
}
const boxes = [
  ...plan.inputs.map((tensor) => ({port: "input", tensor, reads: [], writes: [tensor.id]})),
  ...plan.nodes,
  ...plan.outputs.map((tensor) => ({port: "output", tensor, reads: idsOf([tensor]), writes: []})),
];
const writerOf = new Map(boxes.flatMap((box) => box.writes.map((id) => [id, box])));
const {paths, bounds} = layOut(boxes, writerOf);
const edges =
    new Map([...paths].map(([id, d]) => [id, svg(byId("graph"), "path", {d, class: "edge"})]));

function drawBox(box) {
  const {width, height} = BOX;
  const group = svg(
      byId("graph"), "g",
      {class: box.port ? "port" : "node", transform: `translate(${box.x - width / 2} ${box.y})`});
  const name = box.port ? box.tensor.name : box.name;
  svg(group, "title", {}, name);
  svg(group, "rect", {class: "box", width, height, rx: box.port ? 16 : 6});
  svg(group, "text", {class: "strong", x: 10, y: 16}, cut(box.port ?? box.op, 17));
  svg(group, "text", {class: "quiet", x: 10, y: 31}, tail(name, 29));
  svg(group, "text", {class: "quiet", x: 10, y: 45},
      cut(shapeText(box.tensor ?? box.outputs[0]), 31));
  if (box.port) return;

  svg(group, "text", {class: "end", x: width - 10, y: 16}, timeText(box.seconds));
  const share = box.seconds / slowest[0].seconds || 0;
  svg(group, "rect", {class: "bar", x: 6, y: height - 4, width: share * (width - 12), height: 3});
  if (Object.keys(box.refusals).length) svg(group, "circle", {class: "refused", cx: width, r: 5});
  for (const id of box.reads) {
    const from = writerOf.get(id);
    if (!from.port && from.backend !== box.backend) edges.get(id).classList.add("transfer");
  }
  box.group = paint(group, box.backend);
  group.onclick = () => select(box);
}

const view = {
  width: bounds.right - bounds.left + 2 * MARGIN,
  height: bounds.bottom + MARGIN,
  scale: 1
};

function zoom(factor) {
  const canvas = byId("canvas");
  const middle = [
    (canvas.scrollLeft + canvas.clientWidth / 2) / canvas.scrollWidth,
    (canvas.scrollTop + canvas.clientHeight / 2) / canvas.scrollHeight
  ];
  view.scale = Math.min(Math.max(view.scale * factor, 0.05), 2);
  byId("graph").setAttribute("width", view.width * view.scale);
  byId("graph").setAttribute("height", view.height * view.scale);
  canvas.scrollTo(
      middle[0] * canvas.scrollWidth - canvas.clientWidth / 2,
      middle[1] * canvas.scrollHeight - canvas.clientHeight / 2);
}

// The panel

function section(id) {
  byId(id).replaceChildren();
  return byId(id);
}

// Each row is its text, a note, and the node that it leads to, if any.
function addList(parent, heading, rows) {
  html(parent, "h2", heading);
  const list = html(parent, "div", "", "list");
  for (const [text, note, node] of rows) {
    const row = html(list, "button", "", "row");
    const label = html(row, "span", text, node ? "swatch" : "");
    html(row, "span", note, "quiet");
    row.title = text;
    if (!node) continue;
    paint(label, node.backend);
    row.onclick = () => reveal(node);
  }
}

const nodeRow =
    (node) => [`${node.op} ${tail(node.name, 30 - node.op.length)}`, timeText(node.seconds), node];

function select(node) {
  for (const element of document.querySelectorAll(".selected"))
    element.classList.remove("selected");
  const touched = [...node.reads, ...node.writes].map((id) => edges.get(id));
  for (const element of [node.group, node.stretch, ...touched]) element?.classList.add("selected");

  const details = section("details");
  html(details, "h3", node.name);
  paint(
      html(details, "p", `${node.op} on ${node.backend}, in partition ${node.partition}`, "swatch"),
      node.backend);
  if (node.seconds) {
    const share = (100 * node.seconds / totalSeconds).toFixed(1);
    html(details, "p", `${timeText(node.seconds)} alone, ${share}% of all`, "quiet");
  }
  for (const [backend, reason] of Object.entries(node.refusals)) {
    html(details, "p", `Not on ${backend}: ${reason}`, "refusal");
  }
  const tensorRow = (tensor, other) =>
      [tensor.name || (tensor.constant ? "constant" : "unnamed"), shapeText(tensor), other];
  addList(
      details, "Inputs",
      node.inputs.map(
          (tensor) => tensorRow(
              tensor, writerOf.get(tensor.id)?.port ? undefined : writerOf.get(tensor.id))));
  addList(
      details, "Outputs",
      node.outputs.map(
          (tensor) =>
              tensorRow(tensor, plan.nodes.find((other) => other.reads.includes(tensor.id)))));
}

function reveal(node) {
  select(node);
  node.group.scrollIntoView({block: "center", inline: "center"});
}

// Dims the nodes that do not match, and gives those that do.
function search(query) {
  const wanted = query.trim().toLowerCase();
  const matches = plan.nodes.filter((node) => {
    const refusals = Object.entries(node.refusals).map(([name, why]) => `not on ${name}: ${why}`);
    const found = [node.name, node.op, node.backend, ...refusals].some(
        (text) => text.toLowerCase().includes(wanted));
    node.group.classList.toggle("dimmed", !found);
    return found;
  });
  const panel = section("matches");
  if (wanted) addList(panel, counted(matches.length, "node"), matches.slice(0, 200).map(nodeRow));
  return matches;
}

function summarise() {
  const partitions = Map.groupBy(plan.nodes, (node) => node.partition);
  document.title = `${plan.title}: Tenon plan`;
  byId("title").textContent = plan.title;
  byId("totals").textContent =
      `${counted(plan.nodes.length, "node")} in ${counted(partitions.size, "partition")}`;
  for (const [name, nodes] of backends) {
    paint(
        html(byId("legend"), "span", `${name}: ${counted(nodes.length, "node")}`, "swatch"), name);
  }
  for (const node of plan.nodes) {
    node.stretch = paint(html(byId("timeline"), "div"), node.backend);
    node.stretch.style.flex = 1000 * (totalSeconds ? node.seconds / totalSeconds : 1);
    node.stretch.title = `${node.op} ${node.name} ${timeText(node.seconds)}`;
    node.stretch.onclick = () => reveal(node);
  }
  addList(
      section("partitions"), "Partitions",
      [...partitions].map(
          ([index, nodes]) =>
              [`${index}: ${nodes[0].backend}, ${counted(nodes.length, "node")}`,
               timeText(secondsOf(nodes)), nodes[0]]));
  if (totalSeconds) addList(section("slowest"), "Slowest nodes", slowest.slice(0, 10).map(nodeRow));
  byId("note").textContent =
      "Each node was timed alone, so a whole run, in which nodes are fused, " +
      "takes less than their sum. A dot marks a node that a backend refused, and a dashed line a " +
      "tensor that changes backend." +
      (plan.complete ? "" : " Later nodes depend on a run's data, and are not shown.");
}

boxes.forEach(drawBox);
summarise();
byId("graph").setAttribute(
    "viewBox", `${bounds.left - MARGIN} ${- MARGIN} ${view.width} ${view.height}`);
zoom(1);
byId("canvas").scrollTo(MARGIN - bounds.left - byId("canvas").clientWidth / 2, 0);
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("search").oninput = (event) => search(event.target.value);
// Each press of Enter goes to the next match.
let visited = -1;
byId("search").onkeydown = (event) => {
  const matches = event.key === "Enter" ? search(event.target.value) : [];
  visited = matches.length ? (visited + 1) % matches.length : -1;
  if (matches.length) reveal(matches[visited]);
};
