"use strict";

// Names come from profiles: they only ever enter the page as text.
function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const collator = new Intl.Collator("en", { numeric: true });

// Missing values come last in either direction.
function compare(a, b, sign) {
  if (typeof a === "string") return sign * collator.compare(a, b);
  if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
  return sign * ((a > b) - (a < b));
}

// Marks a heading as the one sorted by, and returns 1 for ascending or -1.
function chooseOrder(heading) {
  const was = heading.getAttribute("aria-sort");
  const descends = was ? was === "ascending" : heading.classList.contains("number");
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
  return descends ? -1 : 1;
}

function makeSortable(table) {
  table.tHead.addEventListener("click", (event) => {
    const heading = event.target.closest("th");
    if (!heading) return;
    const sign = chooseOrder(heading);
    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      const value = cell.dataset.value;
      return value === undefined ? cell.textContent : Number(value.replace("inf", "Infinity"));
    };
    const body = table.tBodies[0];
    body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b), sign)));
  });
}

function formatted(value) {
  if (Number.isNaN(value)) return "";
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e9) return Math.round(value).toLocaleString("en");
  const rounded = Number(value.toPrecision(4));
  return size !== 0 && (size < 1e-4 || size >= 1e9) ? rounded.toExponential() : String(rounded);
}

class CallTree {
  static UNFOLDED_ROWS = 200;
  static COLUMNS = ["median", "spread", "mean", "std", "min", "p25", "p75", "max", "count"];

  constructor(table, { names, parents, metrics }) {
    Object.assign(this, { table, names, parents, metrics });
    this.children = names.map(() => []);
    this.roots = [];
    this.depths = [];
    parents.forEach((parent, node) => {
      (parent < 0 ? this.roots : this.children[parent]).push(node);
      this.depths.push(parent < 0 ? 0 : this.depths[parent] + 1);
    });
    const depth = [...this.depths].sort((a, b) => a - b)[CallTree.UNFOLDED_ROWS] ?? Infinity;
    this.folded = this.depths.map((own) => own >= depth - 1);
    this.order = { column: "median", sign: -1 };
    this.search = null;

    table.addEventListener("click", (event) => this.click(event.target));
    this.showMetric(0);
  }

  value(column, node) {
    if (column === "region") return this.names[node];
    return Number(this.columns[column][node] ?? NaN);
  }

  showMetric(index) {
    this.columns = this.metrics[index].columns;
    this.shown = CallTree.COLUMNS.filter((name) => name === "spread" || name in this.columns);
    if (this.order.column !== "region" && !(this.order.column in this.columns)) {
      this.order = { column: "median", sign: -1 };
    }
    const row = element("tr");
    for (const name of ["region", ...this.shown]) {
      const heading = row.appendChild(element("th", name in this.columns ? "number" : ""));
      heading.append(name === "spread" ? name : element("button", "", name));
      if (name === this.order.column) {
        heading.setAttribute("aria-sort", this.order.sign < 0 ? "descending" : "ascending");
      }
    }
    this.table.tHead.replaceChildren(row);
    this.draw();
  }

  // A search has folds of its own, so that clearing it brings back the view from before.
  get folds() {
    return this.search ? this.search.folded : this.folded;
  }

  foldAll(isFolded) {
    this.folds.fill(isFolded);
    this.draw();
  }

  // Shows the matches, the paths to them and, folded, what is below them. Returns their number.
  find(text) {
    const wanted = text.trim().toLowerCase();
    const matches = this.names.map((name) => name.toLowerCase().includes(wanted));
    const folded = this.names.map(() => true);
    for (let node = matches.length - 1; node >= 0; --node) {
      const parent = this.parents[node];
      if (parent >= 0 && (matches[node] || !folded[node])) folded[parent] = false;
    }
    const kept = [];
    this.parents.forEach((parent, node) => {
      const isInside = parent >= 0 && kept[parent] && folded[parent];
      kept.push(matches[node] || !folded[node] || isInside);
    });
    this.search = wanted ? { matches, folded, kept } : null;
    this.draw();
    return matches.filter(Boolean).length;
  }

  click(target) {
    const heading = target.closest("th");
    if (heading?.querySelector("button")) {
      this.order = { column: heading.textContent, sign: chooseOrder(heading) };
      this.draw();
    } else if (target.matches("button.toggle")) {
      const node = target.closest("tr").dataset.node;
      this.folds[node] = !this.folds[node];
      this.draw();
      this.table.querySelector(`[data-node="${node}"] button`).focus({ preventScroll: true });
    }
  }

  // Siblings are sorted among themselves, so the rows stay a tree.
  draw() {
    const { column, sign } = this.order;
    const lastFirst = (nodes) =>
      nodes
        .filter((node) => !this.search || this.search.kept[node])
        .sort((a, b) => compare(this.value(column, a), this.value(column, b), sign))
        .reverse();
    const rows = document.createDocumentFragment();
    for (const waiting = lastFirst(this.roots); waiting.length > 0; ) {
      const node = waiting.pop();
      rows.append(this.row(node));
      if (!this.folds[node]) waiting.push(...lastFirst(this.children[node]));
    }
    this.table.tBodies[0].replaceChildren(rows);
  }

  row(node) {
    const row = element("tr");
    row.dataset.node = node;
    const region = row.insertCell().appendChild(element("div", "region"));
    region.style.setProperty("--depth", this.depths[node]);
    const hasChildren = this.children[node].length > 0;
    const toggle = region.appendChild(element(hasChildren ? "button" : "span", "toggle"));
    if (hasChildren) {
      toggle.setAttribute("aria-expanded", !this.folds[node]);
      toggle.setAttribute("aria-label", `Regions in ${this.names[node]}`);
    }
    region.append(element("span", this.search?.matches[node] ? "name match" : "name", this.names[node]));
    for (const name of this.shown) {
      if (name === "spread") row.insertCell().append(this.spread(node));
      else row.append(element("td", "number", formatted(this.value(name, node))));
    }
    return row;
  }

  spread(node) {
    const start = Math.min(0, this.value("min", node));
    const extent = Math.max(0, this.value("max", node)) - start;
    const bar = element("div", "spread");
    if (!(extent > 0 && extent < Infinity)) return bar;
    const place = (name) => (100 * (this.value(name, node) - start)) / extent;
    const marks = { range: ["min", "max"], quartiles: ["p25", "p75"], median: ["median", "median"] };
    for (const [name, [from, to]] of Object.entries(marks)) {
      const style = { left: `${place(from)}%`, width: `${place(to) - place(from)}%` };
      Object.assign(bar.appendChild(element("div", name)).style, style);
    }
    return bar;
  }
}

function setUpTree(data) {
  const byId = (id) => document.getElementById(id);
  const tree = new CallTree(byId("tree"), data);
  byId("metric").append(...data.metrics.map((metric) => element("option", "", metric.label)));
  byId("metric").addEventListener("change", (event) => tree.showMetric(event.target.selectedIndex));
  byId("fold").addEventListener("click", () => tree.foldAll(true));
  byId("unfold").addEventListener("click", () => tree.foldAll(false));
  byId("search").addEventListener("input", (event) => {
    const count = tree.find(event.target.value);
    byId("found").textContent = tree.search ? `${count} of ${data.names.length} regions` : "";
  });
}

document.querySelectorAll("table.grid").forEach(makeSortable);
const treeData = document.getElementById("tree-data");
if (treeData) setUpTree(JSON.parse(treeData.textContent));
