// Draws each table and chart from the JSON beside it. Data reaches the page only as text nodes.

const MOST_TABLE_ROWS = 2000;
const LONGEST_UNBROKEN_TEXT = 28;
const collator = new Intl.Collator("en", { numeric: true });
// The bundle exposes Vega's number formats only through a view.
const locale = (await vegaEmbed(document.createElement("div"), {}, { mode: "vega" })).view.locale();
// The reader's last choice in the menus of each name.
const chosen = new Map();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function unpack(columns) {
  return (columns[0]?.values ?? []).map((_, index) =>
    Object.fromEntries(
      columns.map(({ name, values, texts }) => [name, texts ? texts[values[index]] : values[index]]),
    ),
  );
}

// Fills a block's menus, each with what the ones before it leave, and returns the chosen rows.
function choose(block) {
  let rows = block.rows;
  block.menus.forEach((menu, index) => {
    const view = block.views[index];
    const options = [...new Set(rows.map((row) => String(row[view])))];
    menu.replaceChildren(...options.map((option) => new Option(option, option)));
    menu.value = options.includes(chosen.get(view)) ? chosen.get(view) : options[0];
    menu.parentElement.hidden = options.length < 2;
    const choice = menu.value;
    rows = rows.filter((row) => String(row[view]) === choice);
  });
  return rows;
}

async function drawChart(block, rows) {
  const datasets = { ...block.spec.datasets, rows: rows.map((row) => ({ ...row })) };
  // Holding the height keeps the page from jumping under the reader.
  block.body.style.minHeight = `${block.body.offsetHeight}px`;
  block.embedded?.finalize();
  block.embedded = await vegaEmbed(
    block.body,
    { ...block.spec, datasets },
    { actions: false, renderer: "svg" },
  );
  block.body.style.minHeight = "";
}

function sorted(rows, { field, sign }) {
  return [...rows].sort(({ [field]: a }, { [field]: b }) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
}

function kindOf(values) {
  if (values.some((value) => typeof value === "number")) return "number";
  return values.every((value) => String(value).length <= LONGEST_UNBROKEN_TEXT) ? "short" : "long";
}

function drawTable(block, rows) {
  const columns = block.columns.map((column) => ({
    ...column,
    className: kindOf(block.rows.map((row) => row[column.field])),
    formatNumber: locale.format(column.format),
  }));
  const cell = ({ field, tones, className, formatNumber }, row) => {
    const value = row[field];
    const text = typeof value === "number" ? formatNumber(value) : String(value ?? "–");
    const badge = Object.hasOwn(tones ?? {}, text) && { className: `badge ${tones[text]}` };
    return element("td", { className }, badge ? element("span", badge, text) : text);
  };
  const body = element("tbody");
  const headings = columns.map(({ field, title, help, className }) => {
    const onclick = () => {
      block.order = { field, sign: block.order?.field === field ? -block.order.sign : 1 };
      fill();
    };
    const [, name, unit = ""] = title.match(/^(.*?)( \([^()]*\))?$/s);
    const parts = [element("span", {}, name), element("small", {}, unit)];
    const button = element("button", { title: help }, ...parts);
    return element("th", { className, onclick, scope: "col" }, button);
  });
  const fill = () => {
    headings.forEach((heading, index) => {
      const sign = block.order?.field === columns[index].field ? block.order.sign : 0;
      heading.ariaSort = sign ? (sign > 0 ? "ascending" : "descending") : null;
    });
    const shown = (block.order ? sorted(rows, block.order) : rows).slice(0, MOST_TABLE_ROWS);
    body.replaceChildren(
      ...shown.map((row) => element("tr", {}, ...columns.map((column) => cell(column, row)))),
    );
    if (shown.length < rows.length) {
      const text = `${rows.length - shown.length} more rows follow in this order.`;
      body.append(element("tr", {}, element("td", { colSpan: columns.length }, text)));
    }
  };
  fill();
  const head = element("thead", {}, element("tr", {}, ...headings));
  block.body.replaceChildren(element("table", {}, head, body));
}

const blocks = [...document.querySelectorAll("figure")].map((figure) => {
  const { data, ...block } = JSON.parse(figure.querySelector("script").textContent);
  const menus = block.views.map((view) => {
    const menu = element("select", { name: view });
    menu.onchange = () => {
      chosen.set(view, menu.value);
      redraw(figure);
    };
    const label = view[0].toUpperCase() + view.slice(1).replaceAll("_", " ");
    figure.querySelector(".menus").append(element("label", {}, label, menu));
    return menu;
  });
  return { ...block, figure, menus, rows: unpack(data), body: figure.querySelector(".body") };
});

let drawing = Promise.resolve();

// Draws each block whose choice has changed, one at a time so that the page stays responsive.
function redraw(first) {
  document.body.ariaBusy = "true";
  const queue = [...blocks].sort((a, b) => (b.figure === first) - (a.figure === first));
  const mine = (drawing = drawing.then(async () => {
    for (const block of queue) {
      const rows = choose(block);
      const choice = JSON.stringify(block.menus.map((menu) => menu.value));
      if (choice === block.choice) continue;
      block.choice = choice;
      try {
        await (block.spec ? drawChart : drawTable)(block, rows);
      } catch (error) {
        console.error(error);
        block.body.textContent = `This could not be drawn: ${error.message}`;
      }
      await new Promise((resume) => setTimeout(resume));
    }
    if (drawing === mine) document.body.ariaBusy = "false";
  }));
}

redraw();
