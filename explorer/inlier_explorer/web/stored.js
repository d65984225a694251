// What the browser has stored of the user's work, to see, save and clear.
import {el, iconButton, onceOnly, tableElement} from "./dom.js"
import {forgetChoices, hasChoices} from "./memory.js"

const SHOWN_VERDICTS = 500 // of one file

// Of several on the very same readings, only the last, which is what holds.
function standing(steps) {
  const entries = steps.flatMap((step) => step.entries)
  return [...new Map(entries.map((entry) => [JSON.stringify({...entry, verdict: ""}), entry])).values()]
}

function verdictTable(entries) {
  const pairs = (named) => Object.entries(named ?? {}).map(([name, value]) => `${name} ${[value].flat().join(" to ")}`)
  const rows = entries.slice(0, SHOWN_VERDICTS).map(({verdict, column, view, group, sample, at, value}) => [
    verdict === "open" ? "none" : verdict,
    [column ?? "all", view && `in ${view}`].filter(Boolean).join(" "),
    [...pairs(group), ...(sample != null ? [`sample ${sample}`] : at ? pairs(at) : ["the whole column"])].join(", "),
    String(value ?? ""),
  ])
  if (entries.length > rows.length) rows.push(["", "", `and ${entries.length - rows.length} more`, ""])
  return tableElement({header: ["Verdict", "Column", "Where", "Value"], rows, strong: []})
}

export class StoredDialog {
  constructor(ledger, app) {
    Object.assign(this, {ledger, app, cleared: []})
    this.body = el("div")
    this.element = el("dialog.stored", {"aria-label": "Stored verdicts"},
      el("div.heading", {}, el("h2", {}, "Stored in this browser"), iconButton("close", "Close", () => this.element.close())),
      this.body)
  }

  open() {
    this.cleared = []
    this.render()
    this.element.showModal()
  }

  clear(steps) {
    this.cleared.push(this.ledger.remove(steps))
    this.render()
  }

  putBack() {
    this.ledger.insert(this.cleared.pop())
    this.render()
  }

  render() {
    const {ledger, app, cleared} = this
    const button = (label, isEnabled, onclick) => el("button", {disabled: !isEnabled, onclick: onceOnly(onclick)}, label)
    const groups = [...ledger.byName].map(([name, steps]) => {
      const entries = standing(steps)
      const count = `${entries.length.toLocaleString("en")} verdict${entries.length === 1 ? "" : "s"}`
      return el("section", {"aria-label": name},
        el("details", {open: ledger.byName.size === 1}, el("summary", {}, el("b", {}, name), ` · ${count}`), verdictTable(entries)),
        el("div.pair", {},
          button("Save", true, () => app.download("stored_file", {name})),
          button("Clear", true, () => this.clear(steps))))
    })
    const forget = () => {
      forgetChoices()
      this.render()
    }
    this.body.replaceChildren(
      ...(groups.length ? groups : [el("p", {}, "No verdicts are stored.")]),
      el("div.pair", {},
        button("Clear all verdicts", groups.length, () => this.clear(ledger.steps)),
        button("Put back", cleared.length, () => this.putBack()),
        button("Forget my files' settings", hasChoices(), forget)))
  }
}
