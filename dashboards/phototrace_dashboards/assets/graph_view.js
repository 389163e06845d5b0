const LEAST_AT_FIRST = 0.65; // Below this, names cannot be read.
const PADDING = 17;

export default function ({ data, parentElement, setTriggerValue }) {
  const view = parentElement.querySelector(".view");
  view.style.setProperty("--room", `${data.height}px`);
  if (view.drawn !== data.svg) {
    if (!view.drawn) wire(view, parentElement.querySelectorAll("button"));
    view.innerHTML = view.drawn = data.svg;
    view.firstElementChild.append(...data.lines.map((line) => target(line, setTriggerValue)));
    settle(view);
  }
  for (const link of view.querySelectorAll(".link")) {
    link.ariaPressed = link.ariaLabel === data.picked;
    if (link.ariaLabel === data.picked) reveal(view, link);
  }
}

// The drawing follows its frame until the user zooms.
function settle(view) {
  zoom(view, view.chosen ?? Math.max(LEAST_AT_FIRST, fitting(view)));
}

function target({ name, start, end }, setTriggerValue) {
  const line = document.createElementNS("http://www.w3.org/2000/svg", "path");
  const attributes = { d: `M${start} L${end}`, class: "link", role: "button", tabindex: 0, "aria-label": name };
  for (const entry of Object.entries(attributes)) line.setAttribute(...entry);
  line.onclick = () => setTriggerValue("pick", name);
  line.onkeydown = (event) => event.key === "Enter" && line.onclick();
  return line;
}

function fitting(view) {
  const { width, height } = view.firstElementChild.viewBox.baseVal;
  const room = document.fullscreenElement ? view.clientHeight : parseFloat(getComputedStyle(view).maxHeight);
  return Math.min(1, (view.offsetWidth - PADDING) / width, (room - PADDING) / height);
}

// Keeps what is in the middle there.
function zoom(view, scale) {
  const across = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  const down = view.scrollTop && (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
  const svg = view.firstElementChild;
  view.scale = Math.min(4, Math.max(0.02, scale));
  svg.style.width = `${svg.viewBox.baseVal.width * view.scale}px`;
  view.scrollTo(across * view.scrollWidth - view.clientWidth / 2, down * view.scrollHeight - view.clientHeight / 2);
  const hidden = view.scrollWidth > view.clientWidth + 1 || view.scrollHeight > view.clientHeight + 1;
  view.parentElement.querySelector(".more").hidden = !hidden;
  return view.scale;
}

// Scrolls the drawing alone, and leaves the page where it is.
function reveal(view, link) {
  const [box, frame] = [link.getBoundingClientRect(), view.getBoundingClientRect()];
  const x = (box.left + box.right - frame.left - frame.right) / 2;
  const y = (box.top + box.bottom - frame.top - frame.bottom) / 2;
  view.scrollBy(Math.abs(x) > frame.width * 0.45 ? x : 0, Math.abs(y) > frame.height * 0.45 ? y : 0);
}

function wire(view, buttons) {
  const frame = view.parentElement;
  const actions = {
    fit: () => (view.chosen = zoom(view, fitting(view))),
    screen: () => (document.fullscreenElement ? document.exitFullscreen() : frame.requestFullscreen()),
  };
  for (const button of buttons) {
    button.onclick = actions[button.dataset.zoom] ?? (() => (view.chosen = zoom(view, view.scale * button.dataset.zoom)));
  }
  frame.onfullscreenchange = () => ((view.chosen = undefined), settle(view));
  new ResizeObserver(() => requestAnimationFrame(() => settle(view))).observe(frame);
  view.onpointermove = (event) => event.buttons === 1 && view.scrollBy(-event.movementX, -event.movementY);
}
