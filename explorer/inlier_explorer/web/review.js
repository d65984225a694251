// The review panel: what the fit flagged, and the user's verdicts on it. See docs/pages/review.md.
import {decode} from "./decode.js"
import {el, emOf, fileButton, iconButton, onceOnly} from "./dom.js"
import {Ledger} from "./ledger.js"
import {Marks} from "./marks.js"
import {StoredDialog} from "./stored.js"
import {megabytes, pieceAsBase64} from "./uploads.js"

const LISTED_AT_ONCE = 100
const ROOM_FOR_CONTROLS_EMS = 110

const idOf = (entry) => (entry.id ??= JSON.stringify(entry.about.length ? entry.about : entry.box))
const encloses = ([left, right, bottom, top], box) => left <= box[0] && box[1] <= right && bottom <= box[2] && box[3] <= top

// A refit changes the scores, but what the user has judged or chosen stays where it was in the list.
function keepingPlaces(entries, earlier, current) {
  const places = new Map(earlier.map((entry, index) => [idOf(entry), index]))
  const stays = (entry) => (entry.verdict || (current && idOf(entry) === idOf(current))) && places.has(idOf(entry))
  const list = entries.filter((entry) => !stays(entry))
  const placeOf = (entry) => places.get(idOf(entry))
  for (const entry of entries.filter(stays).sort((a, b) => placeOf(a) - placeOf(b))) list.splice(placeOf(entry), 0, entry)
  return list
}

function withTotal(flags) {
  return {...flags, total: Object.values(flags.unlisted).reduce((sum, count) => sum + count, flags.entries.length)}
}

export class Review {
  constructor(app) {
    Object.assign(this, {app, stage: app.stage, marks: new Map(), turn: 0, isOpen: false})
    const button = (label, title, onclick) => el("button", {title, onclick}, label)
    const [load, chooser] = fileButton("Load", {accept: ".json"}, ([file]) => this.load(file))
    this.buttons = {
      wrong: button("Wrong", "Confirm that this is wrong (W)", onceOnly(() => this.judge("wrong"))),
      right: button("Right", "Clear this: it is right (R)", onceOnly(() => this.judge("right"))),
      open: button("No verdict", "Leave this to the model (N)", () => this.judge("open")),
      undo: button("Undo", "Take back the last verdict (U)", () => this.undo()),
      select: button("Select", "Drag over the plot to choose what is not listed (S)", () => this.setSelecting(!this.isSelecting)),
      column: button("All of column", "Choose the whole column, to give it one verdict (A)", () => this.selectColumn()),
      whole: button("Zoom out", "Show the whole plot (Z)", () => this.zoomOut()),
      save: button("Save", "Save the verdicts on all your columns and series as a file", () => app.download("verdict_file")),
      load: Object.assign(load, {title: "Add the verdicts of a file"}),
      stored: button("Stored", "See, save or clear the verdicts that this browser holds", () => this.dialog.open()),
    }
    const {wrong, right, open, undo, select, column, whole, save, stored} = this.buttons
    this.button = el("button.reviewer", {hidden: true, title: "Review what is flagged (V)", onclick: () => this.setOpen(!this.isOpen)})
    this.summary = el("p")
    this.tally = el("p.tally", {role: "status"})
    this.list = el("ol", {role: "listbox", tabIndex: 0, "aria-label": "Flags, the worst first", onscroll: () => this.listMore()})
    this.element = el("aside.review", {hidden: true, "aria-label": "Review"},
      el("div.heading", {}, el("h2", {}, "Review"), el("div.pair", {}, save, load, chooser, stored),
        iconButton("close", "Close the review (V)", () => this.setOpen(false))),
      this.summary, this.tally,
      el("div.actions", {}, wrong, right, open, undo, select, column, whole),
      this.list,
      el("p.keys", {}, "Keys: ↑ ↓, and the first letter of each button above"))
    this.stage.interceptTap = (cell, place) => {
      const marks = this.isOpen && cell.plot.name === this.flags?.plots[0] && this.marks.get(cell)
      if (marks) marks.tap(place)
      return Boolean(marks)
    }
    this.stage.onChoose = (scrub) => {
      if (!this.isOpen || this.flags?.entries[0]?.scrub == null) return
      if (this.isZoomed) this.zoomOut()
      this.current = this.entries.find((entry) => entry.scrub === scrub)
      this.render()
      const row = this.list.querySelector("[aria-selected=true]")
      if (row) this.list.scrollTop = row.offsetTop - this.list.firstChild.offsetTop
    }
    this.forget()
  }

