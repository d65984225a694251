// Cells as one canvas, with their titles and legends, which Bokeh does not know of, where they are on the page.
import {el} from "./dom.js"

export function pictureOf(cells, look) {
  const boxes = cells.map((cell) => cell.element.getBoundingClientRect())
  const [left, top] = ["left", "top"].map((edge) => Math.min(...boxes.map((box) => box[edge])))
  const [right, bottom] = ["right", "bottom"].map((edge) => Math.max(...boxes.map((box) => box[edge])))
  const scale = Math.max(devicePixelRatio, 1)
  const picture = el("canvas", {width: (right - left) * scale, height: (bottom - top) * scale})
  const pen = picture.getContext("2d")
  const place = (node) => {
    const {x, y, width, height} = node.getBoundingClientRect()
    return [x - left, y - top, width, height]
  }
  const write = (text, node, x = place(node)[0]) => {
    const [, y, , height] = place(node)
    const {fontWeight, fontSize, fontFamily} = getComputedStyle(node)
    Object.assign(pen, {fillStyle: look.color("ink"), font: `${fontWeight} ${fontSize} ${fontFamily}`, textBaseline: "middle"})
    pen.fillText(text, x, y + height / 2)
  }
  const drawKey = (key, node) => {
    const [x, y, width, height] = place(node)
    const colors = [key.color].flat().map((color) => (color === "ink" ? look.color("ink") : color))
    pen.globalAlpha = Number(getComputedStyle(node).opacity)
    colors.forEach((color, i) => {
      pen.fillStyle = color
      pen.fillRect(x + (i * width) / colors.length, y, width / colors.length, height)
    })
    pen.globalAlpha = 1
    write(key.label, node.parentElement, x + width + 4)
  }
  pen.scale(scale, scale)
  pen.fillStyle = look.color("paper")
  pen.fillRect(0, 0, right - left, bottom - top)
  for (const {plot, view, canvas, element} of cells) {
    pen.drawImage(view.export("png").canvas, ...place(canvas))
    write(plot.title, element.querySelector("h2"))
    element.querySelectorAll(".swatch").forEach((node, index) => {
      const key = plot.legend[index]
      if (!key.layer || look.shows(key)) drawKey(key, node)
    })
  }
  return picture
}
