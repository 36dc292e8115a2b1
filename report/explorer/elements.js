// Building blocks. Strings only ever become text nodes or attribute values, never markup.

const byId = (id) => document.getElementById(id);
const present = (nodes) => nodes.flat(Infinity).filter((node) => node);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
const sum = (values) => values.reduce((total, value) => total + value, 0);

// h("p.quiet", {id: "x"}, children...). The attributes are optional, and falsy children are dropped.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

// A user's text, in its own direction.
const text = (value) => h("bdi", value ?? "(no text)");
const dotted = (...parts) => present(parts).flatMap((part, index) => (index ? [" · ", part] : [part]));
const badge = (kind) => h(`span.badge.${kind}`, kind);
const section = (title, ...children) => h("section", h("h2", title), ...children);

function outsideLink(url, label) {
  if (!/^https?:\/\//i.test(url ?? "")) return label;
  return h("a.outside", { href: url, target: "_blank", rel: "noopener noreferrer" }, label);
}

// A list that draws its items a few at a time. `arrange` orders those that are shown.
function paged(selector, items, draw, step, arrange = (shown) => shown) {
  const list = h(selector);
  const more = h("button.more", { type: "button" });
  const drawn = new Map();
  function grow() {
    const added = items.slice(drawn.size, drawn.size + step);
    for (const item of added) drawn.set(item, draw(item));
    list.replaceChildren(...arrange([...drawn.keys()]).map((item) => drawn.get(item)));
    more.textContent = `Show more (${number(items.length - drawn.size)} left)`;
    more.hidden = drawn.size === items.length;
    return drawn.get(added[0]);
  }
  more.addEventListener("click", () => grow().querySelector("a, summary")?.focus());
  grow();
  return [list, more];
}
