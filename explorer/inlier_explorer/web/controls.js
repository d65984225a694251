// The sidebar: native inputs for what player/controls.py describes. Python checks every value.
import {el, iconButton, tableElement} from "./dom.js"

function numberInput(control, set, optional) {
  const box = el("input.number", {
    type: "number", step: control.step, "aria-label": control.label, placeholder: optional ? "auto" : "",
    onchange: () => set(box.value === "" && optional && !box.validity.badInput ? null : box.valueAsNumber),
  })
  return box
}

function optionsInput(control, set) {
  let options = control.options
  const select = el("select", {"aria-label": control.label, onchange: () => set(options[select.selectedIndex][1])})
  const show = (value, choices) => {
    if (choices) options = choices.map((choice) => [choice || "none", choice])
    const labels = options.map(([label]) => label)
    if (JSON.stringify(labels) !== select.dataset.labels) {
      select.dataset.labels = JSON.stringify(labels)
      select.replaceChildren(...labels.map((label) => el("option", {}, label)))
    }
    select.selectedIndex = options.findIndex(([, option]) => option === value)
  }
  return {nodes: [select], show}
}

const INPUTS = {
  select: optionsInput,

  slider(control, set) {
    const box = numberInput(control, set, false)
    const isLog = control.low > 0 && control.high > 100 * control.low && control.step >= 1
    const scale = isLog
      ? {min: Math.log10(control.low), max: Math.log10(control.high), step: Math.log10(control.high / control.low) / 100}
      : {min: control.low, max: control.high, step: control.step}
    const chosen = () => {
      if (!isLog) return slider.valueAsNumber
      const rounded = Math.round(Number((10 ** slider.valueAsNumber).toPrecision(2)))
      return Math.min(Math.max(rounded, control.low), control.high)
    }
    const write = (value) => slider.setAttribute("aria-valuetext", (box.value = value))
    const slider = el("input", {
      type: "range", ...scale, "aria-label": control.label,
      oninput: () => write(chosen()),
      onchange: () => set(chosen()),
    })
    const show = (value) => {
      if (slider.matches(":active")) return
      write(value)
      // Rounding would pull a log slider back from a key press too small to change the value.
      if (chosen() !== value) slider.value = isLog ? Math.log10(value) : value
    }
    return {nodes: [box, slider], show}
  },

  optional(control, set) {
    const box = numberInput(control, set, true)
    return {nodes: [box], show: (value) => (box.value = value ?? "")}
  },

  switch(control, set) {
    const box = el("input", {type: "checkbox", "aria-label": control.label, onchange: () => set(box.checked)})
    return {nodes: [box], show: (value) => (box.checked = value)}
  },

  columns(control, set) {
    let names = []
    const add = optionsInput({...control, options: []}, (name) => set([...names, name].join("\n")))
    const list = el("ol.files")
    const show = (value, choices = []) => {
      names = value.split("\n").filter(Boolean)
      add.show("", ["", ...choices.filter((name) => name && !names.includes(name))])
      add.nodes[0].options[0].textContent = "add…"
      list.replaceChildren(...names.map((name) => el("li", {}, el("span", {title: name}, name),
        iconButton("close", `Remove ${name}`, () => set(names.filter((other) => other !== name).join("\n"))))))
    }
    return {nodes: [...add.nodes, list], show}
  },

  several(control, set) {
    const chosen = () => control.options.filter((_, index) => boxes[index].checked).map(([, value]) => value)
    const boxes = control.options.map(() => el("input", {type: "checkbox", onchange: () => set(chosen())}))
    const list = el("div.several", {}, control.options.map(([label], index) => el("label", {}, boxes[index], label)))
    const show = (values) => control.options.forEach(([, value], index) => (boxes[index].checked = values.includes(value)))
    return {nodes: [list], show}
  },

  pin(control, set) {
    let present = {}
    const pin = el("button", {onclick: () => set(present)}, "Pin this run")
    const unpin = el("button", {onclick: () => set({})}, "Unpin")
    const show = (value, _choices, values) => {
      present = Object.fromEntries(control.names.map((name) => [name, values[name]]))
      unpin.disabled = Object.keys(value).length === 0
    }
    return {nodes: [el("div.pair", {}, pin, unpin)], show}
  },

  clicks(_control, set) {
    let clicks = []
    const undo = el("button", {onclick: () => set(clicks.slice(0, -1))}, "Undo")
    const clear = el("button", {onclick: () => set([])}, "Clear")
    const show = (value) => {
      clicks = value
      undo.disabled = clear.disabled = clicks.length === 0
    }
    return {nodes: [el("div.pair", {}, undo, clear)], show}
  },
}

export class Controls {
  constructor(page, ask, uploader) {
    this.rows = new Map()
    this.help = el("p.help", {}, "Point at a control, or tab to it, for help.")
    this.preview = el("div.preview")
    this.files = el("ol.files", {"aria-label": "Your files"})
    this.uploader = uploader
    this.groups = page.groups.map((group) => {
      const rows = group.controls.map((control) => this.row(control, ask, uploader))
      const hasUpload = group.controls.findIndex((control) => control.kind === "upload")
      const element = el("details", {open: !group.folded}, el("summary", {}, group.title), rows)
      if (hasUpload >= 0) rows[hasUpload].after(this.files, this.preview)
      return {element, rows}
    })
    this.element = el("aside.controls", {"aria-label": "Controls"},
      el("div.groups", {}, page.presets.length > 0 && this.presets(page.presets, ask), this.groups.map((group) => group.element)),
      this.help)
  }

  presets(names, ask) {
    const select = el("select", {"aria-label": "Preset", onchange: () => ask("preset", {name: select.value})},
      el("option", {disabled: true, selected: true}, "Choose a case…"), names.map((name) => el("option", {}, name)))
    this.preset = select
    return this.explained(el("div.control.select", {}, el("span", {}, "Preset"), select), "Sets every control to a case worth seeing.")
  }

  explained(row, help) {
    const tell = () => (this.help.textContent = help)
    row.addEventListener("pointerenter", tell)
    row.addEventListener("focusin", tell)
    for (const input of row.querySelectorAll("input, select, button")) input.setAttribute("aria-description", help)
    return row
  }

  row(control, ask, uploader) {
    const set = (value) => {
      if (this.preset) this.preset.selectedIndex = 0
      ask("set", {changes: {[control.name]: value}})
    }
    const isUpload = control.kind === "upload"
    const {nodes, show} = isUpload ? {nodes: uploader.button(control)} : INPUTS[control.kind](control, set)
    const tag = control.kind === "switch" ? "label" : "div"
    const row = el(`${tag}.control.${control.kind}`, {"data-control": control.name}, !isUpload && el("span", {}, control.label), nodes)
    this.rows.set(control.name, {row, show})
    return this.explained(row, control.help)
  }

  show({values, hidden, choices, preview, loaded}) {
    for (const [name, {row, show}] of this.rows) {
      row.hidden = hidden.includes(name)
      show?.(values[name], choices[name], values)
    }
    for (const {element, rows} of this.groups) element.hidden = rows.every((row) => row.hidden)
    this.preview.replaceChildren(preview ? tableElement(preview) : "")
    this.files.replaceChildren(...loaded.map(([name, summary], index) =>
      el("li", {}, el("span", {title: name}, name), el("small", {}, summary),
        iconButton("close", `Remove ${name}`, () => this.uploader.remove(index)))))
  }
}
