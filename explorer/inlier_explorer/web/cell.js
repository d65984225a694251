// One cell of the grid: a title, a legend, and a figure, a table or a text.
import {el, emOf, iconButton, onResize, saveBlob, setIcon, tableElement} from "./dom.js"
import {pictureOf} from "./picture.js"
import {KeyboardPointer} from "./pointer.js"

const SMALLEST_TYPE_PIXELS = 10

export function swatch({color, mark}) {
  const paint = (name) => (name === "ink" ? "var(--ink)" : name)
  const node = el(`span.swatch.${Array.isArray(color) ? "ramp" : mark}`)
  node.style.setProperty("--mark", Array.isArray(color) ? `linear-gradient(90deg, ${color})` : paint(color))
  return node
}

export class Cell {
  constructor(plot, stage) {
    this.plot = plot
    this.stage = stage
    this.canvas = el("div.canvas")
    this.saveButton = iconButton("save", `Save “${plot.title}” as an image`, () => this.save())
    this.saveButton.hidden = !plot.figure
    this.caption = plot.caption ? el("figcaption", {}, plot.caption) : null
    this.element = el(
      "figure.cell",
      {"data-plot": plot.name, "aria-label": plot.title},
      el("div.heading", {}, el("h2", {}, plot.title), stage.isLive && el("span.hint", {}, plot.hint), this.saveButton),
      plot.legend.length > 0 && el("div.legend", {}, plot.legend.map((key) => this.legendEntry(key))),
      el("div.body", {}, this.canvas, el("p.veil", {}, "Shown after your prediction")),
      plot.scrub && stage.isLive ? this.scrubber() : null,
      this.caption,
    )
    this.element.style.cssText = `--width: ${plot.width}; --height: ${plot.height}; --shape: ${plot.shape}`
    this.element.classList.toggle("wide", plot.width > 6)
    this.element.classList.toggle("written", !plot.figure)
    this.element.classList.toggle("pictured", plot.shape > 0)
    this.element.classList.toggle("given", plot.given)
    this.element.classList.toggle("main", Boolean(plot.isMain))
    if (!plot.figure) onResize(this.canvas, () => this.fitTable())
  }

  legendEntry(key) {
    const {look} = this.stage
    const box = key.layer && el("input", {
      type: "checkbox", checked: look.shows(key), onchange: () => look.switchLayer(key.layer),
    })
    return el(box ? "label.key" : "span.key", {}, box || null, swatch(key), key.label)
  }

  scrubber() {
    this.position = el("output")
    this.slider = el("input", {type: "range", min: 0, max: 0, "aria-label": this.plot.scrub, oninput: () => this.scrub()})
    this.playButton = iconButton("play", "Play through these", () => this.setPlaying(this.timer == null))
    return el("div.scrubber", {}, this.playButton, this.plot.scrub, this.slider, this.position)
  }

  scrub() {
    this.showPosition()
    this.stage.lookAt({scrub: this.slider.valueAsNumber})
  }

  setPlaying(playing) {
    clearInterval(this.timer)
    this.timer = playing ? setInterval(() => this.advance(), 125) : null
    setIcon(this.playButton, playing ? "pause" : "play", playing ? "Pause these" : "Play through these")
  }

  advance() {
    if (!this.element.isConnected) return this.setPlaying(false)
    if (this.stage.fetching) return
    this.slider.value = (this.slider.valueAsNumber + 1) % (Number(this.slider.max) + 1)
    this.scrub()
  }

  showPosition() {
    this.position.value = `${this.slider.valueAsNumber + 1} / ${Number(this.slider.max) + 1}`
  }