  // `page` is the server's description of the page. Without it, only edge markers are drawn.
  enable(page) {
    if (!page.has_review) return
    this.hasButton = page.has_controls
    this.exampleName = `${page.title}: examples`
    this.ledger = new Ledger(page.ledger, page.max_ledger_bytes, (isOurs) => this.follow(isOurs))
    this.dialog = new StoredDialog(this.ledger, this.app)
    this.app.root.append(this.dialog.element)
    if (this.ledger.steps.length || page.ledger) this.follow(false)
  }

  follow(isOurs) {
    const {app, ledger} = this
    if (isOurs) app.notices.clear()
    if (isOurs && ledger.isUnsaved) app.notices.add("This browser cannot store the verdicts. Save them before you leave.", true)
    app.ask("ledger", {stored: ledger.stored})
    if (this.dialog.element.open) this.dialog.render()
    if (this.first) this.refit()
  }

  get isReady() {
    return Boolean(this.ledger && this.first)
  }

  // The last step that concerns the data on the page.
  get lastStep() {
    return this.isReady ? this.ledger.steps.findLast(({key, origin}) => origin === this.origin.id || this.stepsInUse.includes(key)) : null
  }

  get entries() {
    return [...(this.selection ? [this.selection] : []), ...(this.flags?.entries ?? [])]
  }

  get isOnAnswer() {
    return !this.stage.isHeld && this.stage.index === this.stage.frames.length - 1
  }

  get shownOn() {
    return (this.flags?.plots ?? []).map((name) => this.marks.get(this.stage.cells.get(name))).filter(Boolean)
  }

  // A new run has been asked for.
  forget() {
    this.setSelecting(false)
    if (this.isZoomed) this.zoomOut()
    Object.assign(this, {first: null, flags: null, current: null, selection: null, status: "", listed: LISTED_AT_ONCE})
    Object.assign(this, {refitKey: "", stepsInUse: []})
    this.turn++
    this.render()
  }

  // The flags of the fit without verdicts.
  begin(flags) {
    this.first = this.flags = withTotal(flags)
    this.marks = new Map([...this.stage.cells.values()]
      .filter(({plot, view}) => view && (flags.plots.includes(plot.name) || plot.name in flags.marks))
      .map((cell) => [cell, this.marks.get(cell) ?? new Marks(cell, this)]))
    if (this.ledger) {
      const isOwn = this.app.state.values.source === "own"
      const {id, name, witnesses} = flags.origin
      this.origin = isOwn ? {id, name, witnesses, is_own: true} : {id, name: this.exampleName, witnesses: []}
      if (this.ledger.steps.length) this.refit()
    }
    this.render()
  }

  // The run is over. If it has no flags, there is nothing to keep the panel open for.
  end() {
    if (!this.flags && this.isOpen) this.setOpen(false)
  }

  setOpen(isOpen) {
    const {root, transport} = this.app
    if (isOpen && !this.isReady) return
    this.isOpen = isOpen
    // The controls give way where both would squeeze the plots.
    if (isOpen) this.hidControls = !root.matches(".bare, .drawer") && root.clientWidth < ROOM_FOR_CONTROLS_EMS * emOf(root)
    if (this.hidControls) root.classList.toggle("bare", isOpen)
    root.classList.toggle("reviewing", isOpen)
    this.setSelecting(false)
    if (isOpen) {
      transport.skipToEnd()
      this.shownOn[0]?.cell.listen()
      this.stage.onChoose(this.stage.scrub)
    } else if (this.isZoomed) this.zoomOut()
    this.render()
    this.app.fit()
    if (isOpen) for (const part of [this.element.parentElement, this.shownOn[0]?.cell.element]) part?.scrollIntoView({block: "nearest"})
    ;(isOpen ? this.list : root).focus({preventScroll: true})
  }

  setSelecting(isSelecting) {
    this.isSelecting = isSelecting && this.shownOn.length > 0
    this.shownOn[0]?.setSelecting(this.isSelecting)
    if (this.isSelecting) this.shownOn[0].cell.element.scrollIntoView({block: "nearest"})
    this.render()
  }

  zoomOut() {
    this.isZoomed = false
    for (const {cell} of this.shownOn) cell.view.model.reset.emit()
  }

