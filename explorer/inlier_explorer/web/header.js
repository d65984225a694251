// The top bar, and the notices at the bottom.
import {el, fileButton, iconButton, TRACEBACK} from "./dom.js"

function menu(label, items) {
  const close = () => {
    details.open = false
    details.firstChild.focus()
  }
  const list = el("div.items", {onclick: () => close()}, items)
  const details = el("details.menu", {
    onkeydown: (event) => {
      if (event.key === "Escape") close()
    },
  }, el("summary", {}, label), list)
  details.addEventListener("focusout", (event) => {
    if (event.relatedTarget && !details.contains(event.relatedTarget)) details.open = false
  })
  return details
}

export function lookButtons(look) {
  const label = "Large type, for a projector (L)"
  return [
    el("button.icon.type", {title: label, "aria-label": label, onclick: () => look.switchType()}, "Aa"),
    iconButton("theme", "Light or dark theme", () => look.switchTheme()),
  ]
}

export function pageHeader(page, app) {
  const link = (route, label) =>
    el("a", {"data-route": route, ...(route === page.route && {"aria-current": "page"})}, label)
  const action = (label, onclick) => el("button", {onclick}, label)
  const lessons = Object.entries(page.lessons).map(([name, title]) => action(title, () => app.ask("lesson", {name})))
  const explained = ([title, ...lines]) => [title, ...lines.map((line) => el("small", {}, line))]
  const downloads = page.downloads.map((label) => action(explained(label.split("\n")), () => app.download("download", {label})))
  const lessonFile = fileButton("Load a lesson file", {accept: ".toml"}, ([file]) => app.loadLesson(file, page.max_lesson_bytes))
  return el("header", {},
    iconButton("controls", "Show or hide the controls (C)", () => app.switchControls()),
    page.whole_window ? el("h1", {}, link("gallery", "Inlier Lab")) : el("h1", {}, page.title),
    el("nav", {"aria-label": "Pages"}, page.whole_window && Object.entries(page.pages).map(([route, label]) => link(route, label))),
    menu("Lessons", [...lessons, ...lessonFile]),
    menu("Save", [
      ...downloads,
      action("Replay for slides (HTML)", () => app.download("replay", {look: app.look.query(true, true), point: app.stage.view.point, scrub: app.stage.view.scrub})),
      action("The settings as Python code", () => app.notices.addCode(app.state.code)),
    ]),
    lookButtons(app.look))
}

// Why the fit may be wrong. These cannot be dismissed: they belong to the picture.
export class Warnings {
  constructor() {
    Object.assign(this, {run: [], refit: null, pinned: [], element: el("div.warnings", {role: "status"})})
  }

  // Those of a refit take the place of the run's.
  show(changes) {
    Object.assign(this, changes)
    const rows = (opening, texts) => texts.map((text) => el("div.notice.of-run", {}, el("p", {}, el("b", {}, opening), text)))
    this.element.replaceChildren(...rows("Warning. ", this.refit ?? this.run), ...rows("Warning on the pinned run. ", this.pinned))
  }
}

export class Notices {
  constructor() {
    this.element = el("div.notices", {role: "status"})
  }

  add(text, isError = false) {
    if ([...this.element.children].some((notice) => notice.textContent === text)) return
    const notice = el(isError ? "div.notice.error" : "div.notice", {},
      el("p", {}, text), iconButton("close", "Dismiss", () => notice.remove()))
    notice.classList.toggle("traceback", text.includes(TRACEBACK))
    this.element.append(notice)
    return notice
  }

  // They share one line, which opens.
  addRoutine(text) {
    if (!this.routine?.isConnected) this.element.prepend((this.routine = el("details.notice.routine.of-run", {}, el("summary"))))
    this.routine.append(el("p", {}, text))
    const [summary, ...notes] = this.routine.children
    const count = notes.length === 1 ? "1 note. " : `${notes.length} notes. `
    summary.replaceChildren(el("b", {}, count), el("span", {}, notes.map((note) => note.textContent).join(" ")))
  }

  // Another page suits the user's file. It stays for as long as the file does, or until it is dismissed.
  showOffer(text, button) {
    if (text === this.offered) return
    this.offered = text
    this.offer?.remove()
    this.offer = text ? this.add(text) : null
    this.offer?.classList.add("offer")
    if (button) this.offer?.firstChild.after(button)
  }

  // Selected, ready to be copied.
  addCode(code) {
    this.clear()
    const box = el("textarea", {readOnly: true, value: code, rows: Math.min(code.split("\n").length, 8), "aria-label": "Python code"})
    this.add("Copy this into a notebook:").firstChild.after(box)
    box.focus()
    box.select()
  }

  // A run's notices go when the next run begins; the others go when the user next acts.
  addForRun(text, isError = false) {
    this.add(text, isError)?.classList.add("of-run")
  }

  // Those of a refit take the place of the last refit's.
  showOnVerdicts(texts, error) {
    this.element.querySelectorAll(".of-refit").forEach((notice) => notice.remove())
    const added = [...texts.map((text) => this.add(text)), error ? this.add(error, true) : null]
    for (const notice of added) notice?.classList.add("of-run", "of-refit")
  }

  clear(ofRun = false) {
    this.element.querySelectorAll(ofRun ? ".of-run" : ".notice:not(.of-run, .offer)").forEach((notice) => notice.remove())
  }
}
