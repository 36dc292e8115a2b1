// Storylines as rows on one time axis. A bar's height is the square root of its share of the tallest.

const LANE_BARS = 90;

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function strip(heights, tallest, colour) {
  const [first, last] = [heights.findIndex(Boolean), heights.findLastIndex(Boolean)];
  const shapes = heights.map((count, bar) => {
    const height = Math.max(0.1, Math.sqrt(count / tallest));
    return count ? `M${bar + 0.06},${(1 - height) / 2}h.88v${height}h-.88z` : "";
  });
  const picture = svg("svg", { viewBox: `0 0 ${heights.length} 1`, preserveAspectRatio: "none", "aria-hidden": true });
  picture.append(
    svg("path", { d: `M${first + 0.5},.485H${last + 0.5}v.03H${first + 0.5}z`, fill: GREY }),
    svg("path", { d: shapes.join(""), fill: colour }),
  );
  return picture;
}

// A name of many of the largest storylines, such as the home country's, tells none apart.
const largestWords = storylines.filter((storyline) => storyline.size > 1).slice(0, 200).map(wordsOf);
const isEverywhere = (name) =>
  largestWords.filter((words) => words.includes(name)).length > Math.max(5, largestWords.length / 5);

// One name of each kind, if one headline in twenty bears it out, and then keywords.
function leadingWords({ persons, locations, organizations, keywords, documents }) {
  const headlines = documents.slice(0, 200).map(searchable);
  const isBorneOut = (name) => 20 * headlines.filter(matcher(name.split(" ").at(-1))).length >= headlines.length;
  const isTelling = (name) => !isEverywhere(name) && isBorneOut(name);
  const names = [persons, locations, organizations].flatMap((listed) => listed.find(isTelling) ?? []);
  return [...names, ...keywords.slice(0, 6 - names.length)].map(text);
}

function facts(storyline, total = storyline.size) {
  const size = counted(storyline.size, "document");
  return dotted(
    h("b", total < storyline.size ? `${number(total)} of ${size}` : size),
    span(storyline.start, storyline.end),
    storyline.group && text(storyline.group),
  );
}

// `filters` go along into a storyline's page.
function laneList(lanes, range, filters, step) {
  const peak = (lane) => Math.max(...bars(lane.counts, range, LANE_BARS));
  const tallest = lanes.reduce((most, lane) => (lane.total > most ? Math.max(most, peak(lane)) : most), 1);
  const draw = ({ storyline, counts, total, colour, found }) =>
    h("li.lane",
      h("div",
        h("h3", h("a.stop", { href: address({ ...filters, storyline: storyline.id }) }, text(storyline.headline))),
        h("p.quiet", badge(storyline.mark), " ", facts(storyline, total)),
        h("p.quiet", found ? ["Found in: ", text(found.headline)] : dotted(leadingWords(storyline))),
      ),
      strip(bars(counts, range, LANE_BARS), tallest, colour ?? "#7b8794"),
    );
  const middle = range[1] - range[0] > 3 ? Math.round(sum(range) / 2) : range[0];
  const ends = [...new Set([range[0], middle, range[1]])].map((period) => h("span", when(about.periods[period])));
  return [h("div.lane.axis", h("span"), h("div.quiet", ends)), paged("ol.lanes", lanes, draw, step)];
}
