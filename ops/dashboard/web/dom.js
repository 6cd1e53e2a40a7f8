// Building and updating elements. Text only ever goes in as text nodes and attribute values.

const $ = (id) => document.getElementById(id);

// el("p.note", {title: "…"}, children…) leaves out children that are false, null or "".
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = ["svg", "path", "rect", "g"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [attribute, value] of Object.entries(children.shift())) node.setAttribute(attribute, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// show makes parent's children look like the given ones, and touches only what
// differs, so that focus, selected text and an open menu survive a refresh.
function show(parent, ...children) {
  const focusWasInside = parent.contains(document.activeElement);
  patchChildren(parent, el("div", ...children));
  if (focusWasInside && !parent.contains(document.activeElement)) {
    parent.closest("section")?.querySelector("h2").focus({ preventScroll: true });
  }
}

// A child with a data-id keeps its element wherever it moves. Others match by position.
function patchChildren(parent, model) {
  const idOf = (node, i) => `${node.nodeName} ${node.dataset?.id ?? i}`;
  const old = new Map([...parent.childNodes].map((node, i) => [idOf(node, i), node]));
  const wanted = [...model.childNodes].map((node, i) => {
    const kept = old.get(idOf(node, i));
    old.delete(idOf(node, i));
    return kept ? patch(kept, node) : node;
  });
  for (const node of old.values()) node.remove();

  // Moving an element takes its focus away, so the others move around that one.
  let cursor = parent.firstChild;
  for (const node of wanted) {
    if (node === cursor || node.contains(document.activeElement)) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

function patch(node, model) {
  if (node.isEqualNode(model)) return node;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return node;
  }
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patchChildren(node, model);
  return node;
}

// options takes [value, label] pairs.
const options = (pairs) => pairs.map(([value, label]) => el("option", { value, "data-id": value }, label));

// say puts a message in an .alert element. The tone is "good", "warn" or "bad".
function say(node, tone, text) {
  node.className = `alert ${tone}`;
  show(node, text);
}

// onPress leaves out the second click of a double click.
const onPress = (node, callback) => node.addEventListener("click", (event) => event.detail > 1 || callback(event));

// onRow calls back with the data-id of the row whose button was pressed.
function onRow(list, callback) {
  onPress(list, (event) => {
    const row = event.target.closest("button")?.closest("li");
    if (row) callback(row.dataset.id);
  });
}
