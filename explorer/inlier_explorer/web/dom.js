// Strings become text nodes, never markup, so users' text stays text.
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".")
  const node = document.createElement(tag)
  node.classList.add(...classes)
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") node.setAttribute(name, value)
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value)
    else node[name] = value
  }
  node.append(...children.flat().filter((child) => child != null && child !== false))
  return node
}

const ICONS = {
  play: "M7 4l13 8-13 8z",
  pause: "M6 4h4v16H6zM14 4h4v16h-4z",
  back: "M16 5v14l-9-7z",
  forward: "M8 5v14l9-7z",
  first: "M5 5h2v14H5zM19 5v14l-10-7z",
  last: "M17 5h2v14h-2zM5 5v14l10-7z",
  save: "M11 3h2v9l3-3 1.4 1.4L12 16l-5.4-5.6L8 9l3 3zM5 18h14v2H5z",
  theme: "M12 3a9 9 0 100 18 9 9 0 000-18zm0 2v14a7 7 0 010-14z",
  controls: "M3 5h18v2H3zM3 11h18v2H3zM3 17h18v2H3z",
  close: "M6.4 5L12 10.6 17.6 5 19 6.4 13.4 12l5.6 5.6-1.4 1.4L12 13.4 6.4 19 5 17.6l5.6-5.6L5 6.4z",
}

export function setIcon(button, icon, label) {
  button.innerHTML = `<svg viewBox="0 0 24 24" aria-hidden="true"><path fill-rule="evenodd" d="${ICONS[icon]}"/></svg>`
  button.title = label
  button.setAttribute("aria-label", label)
  return button
}

export function iconButton(icon, label, onclick) {
  return setIcon(el("button.icon", {onclick}), icon, label)
}

// With `onChoose`, each row's first cell is a button, and a click anywhere on the row presses it.
export function tableElement({header, rows, strong}, onChoose) {
  const isStrong = (row, column) => strong.some(([r, c]) => r === row && c === column)
  const content = (cell, c) => (onChoose && c === 0 ? el("button", {}, cell) : cell)
  const body = rows.map((cells, r) =>
    el("tr", onChoose ? {onclick: () => onChoose(r)} : {}, cells.map((cell, c) => el(isStrong(r, c) ? "td.strong" : "td", {}, content(cell, c)))))
  const head = el("tr", {}, header.map((cell) => el("th", {}, cell)))
  return el(onChoose ? "div.table.choices" : "div.table", {tabIndex: 0}, el("table", {}, el("thead", {}, head), el("tbody", {}, body)))
}

export function emOf(node) {
  return parseFloat(getComputedStyle(node).fontSize)
}

// Not within the observer's own turn, where a change of layout would be an error.
export function onResize(node, callback) {
  new ResizeObserver(() => requestAnimationFrame(callback)).observe(node)
}

// Panel's pages do not tell a phone to lay them out at its own width.
export function fillWindow(root) {
  root.classList.add("whole-window")
  if (document.querySelector("meta[name=viewport]")) return
  document.head.append(el("meta", {name: "viewport", content: "width=device-width, initial-scale=1"}))
}

// For a button that brings up something new, which the second half of a double click would hit unseen.
export function onceOnly(action) {
  return (event) => event.detail > 1 || action()
}

// A button that opens the file chooser.
export function fileButton(label, properties, onChoose) {
  const input = el("input", {
    type: "file", hidden: true, ...properties,
    onchange: () => {
      const files = [...input.files]
      input.value = ""
      if (files.length) onChoose(files)
    },
  })
  return [el("button", {onclick: () => input.click()}, label), input]
}

export function saveBlob(name, blob) {
  const href = URL.createObjectURL(blob)
  el("a", {href, download: name}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

export const TRACEBACK = "Traceback (most recent call last):" // an error that holds it keeps its indentation