  // Listen to the figure that Bokeh has drawn in this cell.
  attach(figures, figure) {
    this.view = figures.views.get(figure)
    if (this.plot.tap && this.stage.isLive) this.listen()
    if (this.plot.drag && this.stage.isLive) {
      figure.on_event("selectiongeometry", ({geometry: {x0, x1}, final}) => final && x0 !== x1 && this.report(x0, 0, [0, 0], x1))
    }
    if (navigator.maxTouchPoints > 0) this.leaveSwipes(figure.toolbar)
    if (this.plot.zoom) {
      figure.on_event("rangesupdate", () => this.reportZoom())
      figure.on_event("reset", () => this.stage.lookAt({zoom: null}))
    }
  }

  // A swipe scrolls the page. The tool that drags is on under a mouse, or once its button is pressed.
  leaveSwipes({gestures}) {
    const usual = gestures.pan.active
    if (!usual) return
    let isLent = false
    usual.active = false
    this.canvas.onpointerenter = ({pointerType}) => {
      isLent = pointerType === "mouse" && !gestures.pan.active
      if (isLent) usual.active = true
    }
    this.canvas.onpointerleave = () => {
      if (isLent) usual.active = false
    }
  }

  listen() {
    if (this.pointer) return
    this.view.model.on_event("tap", ({sx, sy}) => this.tap(sx, sy))
    this.pointer = new KeyboardPointer(this)
  }

  tap(sx, sy) {
    const {bbox, x_scale, y_scale} = this.view.frame
    if (!bbox.contains(sx, sy) || this.stage.interceptTap(this, [sx, sy]) || !this.plot.tap) return
    const [x, y] = [x_scale.invert(sx), y_scale.invert(sy)]
    this.report(x, y, [Math.abs(x_scale.invert(sx + 1) - x), Math.abs(y_scale.invert(sy + 1) - y)])
  }

  report(x, y, [x_per_pixel, y_per_pixel], x_end) {
    this.stage.tap({plot: this.plot.name, x, y, x_per_pixel, y_per_pixel, x_end, scrub: this.slider?.valueAsNumber})
  }

  reportZoom() {
    const {x_range, y_range} = this.view.model
    this.stage.lookAt({zoom: [x_range.start, x_range.end, y_range.start, y_range.end]})
  }

  zoomTo([left, right, bottom, top]) {
    if (!this.plot.zoom || left === right || bottom === top) return
    this.view.model.x_range.setv({start: left, end: right})
    this.view.model.y_range.setv({start: bottom, end: top})
    this.reportZoom()
  }

  // Back to the whole plot and the run's own picture.
  resetView() {
    if (this.slider) this.setPlaying(false)
    if (this.plot.zoom) this.view?.model.reset.emit()
  }

  fill(content) {
    if (content?.count != null) {
      if (!this.slider) return
      this.slider.max = content.count - 1
      this.slider.value = this.stage.view.scrub ?? content.value
      if (this.stage.view.scrub != null) this.stage.view.scrub = this.slider.valueAsNumber
      this.showPosition()
    } else if (!this.plot.figure) {
      const text = content?.text ?? ""
      this.scrubs = content?.scrubs ?? []
      const onChoose = this.scrubs.length > 0 && this.stage.isLive && ((row) => this.stage.choose(this.scrubs[row]))
      this.canvas.replaceChildren(content?.type === "Table" ? tableElement(content, onChoose) : el("p", {}, text))
      this.fitTable()
    } else if (this.caption) this.caption.textContent = content?.text ?? this.plot.caption
  }

  markRow(scrub) {
    if (!this.scrubs?.length) return
    this.canvas.querySelectorAll("tbody tr").forEach((row, index) => row.setAttribute("aria-current", this.scrubs[index] === scrub))
  }

  // A table that is a little too wide gets smaller type; only a much wider one scrolls.
  fitTable() {
    const table = this.canvas.querySelector(".table")
    if (!table) return
    table.style.fontSize = ""
    const room = table.clientWidth / table.scrollWidth
    if (room < 1) table.style.fontSize = `${Math.max(0.98 * room * emOf(table), SMALLEST_TYPE_PIXELS)}px`
  }

  save() {
    pictureOf([this], this.stage.look).toBlob((blob) => saveBlob(`${this.plot.name}.png`, blob))
  }
}
