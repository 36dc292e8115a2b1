const PLURALS = { incident: "incidents", story: "stories", theme: "themes" };
const PARTS_SHOWN = 8;
const levelNoun = (count, level) => `${number(count)} ${count === 1 ? level : PLURALS[level]}`;

function wordList(item) {
  const rows = Object.entries(CHANNELS).filter(([channel]) => item[channel].length);
  const words = (channel) => item[channel].map((word) => link({ q: word }, text(word)));
  return h("dl.words", rows.map(([channel, name]) => h("div", h("dt", name), h("dd", words(channel)))));
}

// Under its event's date, a document gives only its time of day.
function credit({ time, source, copy, late }) {
  const moment = time && (about.epoch === "1d" ? time.slice(11) : when(time));
  return dotted(moment, source && text(source), copy && "copy", late && "arrived late");
}

const documentItem = (item) => h("li", outsideLink(item.url, text(item.headline)), " ", h("span.quiet", credit(item)));
const inTimeOrder = (items) => items.sort((a, b) => a.turn - b.turn);

// The documents are drawn when first opened.
function documentList(documents, label, isOpen) {
  const details = h("details", h("summary", label));
  const fill = () => details.children.length > 1 || details.append(...paged("ul.documents", documents, documentItem, 50));
  details.addEventListener("toggle", fill);
  if (isOpen) fill();
  details.open = isOpen;
  return details;
}

// An epoch has no event if all its documents came late, or if the event was left out.
function eventItem({ step, event, documents }, isNarrowed) {
  const lead = isNarrowed || !event ? documents[0] : documents.find((item) => item.headline === event.headline);
  const others = inTimeOrder(documents.filter((item) => item !== lead));
  const missing = event && !isNarrowed ? event.size - documents.length : 0;
  const start = event?.start ?? (about.epochs_per_period > 1 && lead.time);
  return h("li.event",
    h("p.date",
      h("b", capitalised(when(start || about.periods[periodOf(step)]))),
      event && h("span.quiet", counted(event.size, "document")),
    ),
    h("div",
      h("h3.stop", { tabindex: -1 }, outsideLink(lead?.url, text((lead ?? event).headline))),
      lead && h("p.quiet", credit(lead)),
      event && wordList(event),
      others.length && documentList(others, `${number(others.length)} more`, others.length <= 3),
      missing > 0 && h("p.quiet", `${number(missing)} left out of this page.`),
    ),
  );
}

function eventSection(storyline, filters) {
  const { q, from, to, source, part, reverse } = filters;
  const [first, last] = periodsBetween(from, to);
  // A storyline that the query names is shown whole.
  const matches = q && !matcher(q)(searchable(storyline)) ? matcher(q) : null;
  const isNarrowed = Boolean(source || part || matches);
  const fits = (item) => (!source || item.source === source) && (!part || item.parts.includes(part));
  const epochs = new Map(storyline.events.map((event) => [event.step, { step: event.step, event, documents: [] }]));
  for (const item of storyline.documents.filter((item) => fits(item) && (!matches || matches(searchable(item))))) {
    if (!epochs.has(item.step)) epochs.set(item.step, { step: item.step, documents: [] });
    epochs.get(item.step).documents.push(item);
  }
  const shown = [...epochs.values()]
    .filter(({ step }) => first <= periodOf(step) && periodOf(step) <= last)
    .filter(({ event, documents }) => documents.length || !(source || part) && (!matches || matches(searchable(event))))
    .sort((a, b) => (reverse ? b.step - a.step : a.step - b.step));
  const limits = dotted(matches && [`with “`, text(q), "”"], source && ["from ", text(source)], part && `in ${part}`, (from || to) && `${from ?? "…"} to ${to ?? "…"}`);
  const missing = storyline.size - storyline.documents.length;
  return section("Events",
    h("p.quiet",
      dotted(
        limits.length && h("span", "Only ", limits, ": ", link({ storyline: storyline.id }, "show all")),
        shown.length > 1 && link({ ...filters, reverse: reverse ? "" : 1 }, reverse ? "Earliest first" : "Latest first"),
        missing && `${number(missing)} of its documents are left out of this page`,
      ),
    ),
    shown.length ? paged("ol.events", shown, (epoch) => eventItem(epoch, isNarrowed), 30) : limits.length && h("p", "Nothing matches."),
  );
}

