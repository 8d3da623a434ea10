/** Draws icon.svg as a bitmap, because Chromium accepts only bitmaps as toolbar icons. */
export function drawIcon() {
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(32, 32).getContext("2d")
  );
  Object.assign(context, {
    fillStyle: "#4f5bd5",
    strokeStyle: "#fff",
    lineWidth: 3,
    lineCap: "round",
    lineJoin: "round",
  });
  context.roundRect(0, 0, 32, 32, 8);
  context.fill();
  context.stroke(new Path2D("M9 22V11l7 7 7-7v11"));
  return context.getImageData(0, 0, 32, 32);
}
