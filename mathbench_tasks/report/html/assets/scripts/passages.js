// Showing a text. Its markup was made from escaped text, and is checked here once more before it joins the page.

const MATHML = "http://www.w3.org/1998/Math/MathML";
const PROSE = new Set("p br hr em strong code samp h5 h6 ul ol li blockquote table thead tbody tr th td".split(" "));

function harmless(element) {
  const known = element.namespaceURI === MATHML || PROSE.has(element.localName);
  return known && element.getAttributeNames().every((name) => !/^on|href|src|^id$/.test(name));
}

function passage({ raw, html }, asRaw = false) {
  if (html !== undefined && !asRaw) {
    const inert = document.createElement("template");
    inert.innerHTML = html;
    if ([...inert.content.querySelectorAll("*")].every(harmless)) return make("div", { class: "passage" }, inert.content);
  }
  return make("div", { class: asRaw ? "passage plain raw" : "passage plain" }, raw);
}

function figuresOf(checksums, first = 1) {
  const holder = make("div", { class: "figures" });
  checksums.forEach(async (checksum, place) => {
    const name = `Figure ${first + place}`;
    const figure = holder.appendChild(make("figure", {}));
    const { source, missing } = await unpack(`figure-${checksum}`);
    const caption = make("figcaption", {}, missing ? `${name} is not in this page: ${missing}` : name);
    figure.append(...(missing ? [] : [make("img", { src: source, alt: name, tabindex: -1 })]), caption);
  });
  return holder;
}
