const OUTSIDE = [226, 230, 235];

function pixelsOf(id, [width, height]) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  context.imageSmoothingQuality = "high";
  context.drawImage(document.getElementById(id), 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

function sample({ data, width, height }, x, y, colour) {
  x = Math.min(Math.max(x, 0), width - 1);
  y = Math.min(Math.max(y, 0), height - 1);
  const across = x % 1, down = y % 1, at = 4 * (Math.floor(y) * width + Math.floor(x));
  const right = across ? 4 : 0, below = down ? 4 * width : 0;
  for (let c = 0; c < 3; c++) {
    const top = data[at + c] * (1 - across) + data[at + right + c] * across;
    const bottom = data[at + below + c] * (1 - across) + data[at + below + right + c] * across;
    colour[c] = Math.round(top * (1 - down) + bottom * down);
  }
}

// Channel c after the tone edit: itself, plus a curve of each channel, plus a share of the largest and the smallest.
function toned(colour, c, weights) {
  const knots = (weights.length - 2) / 3;
  const high = Math.max(colour[0], colour[1], colour[2]), low = Math.min(colour[0], colour[1], colour[2]);
  let level = colour[c] + (high * weights[3 * knots][c] + low * weights[3 * knots + 1][c]) / 255;
  for (let from = 0; from < 3; from++) {
    const place = (colour[from] * (knots - 1)) / 255, knot = Math.min(Math.floor(place), knots - 2);
    const row = from * knots + knot;
    level += weights[row][c] + (place - knot) * (weights[row + 1][c] - weights[row][c]);
  }
  return Math.min(Math.max(Math.round(level), 0), 255);
}

function draw(views) {
  const plan = JSON.parse(views.dataset.plan), [width, height] = plan.size, m = plan.toSource;
  const source = pixelsOf(plan.before, plan.sourceSize), after = pixelsOf(plan.after, plan.size);
  const before = new ImageData(width, height), difference = new ImageData(width, height), colour = [0, 0, 0];
  const [old, now, gaps] = [before.data, after.data, difference.data];
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at += 4) {
      const depth = m[6] * x + m[7] * y + m[8];
      const u = (m[0] * x + m[1] * y + m[2]) / depth, v = (m[3] * x + m[4] * y + m[5]) / depth;
      const reached = u >= -0.5 && v >= -0.5 && u < source.width - 0.5 && v < source.height - 0.5;
      let gap = 0;
      if (reached) sample(source, u, v, colour);
      for (let c = 0; reached && c < 3; c++) {
        gap = Math.max(gap, Math.abs((plan.tone ? toned(colour, c, plan.tone) : colour[c]) - now[at + c]));
      }
      for (let c = 0; c < 3; c++) {
        old[at + c] = reached ? colour[c] : OUTSIDE[c];
        gaps[at + c] = reached ? gap * plan.gain : OUTSIDE[c];
      }
      old[at + 3] = gaps[at + 3] = 255;
    }
  }
  for (const [name, image] of Object.entries({ before, after, difference })) {
    views.querySelector(`.${name} canvas`).getContext("2d").putImageData(image, 0, 0);
  }
  views.classList.add("drawn");
}

const waiting = () => document.querySelectorAll(".views:not(.drawn)");
// One link at a time, so that a long report can be read at once.
const drawNext = () => waiting().length && (draw(waiting()[0]), setTimeout(drawNext));
addEventListener("load", drawNext);
addEventListener("beforeprint", () => waiting().forEach(draw));
addEventListener("input", ({ target }) => target.closest(".views")?.style.setProperty("--split", `${target.value}%`));
