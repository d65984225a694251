// The strip that sets the present run beside the pinned one. player/comparer.py fills it.
import {swatch} from "./cell.js"
import {el, iconButton, tableElement} from "./dom.js"

export class PinnedStrip {
  constructor(stage, onUnpin) {
    Object.assign(this, {stage, onUnpin})
    this.element = el("section.pinned", {hidden: true, "aria-label": "Comparison with the pinned run"})
  }

  show(comparison = this.comparison) {
    this.comparison = comparison
    const {labels, text, stats, legend = []} = comparison ?? {}
    this.element.hidden = !labels
    if (!labels) return
    const ours = (stats && this.stage.frames.at(-1)?.stats) || {}
    const names = [...new Set([...Object.keys(ours), ...Object.keys(stats ?? {})])]
    const rows = [["Present", ours], ["Pinned", stats ?? {}]].map(([name, values], index) =>
      [`${name} · ${labels[index]}`, ...names.map((name) => values[name] ?? "–")])
    const keys = legend.map((key) => el("span.key", {}, swatch(key), key.label))
    const content = labels[0]
      ? [tableElement({header: ["The answers", ...names], rows, strong: []}), el("div.said", {}, el("p", {}, text), el("div.legend", {}, keys))]
      : [el("p.said", {}, el("b", {}, "Pinned. "), "Change a model setting to see both.")]
    this.element.replaceChildren(...content, this.stage.isLive ? iconButton("close", "Unpin", this.onUnpin) : "")
  }
}
