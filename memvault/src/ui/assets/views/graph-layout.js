// Deterministic force-directed layout: linked boxes are close together and no boxes overlap.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

const ITERATION_COUNT = 400;
const GAP = { x: 26, y: 26 };
/** Horizontal distances are divided by this, because boxes are wider than they are tall. */
const HORIZONTAL_SCALE = 2.4;
const LINK_LENGTH = 75;
const REPULSION = 1900;
/** The maximum factor by which a small graph is expanded to fill the viewport. */
const MAX_EXPANSION_FACTOR = 1.35;
const GOLDEN_ANGLE = 2.39996;

/**
 * Sets `x` and `y`, the centre, of each of `boxes`.
 * @param {Box[]} boxes
 * @param {[Box, Box][]} links
 * @param {{width: number, height: number}} viewport
 */
export function layoutGraph(boxes, links, viewport) {
  boxes.forEach((box, index) => {
    box.x = Math.cos(index * GOLDEN_ANGLE) * Math.sqrt(index) * 40 * HORIZONTAL_SCALE;
    box.y = Math.sin(index * GOLDEN_ANGLE) * Math.sqrt(index) * 40;
  });
  const pairs = boxes.flatMap((a, index) => boxes.slice(index + 1).map((b) => [a, b]));
  // The aspect ratio is at least 1, because a narrower layout has more link crossings. A narrow viewport scrolls.
  const horizontalGravity = (HORIZONTAL_SCALE / Math.max(1, viewport.width / viewport.height)) ** 1.2;
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    const temperature = 1 - iteration / ITERATION_COUNT;
    for (const [a, b] of pairs)
      applyPairForce(a, b, (distance) => (temperature * REPULSION) / Math.max(distance, 20) ** 1.5);
    for (const [a, b] of links) applyPairForce(a, b, (distance) => temperature * 0.2 * (LINK_LENGTH - distance));
    for (const box of boxes) {
      box.x *= 1 - 0.07 * temperature * horizontalGravity;
      box.y *= 1 - 0.07 * temperature;
    }
    // Overlaps are allowed at higher temperatures, which reduces link crossings.
    if (temperature < 0.5) {
      for (const link of links) for (const box of boxes) resolveLinkOverlap(box, link);
      pairs.forEach(([a, b]) => resolveOverlap(a, b));
    } else if (iteration % 20 === 0) pairs.forEach(([a, b]) => swapIfShorter(a, b, links));
  }
  for (
    let iteration = 0;
    iteration < ITERATION_COUNT && pairs.filter(([a, b]) => resolveOverlap(a, b)).length;
    iteration++
  );
  expandAlongAxis(boxes, "x", "width", viewport.width);
  expandAlongAxis(boxes, "y", "height", viewport.height);
}

/**
 * Swaps `a` and `b` if that shortens their links. The forces alone cannot leave this local minimum.
 * @param {Box} a
 * @param {Box} b
 * @param {[Box, Box][]} links
 */
function swapIfShorter(a, b, links) {
  const incidentLinks = links.filter(([from, to]) => from === a || from === b || to === a || to === b);
  const sumSquaredLengths = () =>
    incidentLinks.reduce(
      (sum, [from, to]) => sum + ((to.x - from.x) / HORIZONTAL_SCALE) ** 2 + (to.y - from.y) ** 2,
      0,
    );
  const swapPositions = () => ([a.x, a.y, b.x, b.y] = [b.x, b.y, a.x, a.y]);
  const initialCost = sumSquaredLengths();
  swapPositions();
  if (sumSquaredLengths() >= initialCost) swapPositions();
}

/**
 * Moves `box` away from a link that passes behind it and would appear to be attached to it.
 * @param {Box} box
 * @param {[Box, Box]} link
 */
function resolveLinkOverlap(box, [from, to]) {
  const [dx, dy, x, y] = [to.x - from.x, to.y - from.y, box.x - from.x, box.y - from.y];
  const length = Math.hypot(dx, dy) || 1;
  const [parallelOffset, perpendicularOffset] = [(x * dx + y * dy) / length, (y * dx - x * dy) / length];
  const overlap =
    (Math.abs(dy) * box.width + Math.abs(dx) * box.height) / length / 2 + 8 - Math.abs(perpendicularOffset);
  if (box === from || box === to || parallelOffset < 0 || parallelOffset > length || overlap < 0) return;
  const step = ((Math.sign(perpendicularOffset) || 1) * overlap * 0.15) / length;
  displacePair(from, box, -dy * step, dx * step);
  displacePair(to, box, -dy * step, dx * step);
}

/**
 * @param {Box[]} boxes
 * @param {"x" | "y"} axis
 * @param {"width" | "height"} size
 * @param {number} availableLength
 */
function expandAlongAxis(boxes, axis, size, availableLength) {
  const centres = boxes.map((box) => box[axis]);
  const usableLength = availableLength - Math.max(...boxes.map((box) => box[size]));
  const factor = Math.min(MAX_EXPANSION_FACTOR, usableLength / (Math.max(...centres) - Math.min(...centres)));
  if (factor > 1) boxes.forEach((box) => (box[axis] *= factor));
}

/**
 * @param {Box} a
 * @param {Box} b
 * @param {(distance: number) => number} computeForce A positive result moves `a` and `b` apart.
 */
function applyPairForce(a, b, computeForce) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const distance = Math.hypot(dx / HORIZONTAL_SCALE, dy) || 1;
  const scale = computeForce(distance) / distance;
  displacePair(a, b, dx * scale, dy * scale);
}

/** @type {(a: Box, b: Box, dx: number, dy: number) => void} */
function displacePair(a, b, dx, dy) {
  [a.x, a.y, b.x, b.y] = [a.x - dx, a.y - dy, b.x + dx, b.y + dy];
}

/**
 * Separates `a` and `b` along the axis with the smaller overlap. Returns whether they overlapped.
 * @param {Box} a
 * @param {Box} b
 */
function resolveOverlap(a, b) {
  const overlapX = (a.width + b.width) / 2 + GAP.x - Math.abs(b.x - a.x);
  const overlapY = (a.height + b.height) / 2 + GAP.y - Math.abs(b.y - a.y);
  if (overlapX < 1 || overlapY < 1) return false;
  if (overlapX / HORIZONTAL_SCALE < overlapY) displacePair(a, b, (Math.sign(b.x - a.x) || 1) * overlapX * 0.5, 0);
  else displacePair(a, b, 0, (Math.sign(b.y - a.y) || 1) * overlapY * 0.5);
  return true;
}

/**
 * Returns the point at which the line from the centre of `box` to `other` crosses the border of `box`.
 * @param {Box} box
 * @param {Box} other
 */
export function getBorderPoint(box, other) {
  const [dx, dy] = [other.x - box.x, other.y - box.y];
  const scale = Math.min((box.width / 2 + 2) / Math.abs(dx), (box.height / 2 + 2) / Math.abs(dy));
  return { x: box.x + dx * scale, y: box.y + dy * scale };
}
