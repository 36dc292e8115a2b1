const CHANGES = ["new", "growing", "revived", "merged", "ended"];
const CHANGES_SHOWN = 3;
const form = byId("filters");

function prepareOverview() {
  const { documents, storylines: count } = about.totals;
  const model = about.model === "ddcrp" ? "dd-CRP" : "D²SEM";
  byId("summary").append(
    ...dotted(
      `${counted(documents, "document")} in ${counted(count, "storyline")}`,
      documents && span(about.periods[0], about.latest),
      about.dated && about.time_zone,
      `${model}, by ${about.granularity}`,
    ),
  );
  const groups = about.grouped ? [...new Set(storylines.map((storyline) => storyline.group || "(none)"))] : [];
  const choices = { source: about.sources, group: groups.sort(), mark: ["long", "short", "intermittent", "new"] };
  for (const [name, values] of Object.entries(choices)) {
    form.elements[name].append(...values.map((value) => h("option", { value }, value)));
    form.elements[name].parentElement.hidden = !values.length;
  }
  if (!about.dated) form.elements.from.type = form.elements.to.type = "number";
  const missing = Object.entries(about.left_out).map(([name, left]) => `${number(left)} ${name}`);
  byId("left-out").textContent = missing.length
    ? `Left out to keep this page small: ${missing.join(", ")}. The run's tables have them all.`
    : "Nothing was left out of this page.";
}

function changeCard(change) {
  const changed = storylines.filter((storyline) => storyline.change === change);
  const size = (storyline) => (change === "ended" ? storyline.size : storyline.added);
  const now = (storyline) => storyline.headline_now ?? storyline.headline;
  const item = (storyline) =>
    h("li",
      h("div",
        h("a.stop", { href: address({ storyline: storyline.id, reverse: 1 }) }, text(now(storyline))),
        now(storyline) !== storyline.headline && h("p.quiet", "In: ", text(storyline.headline)),
      ),
      h("span.quiet", change === "ended" || !storyline.added ? number(storyline.size) : `+${number(storyline.added)}`),
    );
  return h("div.card",
    h("h3", link({ change, size: 1 }, `${number(about.changes[change])} ${change}`)),
    h("ul", changed.sort((a, b) => size(b) - size(a) || b.size - a.size).slice(0, CHANGES_SHOWN).map(item)),
  );
}

function latestChanges() {
  const cards = CHANGES.filter((change) => about.changes[change]).map(changeCard);
  return cards.length && section(`Latest ${epochNoun}: ${when(about.latest)}`, h("div.cards", cards));
}

function largestChart(lanes, range, filters) {
  const largest = lanes.slice(0, COLOURS.length);
  largest.forEach((lane, rank) => (lane.colour = COLOURS[rank]));
  const series = largest.map(({ storyline, counts, colour }) => ({
    label: storyline.headline ?? storyline.id,
    href: address({ ...filters, storyline: storyline.id }),
    counts,
    colour,
  }));
  const others = lanes.slice(COLOURS.length).flatMap((lane) => [...lane.counts]);
  return volumeChart([...series, { label: "Other storylines", colour: "#e1e4e8", counts: others }], range);
}

// The table `timeline`: the post that stands for each storyline.
function postTimeline(lanes) {
  const draw = ({ storyline, colour }) =>
    h("li",
      h("p.quiet", colour && swatch(colour), dotted(storyline.time && when(storyline.time), counted(storyline.size, "post"))),
      h("a.stop", { href: address({ storyline: storyline.id }) }, text(storyline.headline)),
    );
  return paged("ol.timeline", lanes, draw, 100, (shown) => shown.sort((a, b) => a.storyline.turn - b.storyline.turn));
}

function showOverview(filters) {
  const { q, from, to, source, group, mark, change, within, view, order } = filters;
  const range = periodsBetween(from, to);
  const all = select(filters, range);
  // Single documents wait to be asked for, unless they are all there is.
  const least = Number(filters.size) || (q || all.every((lane) => lane.total < 2) ? 1 : 2);
  const lanes = all.filter((lane) => lane.total >= least);
  for (const field of form.elements) if (field.value !== (filters[field.name] ?? "")) field.value = filters[field.name] ?? "";
  form.elements.size.placeholder = least;

  const isFiltered = q || from || to || source || group || mark || change || within;
  const smaller = all.length - lanes.length;
  const status = h("p.quiet", { id: "status", role: "status" },
    dotted(
      counted(lanes.length, "storyline"),
      change && `${change} in the latest ${epochNoun}`,
      wholes.has(within) && [`in the ${wholes.get(within).level} “`, text(wholes.get(within).headline), "”"],
      smaller && link({ ...filters, size: 1 }, `show ${number(smaller)} smaller`),
      (isFiltered || filters.size) && link({ view }, "clear the filters"),
    ),
  );
  const tab = (name, label) => h("a", { href: address({ ...filters, view: name }), "aria-current": view === name }, label);
  const chart = lanes.length && largestChart(lanes, range, { q, from, to, source });
  if (ORDERS.has(order)) lanes.sort(ORDERS.get(order));
  const list = () => (view === "timeline" ? postTimeline(lanes) : laneList(lanes, range, { q, from, to, source }, 40));
  byId("results").replaceChildren(
    ...present([
      !isFiltered && latestChanges(),
      section(
        about.model === "ddcrp" ? [tab(undefined, "Over time"), tab("timeline", "Timeline of posts")] : "Over time",
        status,
        lanes.length ? [chart, list()] : h("p", about.totals.documents ? "Nothing matches." : "The run has no documents yet."),
      ),
    ]),
  );
  document.title = "Storylines";
}
