// The grid of plots. It shows a run's fixed parts, one frame on top, and any fetched detail on top of that.
import {Cell} from "./cell.js"
import {el, emOf, onResize, TRACEBACK} from "./dom.js"
import {Figures} from "./figures.js"

function sameFields(a, b) {
  const names = Object.keys(a)
  return names.length === Object.keys(b).length && names.every((name) => a[name] === b[name])
}

// The plots that the user chose, in that order, in equal cells that fill the first screen.
function chosenPlots(plots, names) {
  const chosen = names.flatMap((name) => plots.filter((plot) => plot.name === name))
  const columns = Math.min(Math.ceil(Math.sqrt(chosen.length)), 4)
  const height = Math.max(Math.floor(12 / Math.ceil(chosen.length / columns)), 3)
  return chosen.map((plot) => ({...plot, width: 12 / columns, height}))
}

export class Stage {
  constructor(look, ask, {plots, onMove}) {
    Object.assign(this, {look, onMove, plotNames: plots})
    this.ask = ask // null in a saved replay
    this.isLive = ask != null
    this.grid = el("div.grid")
    this.credit = el("p.credit")
    this.element = el("div.stage", {}, this.grid, this.credit)
    this.cells = new Map()
    this.view = {}
    this.compared = {}
    this.clear()
    onResize(this.element, () => this.fit())
  }

  // `screen` is the height that the first screen of plots fills. By default, that is the stage's own.
  fit(screen = this.screen) {
    this.screen = screen
    const {clientHeight, offsetWidth, style, classList} = this.element
    if (!offsetWidth) return
    const ems = offsetWidth / emOf(this.element)
    style.setProperty("--screen", `${screen ?? clientHeight}px`)
    classList.toggle("halves", ems < 50)
    classList.toggle("single", ems < 36)
  }

  clear() {
    Object.assign(this, {fixed: {}, opening: null, detail: {}, frames: [], traces: null, index: -1, asked: null})
    this.outdate(false)
  }

  // The picture is of an earlier run. It fades until the new run's scene comes.
  outdate(isOutdated = true) {
    this.isOutdated = isOutdated
    this.element.classList.toggle("outdated", isOutdated)
  }

  // Show a reason in place of the plots.
  blank(reason) {
    this.remove()
    this.clear()
    Object.assign(this, {key: null, figures: null, cells: new Map(), view: {}})
    this.credit.textContent = ""
    this.grid.replaceChildren(el(reason.includes(TRACEBACK) ? "p.reason.traceback" : "p.reason", {role: "alert"}, reason))
  }

  async begin(scene) {
    const plots = this.plotNames ? chosenPlots(scene.plots, this.plotNames) : scene.plots
    if (!plots.length) return this.blank(`These settings have no plot ${this.plotNames.join(" or ")}.`)
    this.clear()
    this.view.point = null
    this.credit.textContent = scene.credit
    if (scene.key === this.key) return
    this.remove()
    this.fit()
    if (!plots.some((plot) => plot.given)) plots[0].given = true
    if (!this.plotNames) plots.find((plot) => plot.given).isMain = true
    Object.assign(this, {key: scene.key, view: {}, shown: new Map()})
    this.cells = new Map(plots.map((plot) => [plot.name, new Cell(plot, this)]))
    this.grid.replaceChildren(...[...this.cells.values()].map((cell) => cell.element))
    const figures = (this.figures = new Figures(scene.document))
    this.empty = new Map(figures.models.filter((model) => "data" in model.properties).map((source) => [source, source.data]))
    this.restyle()
    const drawn = scene.plots.filter((plot) => plot.figure).map((plot) => this.cells.get(plot.name))
    await figures.show(drawn.map((cell) => cell?.canvas))
    drawn.forEach((cell, index) => cell?.attach(figures, figures.roots[index]))
  }

  remove() {
    this.figures?.remove()
  }

  cellsInView() {
    const {top} = this.element.getBoundingClientRect()
    const bottom = top + (this.screen ?? this.element.clientHeight)
    return [...this.cells.values()].filter(({view, canvas}) => {
      const box = canvas.getBoundingClientRect()
      return view && box.width > 0 && box.height > 0 && box.bottom > top && box.top < bottom
    })
  }

  restyle() {
    this.fit()
    this.figures?.restyle(this.look)
    for (const cell of this.cells.values()) {
      for (const key of cell.plot.legend.filter((key) => key.layer)) {
        for (const model of this.figures.named.get(key.layer) ?? []) {
          if ("visible" in model.properties) model.visible = this.look.shows(key)
        }
      }
    }
  }

  // The server may now have more to say about what is on screen.
  forgetDetail() {
    if (this.asked != null) this.asked = "stale"
  }

  fix(updates) {
    this.forgetDetail()
    for (const [name, update] of Object.entries(updates)) {
      this.fixed[name] = update.type ? update : {...this.fixed[name], ...update}
    }
  }

  add(frame) {
    this.opening ??= {...this.fixed}
    this.frames.push(frame)
    this.traces = null
    // A link may name a point that the run has yet to reach.
    if (this.view.point != null && !Object.keys(this.detail).length) this.forgetDetail()
  }

  // The fit with the user's verdicts is one more frame, after the run's own.
  setRefit(frame) {
    if (this.frames.at(-1)?.isRefit) this.frames.pop()
    if (frame) this.frames.push({...frame, isRefit: true})
    this.traces = null
    this.forgetDetail()
  }

