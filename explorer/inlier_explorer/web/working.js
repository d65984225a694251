// The panel of “Inside one iteration”: an update's equation, one point's arithmetic, and what it did to the ELBO.
import {el, emOf, onResize, tableElement} from "./dom.js"

const AHEAD = 36 // steps whose arithmetic is fetched along with the one shown
const [STACKED_EMS, SINGLE_EMS] = [66, 36] // widths below which there are two columns, and one
const HINT = "Point at a symbol, or tap it."

function signed(change) {
  const size = Math.abs(change)
  const text = size >= 1000 ? Math.round(size).toLocaleString("en") : size >= 1e-3 ? size.toPrecision(4) : size.toExponential(1)
  return `${change < 0 ? "−" : "+"}${text}`
}

export class WorkingPanel {
  // `fetch` asks for a point's arithmetic, and is null in a saved replay.
  constructor(stage, fetch) {
    Object.assign(this, {stage, fetch, equations: {}, known: new Map()})
    this.formula = el("div.formula")
    this.source = el("h2")
    this.meaning = el("p.meaning", {"aria-live": "polite"})
    this.arithmetic = el("div.arithmetic")
    this.terms = el("div.terms")
    this.element = el("section.working", {hidden: true, "aria-label": "The update, worked out"},
      el("div.equation", {}, this.source, this.formula, this.meaning), this.arithmetic, this.terms)
    for (const type of ["pointerover", "focusin", "click"]) this.formula.addEventListener(type, (event) => this.define(event.target))
    this.formula.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.define(null))
    onResize(this.element, () => {
      const ems = this.element.offsetWidth / emOf(this.element)
      this.element.classList.toggle("stacked", ems < STACKED_EMS)
      this.element.classList.toggle("one-column", ems < SINGLE_EMS)
    })
  }

  begin({equations, symbols}) {
    Object.assign(this, {equations, symbols, known: new Map(), point: null, asked: null, equation: undefined})
    this.element.hidden = Object.keys(equations).length === 0
  }

  // With `upcoming`, a lesson is asking about that frame: its equation shows, but none of its numbers.
  show(frame, upcoming) {
    Object.assign(this, {frame, upcoming})
    const equation = this.equations[(upcoming ?? frame)?.equation]
    this.stage.mark(equation?.plots ?? [])
    if (this.element.hidden) return
    if (equation !== this.equation) this.showEquation(equation)
    const working = upcoming ? null : frame?.working
    this.worked = working && this.arithmeticOf(working)
    this.showArithmetic(working)
    this.showTerms(working)
    this.define(this.defined)
  }

  showEquation(equation) {
    Object.assign(this, {equation, defined: null})
    this.source.textContent = equation?.source ?? ""
    // The MathML is made from our own TeX, never from a user's text.
    this.formula.replaceChildren(...(equation?.mathml ?? []).map((innerHTML) => el("span", {innerHTML})))
    for (const symbol of this.formula.querySelectorAll(".symbol")) symbol.setAttribute("tabindex", 0)
  }

  define(target) {
    const node = target?.isConnected ? target.closest(".symbol") : null
    const name = node?.classList[1]
    this.defined = node
    for (const other of this.formula.querySelectorAll(".symbol")) other.classList.toggle("defined", other.classList[1] === name)
    if (!node) {
      const otherwise = this.frame?.caption && `${this.frame.caption}. This frame is not one of the updates, so it has no equation.`
      return this.meaning.replaceChildren(this.equation?.meaning ?? otherwise ?? "", this.equation ? el("span.how", {}, ` ${HINT}`) : "")
    }
    const value = this.worked?.values[name]
    this.meaning.replaceChildren(el("span.definition", {}, this.symbols[name]), value ? el("b", {}, ` Now: ${value}`) : "")
  }

  // A run brings that of one point. Those of a clicked point are fetched.
  arithmeticOf({step, arithmetic}) {
    const {point = null} = this.stage.view
    if (!this.fetch) return this.known.get(step) ?? arithmetic
    if (point !== this.point) Object.assign(this, {point, known: new Map()})
    if (point == null || !arithmetic) return arithmetic
    if (!this.known.has(step)) this.request(step)
    return this.known.get(step)
  }

  async request(step) {
    if (this.asked) return
    const {known, point} = this
    this.asked = known
    const worked = await this.fetch({point, first: Math.max(step - AHEAD, 0), last: step + AHEAD})
    if (this.asked === known) this.asked = null
    known.set(step, null) // or a failure would be asked for again and again
    for (const one of worked ?? []) known.set(one.step, one)
    this.show(this.frame, this.upcoming)
  }

  keep(worked) {
    for (const one of worked) this.known.set(one.step, one)
  }

  showArithmetic(working) {
    const {worked} = this
    const isAwaited = worked === undefined && working?.arithmetic
    this.arithmetic.replaceChildren(...[
      working?.alert && el("p.alert", {role: "alert"}, working.alert),
      this.upcoming && el("p.how", {}, "The numbers follow your prediction."),
      isAwaited && el("p.how", {}, "Working it out…"),
      worked && el("h2", {}, `In numbers: ${worked.subject}`),
      worked && el("p", {}, worked.text),
      worked?.table && tableElement(worked.table),
    ].filter(Boolean))
  }

  showTerms(working) {
    const terms = Object.entries(working?.terms ?? {})
    const total = terms.reduce((sum, [, change]) => sum + change, 0)
    const largest = Math.max(...terms.map(([, change]) => Math.abs(change)))
    const row = ([name, change]) => el("div", {}, el("dt", {}, name), el("dd", {}, signed(change)),
      el(change < 0 ? "i.loss" : "i", {style: `width: ${(100 * Math.abs(change)) / largest}%`}))
    this.terms.replaceChildren(...(working ? [
      el("h2", {}, terms.length ? `ELBO ${signed(total)} nats` : "ELBO"),
      el("dl", {}, terms.map(row)),
      working.elbo == null ? "" : el("p.how", {}, `Now it is ${working.elbo.toLocaleString("en", {maximumFractionDigits: 2}).replace("-", "−")}.`),
    ] : []))
  }
}