// Its largest parts at one level below, in time order.
function partSection(storyline, level, index) {
  const parts = storyline.parts.filter((part) => part.level === level);
  const count = storyline.part_counts[index];
  const isTimeline = about.model === "ddcrp" && level === "incident";
  const noun = isTimeline ? "post" : "document";
  const draw = (part) =>
    h("li",
      h("p.quiet", dotted(part.time && when(part.time), counted(part.size, noun))),
      link({ storyline: storyline.id, part: part.id }, text(part.headline)),
    );
  const single = storyline.single_counts[index];
  const singles = single === count ? `, ${count > 1 ? "each " : ""}` : `, ${number(single)} of them `;
  return section(isTimeline ? "Timeline of posts" : capitalised(PLURALS[level]),
    h("p.quiet",
      `It holds ${levelNoun(count, level)}${single ? `${singles}with one ${noun}` : ""}.`,
      parts.length && count > Math.min(parts.length, PARTS_SHOWN) && " The largest:",
    ),
    paged("ol.timeline", parts, draw, PARTS_SHOWN, inTimeOrder),
  );
}

function wholeSection(storyline, level, index) {
  const whole = wholes.get(storyline.wholes[index]);
  const others = storylines.filter((other) => other !== storyline && other.wholes[index] === storyline.wholes[index]);
  const draw = (other) => h("li", link({ storyline: other.id }, text(other.headline)), h("p.quiet", facts(other)));
  return section(`Its ${level}`,
    whole
      ? h("p", link({ within: whole.id, size: 1 }, text(whole.headline)), " ", h("span.quiet", `· ${levelNoun(whole.members, about.granularity)}`))
      : !others.length && h("p.quiet", `No other ${about.granularity} on this page shares it.`),
    others.length && paged("ol.timeline", others, draw, 5),
  );
}

function mergeSection({ merges }) {
  const draw = (merge) => h("li", h("p.quiet", dotted(when(merge.start), `absorbed ${merge.absorbed}`)), text(merge.headline));
  return merges.length && section("Merges", paged("ol.timeline", merges, draw, 5));
}

function weightSection({ weights, memory }) {
  return weights.length && section("What it depends on",
    h("p.quiet",
      swatch(COLOURS[0]), "Learned ", swatch(COLOURS[1]), "Fixed decay. ",
      `The share of the weight on each earlier ${epochNoun}, averaged over its events.`,
      memory && ` The mean lag of its keywords is ${memory.toFixed(1)}.`,
    ),
    h("div.weights", weights.map(weightsChart)),
  );
}

// On a phone the side column comes after all the events.
function jumpTo(target) {
  const button = h("button", { type: "button" }, target.firstChild.textContent);
  button.addEventListener("click", () => target.scrollIntoView());
  return button;
}

function showStoryline(filters) {
  const storyline = storylineById.get(filters.storyline);
  const back = h("nav", h("a", { id: "back", href: overview.address }, "← All storylines"));
  if (!storyline) {
    const cause = "It may have been left out, or belong to another run.";
    return byId("storyline").replaceChildren(back, h("h1", { tabindex: -1 }, "No such storyline here"), h("p", cause));
  }
  const range = [storyline.periods[0], storyline.periods.at(-1)];
  const series = { label: "Documents", colour: COLOURS[0], counts: volume(storyline, range) };
  const copies = storyline.size - storyline.distinct;
  const aside = h("aside",
    storyline.size > 1 && about.below.map((level, index) => partSection(storyline, level, index)).reverse(),
    about.above.map((level, index) => wholeSection(storyline, level, index)),
    mergeSection(storyline),
    weightSection(storyline),
  );
  byId("storyline").replaceChildren(
    ...present([
      back,
      h("h1", { tabindex: -1 }, text(storyline.headline)),
      h("p.quiet", badge(storyline.mark), " ", dotted(h("span", facts(storyline)), copies && `${number(copies)} copied`, storyline.id)),
      wordList(storyline),
      range[1] > range[0] && volumeChart([series], range),
      h("p.jumps", [...aside.children].map(jumpTo)),
      h("div.columns",
        eventSection(storyline, filters),
        aside,
      ),
    ]),
  );
  document.title = storyline.headline ?? storyline.id;
}
