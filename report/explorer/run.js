// The run's data. A `step` counts epochs from the first; a `period` is one epoch, or several in a long run.

async function unpacked(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const { about, tables } = await unpacked(byId("data").textContent);
const CHANNELS = { persons: "Who", locations: "Where", organizations: "Organizations", keywords: "Keywords" };
const lastPeriod = about.periods.length - 2; // one more start ends the last period

function records(name) {
  const { columns, rows } = tables[name];
  return rows.map((row) => {
    const record = {};
    columns.forEach((column, index) => (record[column] = row[index]));
    return record;
  });
}

const storylines = records("storylines");
const OWNED = ["events", "documents", "parts", "weights", "merges"];
for (const storyline of storylines) for (const name of OWNED) storyline[name] = [];
for (const name of OWNED) for (const record of records(name)) storylines[record.owner][name].push(record);
const wholes = new Map(records("wholes").map((whole) => [whole.id, whole]));

// An id that was absorbed still leads to its storyline.
const storylineById = new Map(
  storylines.flatMap((storyline) =>
    [storyline.id, ...storyline.merges.map((merge) => merge.absorbed)].map((id) => [id, storyline]),
  ),
);

const periodOf = (step) => Math.floor(step / about.epochs_per_period);
const wordsOf = (item) => Object.keys(CHANNELS).flatMap((channel) => item[channel]);
const epochNoun = about.dated ? ({ "1d": "day", "1w": "week", "1mo": "month" }[about.epoch] ?? "epoch") : "batch";
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

// An ISO date or time as it is written, which is in the run's time zone and not the reader's.
function when(start) {
  if (!about.dated) return `batch ${start}`;
  const clock = start.slice(11, 16);
  const day = `${Number(start.slice(8, 10))} ${MONTHS[start.slice(5, 7) - 1]} ${start.slice(0, 4)}`;
  return clock ? `${day}, ${clock}` : day;
}

const span = (start, end) => (start === end ? when(start) : `${when(start)} – ${when(end)}`);