  // What is drawn of the pinned run.
  setCompared(updates) {
    for (const name of Object.keys(this.compared)) delete this.detail[name]
    this.compared = updates
    this.forgetDetail()
  }

  mark(plots) {
    this.cells.forEach((cell, name) => cell.element.classList.toggle("marked", plots.includes(name)))
  }

  show(index = this.index, isLast = this.isLast) {
    if (!this.figures) return
    Object.assign(this, {index, isLast})
    // While a lesson asks its question, what the run drew after its first frame would answer it.
    const fixed = this.isHeld ? this.opening ?? this.fixed : this.fixed
    const layers = [fixed, this.isHeld ? {} : this.compared, this.traceSources(), this.frames[index]?.updates ?? {}, this.detail]
    for (const name of new Set([...this.shown.keys(), ...layers.flatMap(Object.keys)])) {
      const parts = layers.map((layer) => layer[name]).filter(Boolean)
      const update = parts.at(-1)?.type ? parts.at(-1) : Object.assign({}, ...parts)
      if (this.shown.has(name) && sameFields(update, this.shown.get(name))) continue
      this.shown.set(name, update)
      const models = this.figures.named.get(name) ?? []
      if (update.type || update.count != null || !models.length) this.cells.get(name)?.fill(update)
      else for (const model of models) this.update(model, update)
    }
    for (const cell of this.cells.values()) cell.markRow(this.scrub)
    this.fetchDetail()
  }

  update(model, update) {
    const hasSource = (other) => this.empty.has(other)
    if (this.empty.has(model)) {
      const empty = this.empty.get(model)
      const columns = [...(empty instanceof Map ? empty.keys() : Object.keys(empty))]
      model.data = columns.every((column) => column in update) ? update : empty
    } else if (model.type === "Range1d" && "start" in update) {
      // A run on the same axes leaves the user's zoom alone.
      if (model.reset_start === update.start && model.reset_end === update.end) return
      model.setv({...update, reset_start: update.start, reset_end: update.end})
      if (!model.tags.includes("follows")) this.view = {...this.view, zoom: null}
    } else if (!this.figures.named.get(model.name).some(hasSource)) { // a layer may share its source's name
      model.setv(update)
    }
  }

  traceSources() {
    const source = this.figures.named.get("trace")?.[0]
    if (!source) return {}
    const empty = this.empty.get(source)
    const columns = [...(empty instanceof Map ? empty.keys() : Object.keys(empty))]
    const table = (values) => Object.fromEntries(columns.map((name) => [name, values(name)]))
    this.traces ??= table((name) => Float64Array.from(this.frames, (frame) => frame.trace[name] ?? NaN))
    return {
      trace_all: this.traces,
      trace: table((name) => this.traces[name].subarray(0, this.index + 1)),
      trace_now: table((name) => this.traces[name].subarray(this.index, this.index + 1)),
    }
  }

  // Where the page's slider is, whether the user or the run has put it there.
  get scrub() {
    return this.view.scrub ?? this.scrubbed?.slider.valueAsNumber
  }

  get scrubbed() {
    return [...this.cells.values()].find(({slider}) => slider)
  }

  scrubTo(scrub) {
    for (const cell of this.cells.values()) {
      if (!cell.slider) continue
      cell.slider.value = scrub
      cell.showPosition()
    }
    this.lookAt({scrub})
  }

  // By a click on a plot or a table.
  choose(scrub) {
    this.scrubTo(scrub)
    this.scrubbed?.element.scrollIntoView({block: "nearest"})
    this.onChoose?.(scrub)
  }

  lookAt(view) {
    this.view = {...this.view, ...view}
    this.fetchDetail()
    this.onMove()
  }

  restoreView({scrub, zoom}) {
    this.show()
    for (const cell of this.cells.values()) {
      if (zoom) cell.zoomTo(zoom)
      if (scrub != null && cell.slider) this.scrubTo(Math.min(scrub, Number(cell.slider.max)))
    }
  }

  resetView() {
    Object.assign(this, {view: {}, detail: {}})
    for (const [name, cell] of this.cells) {
      cell.resetView()
      if (cell.slider) this.shown.delete(name)
    }
    this.element.scrollTop = 0
  }

  // One request at a time: the next asks for wherever the user has got to by then.
  async fetchDetail() {
    const {zoom = null, point = null} = this.view
    // A plot that has both a zoom and a slider is zoomed where the slider stands.
    const isZoomed = zoom != null && [...this.cells.values()].some(({plot}) => plot.zoom && plot.scrub)
    const scrub = (isZoomed ? this.scrub : this.view.scrub) ?? null
    if (!this.isLive || this.fetching || this.index < 0 || this.isOutdated) return
    const view = {frame: this.index, is_last: this.isLast, zoom, scrub, point}
    // A point looks the same in every frame.
    const wanted = zoom == null && scrub == null ? point : JSON.stringify(view)
    if (wanted === this.asked) return
    const {frames} = this
    this.asked = wanted
    this.fetching = true
    const detail = wanted == null ? {} : await this.ask("detail", view)
    this.fetching = false
    if (frames === this.frames && !this.isOutdated) this.detail = detail ?? {}
    this.show()
  }

  async tap(tap) {
    const {frames} = this
    const answer = await this.ask("tap", {...tap, frame: this.index})
    if (frames !== this.frames || this.isOutdated) return
    if (answer?.point != null) this.lookAt(answer)
    if (answer?.scrub != null) this.choose(answer.scrub)
  }
}