  choose(entry, zooms = true) {
    if (!entry) return
    if (entry !== this.selection) this.selection = null
    this.current = entry
    this.app.transport.skipToEnd()
    if (entry.scrub != null) this.stage.scrubTo(entry.scrub)
    if (zooms && entry.view) {
      this.isZoomed = true
      for (const marks of this.shownOn) marks.bringIntoView(entry.view)
    }
    this.shownOn[0]?.cell.element.scrollIntoView({block: "nearest"})
    this.render(true)
  }

  move(by) {
    const {entries} = this
    this.choose(entries[Math.max(entries.indexOf(this.current) + by, 0)])
  }

  async select(box, pixel) {
    const isClick = box[0] === box[1] && box[2] === box[3]
    const around = (entry, found) => entry.about.some(({at}) => at) && entry.scrub === found.scrub && encloses(entry.box, found.box)
    await this.selectBy("select", {box, pixel}, isClick && this.flags.selects_stretches && around)
  }

  // Readings have one column. Among cells, it is that of the chosen entry.
  get columnOwner() {
    const whom = this.current?.about[0]
    return this.flags?.origin.witnesses[0]?.at ? {} : whom?.column == null ? null : whom
  }

  selectColumn() {
    if (this.columnOwner) this.selectBy("column", {whom: this.columnOwner})
  }

  // `standsFor` says whether a listed entry is chosen in the place of what was found.
  async selectBy(ask, fields, standsFor) {
    const {first} = this
    this.setSelecting(false)
    const found = await this.app.ask(ask, {...fields, scrub: this.shownOn[0]?.cell.slider?.valueAsNumber})
    if (first !== this.first || found === undefined) return
    if (!found) return void this.app.notices.add("There is nothing to select there.")
    const {entries} = this.flags
    const listed = entries.find((entry) => idOf(entry) === idOf(found)) ?? (standsFor && entries.find((entry) => standsFor(entry, found)))
    this.selection = listed ? null : found
    this.choose(listed || found, ask === "column")
    this.list.focus({preventScroll: true})
  }

  judge(verdict) {
    const entry = this.current
    if (!entry?.about.length || (verdict === "open" && !entry.verdict && entry !== this.selection)) return
    if (!this.record(entry.about.map((whom) => ({verdict, ...whom})), idOf(entry))) return
    entry.verdict = verdict === "open" ? "" : verdict
    const later = this.entries.slice(this.entries.indexOf(entry) + 1)
    // A selection stays in view, since its refit is what the user wants to see.
    if (entry !== this.selection && verdict !== "open") this.choose(later.find((next) => next.about.length && !next.verdict))
    this.render()
  }

  record(entries, id) {
    try {
      this.ledger.add(this.origin, entries, id)
      return true
    } catch (error) {
      this.app.notices.add(error.message, true)
    }
  }

  undo() {
    const step = this.lastStep
    if (!step) return
    this.choose(this.entries.find((entry) => idOf(entry) === step.id))
    this.ledger.remove([step])
  }

  async load(file) {
    const {ledger: {maxBytes}, first, app} = this
    if (file.size > maxBytes) return app.notices.add(`A page reads up to ${megabytes(maxBytes)} of verdicts.`, true)
    const read = await app.ask("read_verdicts", {name: file.name, content: await pieceAsBase64(file)})
    if (!read || first !== this.first) return
    if (read.entries.length) this.record(read.entries)
    for (const text of read.notices) app.notices.add(text)
  }

  async refit() {
    const turn = ++this.turn
    this.status = "Refitting…"
    this.render()
    await this.showRefit(await this.app.ask("refit"), turn)
  }

  async showRefit(refit, turn = this.turn) {
    const messages = await Promise.all((refit?.messages ?? []).map(decode))
    if (turn !== this.turn) return
    const hasFailed = !refit || refit.error
    this.status = hasFailed ? "The refit failed: the plots show the fit without verdicts." : ""
    this.stepsInUse = refit?.steps ?? []
    this.app.notices.showOnVerdicts(refit?.notes ?? [], refit?.error)
    // Verdicts on other data change nothing here, and must not cut the run's playing short.
    if (!refit || refit.key !== this.refitKey) this.app.showRefit(messages)
    this.refitKey = refit?.key
    // A copy, since `judge` marks entries before their refit comes.
    const flags = messages.find(({type}) => type === "Flags") ?? {...this.first, entries: this.first.entries.map((entry) => ({...entry, verdict: ""}))}
    const {current, selection} = this
    this.flags = withTotal({...flags, entries: keepingPlaces(flags.entries, this.flags.entries, current)})
    if (current) {
      const same = flags.entries.find((entry) => idOf(entry) === idOf(current))
      this.current = same ?? selection ?? flags.entries.find(({box, scrub}) => scrub === current.scrub && encloses(box, current.box)) ?? null
      if (same) this.selection = null
    }
    this.render(true)
  }

