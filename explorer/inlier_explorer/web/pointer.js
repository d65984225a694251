// Clicking and zooming a plot without a mouse.
import {el} from "./dom.js"

export class KeyboardPointer {
  constructor(cell) {
    this.cell = cell
    this.mark = el("div.pointer", {hidden: true})
    const body = cell.canvas.parentElement
    body.setAttribute("role", "application")
    body.setAttribute("aria-label", `${cell.plot.title}. Enter shows a pointer; arrow keys move it, and Enter clicks.`)
    Object.assign(body, {
      tabIndex: 0,
      onkeydown: (event) => this.press(event),
      onblur: () => (this.mark.hidden = true),
    })
    body.append(this.mark)
  }

  press(event) {
    const {bbox} = this.cell.view.frame
    const step = event.shiftKey ? 1 : 8
    const move = (dx, dy) => () => this.moveTo(this.sx + dx * step, this.sy + dy * step)
    const actions = this.mark.hidden ? {Enter: () => this.moveTo(this.sx ?? bbox.hcenter, this.sy ?? bbox.vcenter)} : {
      ArrowLeft: move(-1, 0), ArrowRight: move(1, 0), ArrowUp: move(0, -1), ArrowDown: move(0, 1),
      Enter: () => this.cell.tap(this.sx, this.sy),
      Escape: () => (this.mark.hidden = true),
      ...(this.cell.plot.zoom && {"+": () => this.zoom(0.5), "-": () => this.zoom(2)}),
    }
    if (!actions[event.key]) return
    event.preventDefault()
    event.stopPropagation()
    actions[event.key]()
  }

  moveTo(sx, sy) {
    const {left, right, top, bottom} = this.cell.view.frame.bbox
    this.sx = Math.min(Math.max(sx, left), right)
    this.sy = Math.min(Math.max(sy, top), bottom)
    this.mark.hidden = false
    this.mark.style.cssText = `left: ${this.sx}px; top: ${this.sy}px`
  }

  zoom(factor) {
    const {x_range, x_scale} = this.cell.view.frame
    const x = x_scale.invert(this.sx)
    x_range.setv({start: x + factor * (x_range.start - x), end: x + factor * (x_range.end - x)})
    this.cell.reportZoom()
  }
}
