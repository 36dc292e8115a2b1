// The address holds the whole state, so every view can be bookmarked and the back button works.

const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (values) => `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
const link = (values, ...label) => h("a", { href: address(values) }, ...label);

const folded = (value) => value.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// Whether a text has every word of the query, whatever its case or accents. In alphabets with spaces, a match
// starts a word.
function matcher(query) {
  const patterns = folded(query).split(/\s+/).filter(Boolean).map((word) => {
    const escaped = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return new RegExp(/^\p{Ll}/u.test(word) ? `(?<!\\p{Ll})${escaped}` : escaped, "u");
  });
  return (value) => patterns.every((pattern) => pattern.test(value));
}

const searchable = (item) =>
  (item.searchable ??= folded([item.id, item.headline, ...(item.keywords ? wordsOf(item) : [])].join("\n")));
const everything = (storyline) =>
  (storyline.everything ??= [storyline, ...storyline.events, ...storyline.documents].map(searchable).join("\n"));

// The first and last of the periods that overlap these dates or batches.
function periodsBetween(from, to) {
  const key = about.dated ? (start) => start.slice(0, 10) : Number;
  const starts = about.periods.map(key);
  const first = starts.findIndex((start, index) => !from || start >= key(from) || starts[index + 1] > key(from));
  const last = starts.findLastIndex((start) => !to || start <= key(to));
  return [first < 0 ? lastPeriod + 1 : first, Math.min(last, lastPeriod)];
}

// A storyline's documents in each period of the range, as a Map.
function volume(storyline, [first, last], source) {
  const counts = new Map();
  const wanted = source && about.sources.indexOf(source);
  storyline.periods.forEach((period, cell) => {
    if (period < first || period > last || (source && storyline.sources[cell] !== wanted)) return;
    counts.set(period, (counts.get(period) ?? 0) + storyline.counts[cell]);
  });
  return counts;
}

function laneOf(storyline, range, source) {
  const counts = volume(storyline, range, source);
  return { storyline, counts, total: sum([...counts.values()]) };
}

const ORDERS = new Map([
  ["latest", (a, b) => b.storyline.periods.at(-1) - a.storyline.periods.at(-1)],
  ["time", (a, b) => a.storyline.periods[0] - b.storyline.periods[0]],
]);

// The lanes that pass every filter but that of size. In a search, those named by the query come first.
function select({ q, source, group, mark, change, within }, range) {
  const matches = matcher(q ?? "");
  return storylines
    .filter((storyline) => !group || (storyline.group || "(none)") === group)
    .filter((storyline) => (!mark || storyline.mark === mark) && (!change || storyline.change === change))
    .filter((storyline) => !within || storyline.wholes.includes(within))
    .filter((storyline) => !q || matches(everything(storyline)))
    .map((storyline) => laneOf(storyline, range, source))
    .filter((lane) => lane.total)
    .map((lane) => {
      if (!q || matches(searchable(lane.storyline))) return lane;
      const found = [...lane.storyline.documents, ...lane.storyline.events].find((item) => matches(searchable(item)));
      return { ...lane, inPassing: true, found };
    })
    .sort((a, b) => !!a.inPassing - !!b.inPassing || b.total - a.total);
}
