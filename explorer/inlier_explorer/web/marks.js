// What the review draws over a plot: markers for flags beyond its edge, the chosen entry, and a drag.
import {el} from "./dom.js"

const [MARKER_PIXELS, CHOSEN_PIXELS, DRAG_PIXELS] = [12, 9, 4]

export class Marks {
  constructor(cell, review) {
    Object.assign(this, {cell, review})
    this.layer = el("div")
    this.band = el("div.band", {hidden: true})
    this.catcher = el("div.catcher", {
      hidden: true,
      onpointerdown: (event) => {
        this.catcher.setPointerCapture(event.pointerId)
        this.anchor = this.placeOf(event)
      },
      onpointermove: (event) => this.stretchTo(this.placeOf(event)),
      onpointerup: (event) => this.selectTo(this.placeOf(event)),
    })
    cell.canvas.after(el("div.marks", {}, this.layer, this.band, this.catcher))
    cell.view.repainted.connect(() => this.draw())
  }

  placeOf({clientX, clientY}) {
    const {x, y} = this.cell.canvas.getBoundingClientRect()
    return [clientX - x, clientY - y]
  }

  setSelecting(isSelecting) {
    Object.assign(this, {anchor: null})
    this.catcher.hidden = !isSelecting
    this.band.hidden = true
  }

  // A click, or Enter at the keyboard's pointer. While selecting, two of them are the corners.
  tap(place) {
    if (this.catcher.hidden) return this.select(place, place)
    if (this.anchor) return this.selectTo(place)
    this.anchor = place
    this.stretchTo(place)
  }

  stretchTo([x, y]) {
    if (!this.anchor) return
    const {top, bottom} = this.cell.view.frame.bbox
    this.band.hidden = false
    this.place(this.band, [this.anchor[0], x], this.review.flags.selects_stretches ? [top, bottom] : [this.anchor[1], y], 1)
  }

  selectTo(place) {
    const {anchor} = this
    if (anchor) this.select(anchor, Math.hypot(place[0] - anchor[0], place[1] - anchor[1]) < DRAG_PIXELS ? anchor : place)
  }

  select([x0, y0], [x1, y1]) {
    const {x_scale, y_scale} = this.cell.view.frame
    const ends = (scale, ...pixels) => pixels.map((pixel) => scale.invert(pixel)).sort((a, b) => a - b)
    const pixel = (scale, at) => Math.abs(scale.invert(at + 1) - scale.invert(at))
    this.review.select([...ends(x_scale, x0, x1), ...ends(y_scale, y0, y1)], [pixel(x_scale, x0), pixel(y_scale, y0)])
  }

  place(node, xs, ys, margin) {
    const [left, top] = [xs, ys].map((ends) => Math.min(...ends) - margin)
    const [width, height] = [xs, ys].map(([a, b]) => Math.abs(b - a) + 2 * margin)
    node.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`
    return node
  }

  draw() {
    const {review, cell: {plot, view}} = this
    const flags = review.isOnAnswer ? review.flags : null
    const isShown = review.current?.scrub == null || review.current.scrub === review.stage.scrub
    const box = flags?.plots.includes(plot.name) && review.isOpen && isShown && review.current?.box
    const {bbox, x_scale, y_scale} = view.frame
    const clip = (scale, ends, low, high) => ends.map((end) => Math.min(Math.max(scale.compute(end), low), high))
    const overlaps = (scale, ends, low, high) => ends.some((end) => scale.compute(end) >= low) && ends.some((end) => scale.compute(end) <= high)
    const axes = box ? [[x_scale, box.slice(0, 2), bbox.left, bbox.right], [y_scale, box.slice(2), bbox.top, bbox.bottom]] : []
    const chosen = box && axes.every((axis) => overlaps(...axis))
      ? [this.place(el("div.chosen"), ...axes.map((axis) => clip(...axis)), CHOSEN_PIXELS)] : []
    this.layer.replaceChildren(...chosen, ...this.edgeMarkers(flags?.marks[plot.name]))
  }

  // Those above or below a series get a marker at their x. Otherwise, each edge has one.
  edgeMarkers({x = [], y = []} = {}) {
    const {bbox, x_scale, y_scale} = this.cell.view.frame
    const markers = new Map()
    for (let i = 0; i < x.length; i++) {
      const [sx, sy] = [x_scale.compute(x[i]), y_scale.compute(y[i])]
      const side = sx < bbox.left ? "left" : sx > bbox.right ? "right" : sy < bbox.top ? "top" : sy > bbox.bottom ? "bottom" : null
      if (!side) continue
      const isSide = side === "left" || side === "right"
      const at = isSide ? [bbox[side], bbox.vcenter] : [this.review.flags.selects_stretches ? sx : bbox.hcenter, bbox[side]]
      const key = side + Math.round(at[0] / MARKER_PIXELS)
      if (!markers.has(key)) markers.set(key, {side, count: 0, at})
      markers.get(key).count++
    }
    return [...markers.values()].map(({side, count, at}) => el(`i.edge.${side}`, {
      style: `left: ${at[0]}px; top: ${at[1]}px`, "data-count": count, title: `${count} flagged beyond this edge`,
    }))
  }

  // A map keeps its shape, so it shows more than `view` along one axis.
  bringIntoView([left, right, bottom, top]) {
    const {x_range, y_range, match_aspect} = this.cell.view.model
    const [width, height] = [x_range.end - x_range.start, y_range.end - y_range.start]
    const factor = Math.max((right - left) / width, (top - bottom) / height)
    const show = (range, low, high, size) => {
      const reach = (match_aspect ? factor * size : high - low) / 2
      // Or a range that follows the data would spring back.
      range.have_updated_interactively = true
      range.setv({start: (low + high) / 2 - reach, end: (low + high) / 2 + reach})
    }
    show(x_range, left, right, width)
    if (!y_range.tags.includes("follows")) show(y_range, bottom, top, height)
    if (this.cell.plot.zoom) this.cell.reportZoom()
  }
}