  listMore() {
    const {scrollTop, scrollHeight, clientHeight} = this.list
    if (scrollTop + 2 * clientHeight < scrollHeight || this.listed >= this.entries.length) return
    this.listed += LISTED_AT_ONCE
    this.render()
  }

  drawMarks() {
    for (const marks of this.marks.values()) marks.draw()
  }

  render(scrolls = false) {
    const {flags, current, entries, buttons} = this
    this.drawMarks()
    this.element.hidden = !this.isOpen
    this.button.hidden = !(this.isReady && this.hasButton)
    this.button.setAttribute("aria-expanded", this.isOpen)
    if (flags) this.button.textContent = `Review ${flags.total.toLocaleString("en")}`
    if (!this.isOpen) return
    this.summary.textContent = flags?.summary ?? "Waiting for the fit…"
    this.tally.textContent = this.isSelecting ? "Drag over the plot to select." : this.status || (flags ? this.counts() : "")
    buttons.wrong.disabled = buttons.right.disabled = !current?.about.length
    buttons.open.disabled = !(current?.verdict || (current && current === this.selection))
    buttons.undo.disabled = !this.lastStep
    buttons.save.disabled = !(this.isReady && this.ledger.steps.length)
    buttons.column.disabled = !this.columnOwner
    buttons.select.disabled = buttons.whole.disabled = !this.shownOn.length
    buttons.load.disabled = !this.isReady
    buttons.select.setAttribute("aria-pressed", this.isSelecting)
    const index = entries.indexOf(current)
    this.listed = Math.max(this.listed, index + 10)
    this.list.replaceChildren(...entries.slice(0, this.listed).map((entry) => this.row(entry)))
    if (index < 0) return this.list.removeAttribute("aria-activedescendant")
    this.list.setAttribute("aria-activedescendant", this.list.children[index].id)
    if (scrolls) this.list.children[index].scrollIntoView({block: "nearest"})
  }

  counts() {
    const {entries, unlisted, total} = this.flags
    const listed = (verdict) => entries.filter((entry) => entry.about.length && entry.verdict === verdict).length
    const count = (verdict) => (listed(verdict) + (unlisted[verdict] ?? 0)).toLocaleString("en")
    const more = total > entries.length ? `. Only the worst of ${total.toLocaleString("en")} are listed.` : ""
    return `${count("")} to review · ${count("wrong")} wrong · ${count("right")} right${more}`
  }

  row(entry) {
    const isCurrent = entry === this.current
    const score = entry.score == null ? "" : entry.score > 9999 ? ">9999σ" : `${entry.score.toFixed(entry.score < 10 ? 1 : 0)}σ`
    return el("li", {role: "option", "aria-selected": isCurrent, ...(isCurrent && {id: `flag-${this.flags.origin.id}`}), onclick: () => this.choose(entry)},
      el("b", {}, entry.title),
      entry.verdict ? el(`span.verdict.${entry.verdict}`, {}, entry.verdict) : el("span"),
      el("span.score", {title: "How far from the fit, in standard deviations"}, score),
      el("small", {}, entry.detail))
  }

  // What a key does, if it is the review's.
  actionFor(key, isSlider, isRepeat) {
    if (key === "v" && !this.button.hidden) return () => this.setOpen(!this.isOpen)
    return this.isOpen && this.isReady && {
      arrowdown: !isSlider && (() => this.move(1)),
      arrowup: !isSlider && (() => this.move(-1)),
      w: () => isRepeat || this.judge("wrong"),
      r: () => isRepeat || this.judge("right"),
      n: () => this.judge("open"),
      u: () => this.undo(),
      s: () => this.setSelecting(!this.isSelecting),
      a: () => this.selectColumn(),
      z: () => this.zoomOut(),
      escape: () => (this.isSelecting ? this.setSelecting(false) : this.zoomOut()),
    }[key]
  }
}
