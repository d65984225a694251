// A page in the browser. `channel` reaches player/conversation.py, and is null in a saved replay.
import {Address} from "./address.js"
import {Channel} from "./channel.js"
import {Controls} from "./controls.js"
import {decode, fromBase64} from "./decode.js"
import {el, emOf, fillWindow, onResize, saveBlob} from "./dom.js"
import {lookButtons, Notices, pageHeader, Warnings} from "./header.js"
import {LESSON_FILE, LessonCard, replayedLesson} from "./lesson.js"
import {rememberChoices, tabMemory} from "./memory.js"
import {pictureOf} from "./picture.js"
import {PinnedStrip} from "./pinned.js"
import {handOver, Reconnector, takeHandover} from "./reconnect.js"
import {Review} from "./review.js"
import {Stage} from "./stage.js"
import {Look} from "./theme.js"
import {Transport} from "./transport.js"
import {megabytes, Uploader} from "./uploads.js"
import {WorkingPanel} from "./working.js"

const [NARROW_PIXELS, DRAWER_EMS, PHONE_PIXELS] = [1000, 56, 520]
const [LEAST_PLOT_EMS, SCROLLED_PLOT_EMS] = [24, 32] // heights of a plot with its title and legend
const UNPROMPTED = ["detail", "still", "ledger", "refit", "arithmetic"] // requests that leave the notices alone

class App {
  constructor(parent, channel) {
    this.channel = channel
    this.root = el("div.lab", {tabIndex: -1, "data-state": "waiting"})
    this.root.app = this
    this.runs = 0
    this.inbox = Promise.resolve()
    this.notices = new Notices()
    this.uploader = new Uploader(channel, this.notices)
    this.root.append(this.notices.element) // until the page has come, or if it never does
    parent.append(this.root)
  }

  // Lay out the parts that live pages and replays share. `look` is a URL query.
  build({wholeWindow, look, plots, hostIsDark, lesson}) {
    const ask = (name, fields) => this.ask(name, fields)
    const onMove = () => {
      this.address?.writeSoon()
      if (this.stage.view.point !== this.working.point) this.showWorking()
    }
    if (wholeWindow) fillWindow(this.root)
    this.look = new Look(this.root, look)
    if (!wholeWindow) this.look.followHost(hostIsDark)
    this.stage = new Stage(this.look, this.channel && ask, {plots, onMove})
    this.lesson = new LessonCard(this.channel ? ask : replayedLesson(lesson, (card) => this.onLesson(card)), {
      onClose: () => this.followLesson(),
      download: this.channel && ((name, fields) => this.download(name, fields)),
    })
    this.transport = new Transport(this.stage, {
      onStop: () => ask("stop"),
      onAgain: () => ask("again"),
      onFinish: () => this.lesson.finish(),
      onRest: () => {
        onMove()
        this.keepStill()
      },
      onDraw: () => {
        this.review.drawMarks()
        this.showWorking()
      },
    })
    this.working = new WorkingPanel(this.stage, this.channel && ((fields) => ask("arithmetic", fields)))
    this.warnings = new Warnings()
    this.review = new Review(this)
    this.pinned = new PinnedStrip(this.stage, () => ask("set", {changes: {pinned: {}}}))
    this.transport.element.firstChild.append(this.review.button)
    this.main = el("main", {},
      this.lesson.element, this.transport.element, this.working.element, this.pinned.element, this.warnings.element,
      el("div.work", {}, this.stage.element, this.review.element), this.notices.element)
    this.look.onchange = () => {
      this.fit()
      this.stage.restyle()
      this.writeLinks()
    }
    for (const part of [this.root, ...this.main.children]) onResize(part, () => this.fit())
    // Empty plots make Bokeh warn at every paint.
    if (wholeWindow) Bokeh.set_log_level("error")
    const keyboard = wholeWindow ? document : this.root
    keyboard.addEventListener("keydown", (event) => this.press(event))
    this.root.addEventListener("pointerdown", (event) => {
      for (const open of this.root.querySelectorAll(".menu[open]")) open.open = open.contains(event.target)
      if (this.main.contains(event.target)) this.root.classList.remove("drawer-open")
    })
  }

  // By the page's own width, not the window's: it may be one of several.
  fit() {
    const {clientWidth: width, classList} = this.root
    if (!width) return
    classList.toggle("narrow", width < NARROW_PIXELS)
    classList.toggle("phone", width < PHONE_PIXELS)
    classList.toggle("drawer", width < DRAWER_EMS * emOf(this.root))
    this.fitHeight()
  }

  // Where a lesson, a comparison and warnings leave the plots too little, the page scrolls.
  fitHeight() {
    const {main, root, stage, notices} = this
    const [whole, em] = [main.clientHeight, emOf(root)]
    const others = [...main.children].filter((part) => !part.contains(stage.element))
    const left = whole - others.reduce((sum, part) => sum + part.offsetHeight, 0)
    const isShort = left < Math.min(LEAST_PLOT_EMS * em, 0.75 * whole)
    const room = whole - notices.element.offsetHeight
    root.classList.toggle("short", isShort)
    root.style.setProperty("--room", `${room}px`)
    stage.fit(isShort && !root.matches(".reviewing") ? Math.min(SCROLLED_PLOT_EMS * em, room) : null)
  }

  switchControls() {
    const {classList} = this.root
    if (this.controls) classList.toggle(classList.contains("drawer") ? "drawer-open" : "bare")
  }

  async open() {
    const handover = await takeHandover()
    const opened = await this.ask("open", {query: location.search, lesson: tabMemory(LESSON_FILE) ?? ""})
    if (!handover) return opened?.notices.forEach((text) => this.notices.add(text))
    const {wanted} = this.address
    await this.uploader.repeat(handover.journal)
    await this.ask("set", {changes: handover.values})
    this.address.wanted = wanted
    if (!this.transport.computing) this.address.resume()
  }

  // A request whose refusal is shown rather than thrown.
  ask(name, fields) {
    if (!UNPROMPTED.includes(name)) this.notices.clear()
    return this.channel.request(name, fields).catch((error) => void this.notices.add(error.message, true))
  }

  async download(ask, fields) {
    const answer = this.ask(ask, fields)
    let notice
    const timer = setTimeout(() => (notice = this.notices.add("Preparing the file…")), 400)
    const file = await answer
    clearTimeout(timer)
    notice?.remove()
    if (!file) return
    saveBlob(file.name, new Blob([fromBase64(file.content)]))
    for (const text of file.notices ?? []) this.notices.add(text)
  }

  async loadLesson(file, maxBytes) {
    if (file.size > maxBytes) return this.notices.add(`A lesson file may hold up to ${megabytes(maxBytes)}.`, true)
    let source
    try {
      source = new TextDecoder("utf-8", {fatal: true}).decode(await file.arrayBuffer())
    } catch {
      return this.notices.add("The lesson is not TOML saved as UTF-8.", true)
    }
    if ((await this.ask("lesson", {source})) === null) tabMemory(LESSON_FILE, source)
  }

  // Messages are handled strictly in order, though pictures and figures take time.
  receive(messages) {
    const decoded = Promise.all(messages.map(decode))
    this.inbox = this.inbox.then(async () => {
      for (const message of await decoded) await this[`on${message.type}`](message)
    }).catch((error) => {
      console.error(error)
      if (!this.notices.element.isConnected) this.root.append(this.notices.element)
      this.notices.add(`This browser could not draw the page (${error.message}). A newer one may.`, true)
    })
  }

  onHeard() {
    this.channel.onHeard()
  }

  onReply(reply) {
    this.channel.onReply(reply)
  }

  onPage(page) {
    if (this.main) return
    const wholeWindow = page.whole_window
    this.build({wholeWindow, look: wholeWindow ? location.search : "", plots: page.plots, hostIsDark: page.host_is_dark})
    if (wholeWindow) Object.assign(this, {address: new Address(this), reconnector: new Reconnector(this)})
    this.review.enable(page)
    if (page.still) {
      this.stillHider = el("style", {}, `.${page.still} { display: none }`)
      document.head.append(this.stillHider)
    }
    if (page.has_controls) {
      this.controls = new Controls(page, (name, fields) => this.ask(name, fields), this.uploader)
      this.root.append(pageHeader(page, this), this.controls.element)
    }
    this.root.classList.toggle("bare", !page.has_controls)
    this.root.append(this.main)
    this.fit()
  }

  onState(state) {
    this.state = state
    this.controls?.show(state)
    if (state.remember) rememberChoices(state.remember)
    const {route, text, label} = state.offer ?? {}
    this.notices.showOffer(text, route && this.address && el("button", {onclick: () => this.moveTo(route)}, label))
    this.writeLinks()
  }

  // Open another page, with the file that this one holds.
  async moveTo(route) {
    const [[name]] = this.state.loaded
    const file = this.uploader.journal.flatMap(({files}) => files ?? []).reverse().find((each) => each.name === name)
    if (file) await handOver({journal: [{files: [file]}], values: {}})
    location.assign(this.look.carry(route))
  }

  onBegin() {
    if (this.runs > 0 && this.address) this.address.wanted = null
    this.root.dataset.state = "running"
    this.root.dataset.run = ++this.runs
    this.notices.clear(true)
    this.warnings.show({run: [], refit: null})
    this.review.forget()
    const spoiling = this.state.spoiling.join(", ")
    if (spoiling) this.notices.addForRun(`Your data is altered by: ${spoiling}. Saved files are named “spoiled”.`)
    this.stage.outdate()
    this.transport.wait()
  }

  async onScene(scene) {
    await this.stage.begin(scene)
    this.stage.view.point = this.address?.wanted?.point
    this.working.begin(scene)
    this.transport.begin(scene, this.lesson.awaitsPrediction, this.lesson.frame)
  }

  showWorking() {
    const {held, lessonFrame} = this.transport
    const {frames, index} = this.stage
    this.working.show(frames[index], held && lessonFrame != null ? frames[lessonFrame] : undefined)
  }

  // A replay's arithmetic for the point that had been clicked.
  onWorked({steps}) {
    this.working.keep(steps)
  }

  onDraw({updates}) {
    this.stage.fix(updates)
    this.transport.refresh()
  }

  onFrame(frame) {
    this.stage.add(frame)
    this.transport.refresh()
  }

  // In a replay: for each frame, what the slider had chosen.
  onScrubbed({frames}) {
    frames.forEach((chosen, index) => Object.assign(this.stage.frames[index].updates, chosen))
  }

  onNotice({text, warning, routine}) {
    if (warning) this.warnings.show({run: [...this.warnings.run, text]})
    else if (routine) this.notices.addRoutine(text)
    else this.notices.addForRun(text)
  }

  // In the Python code around the page.
  onFailure({text}) {
    this.notices.addForRun(text, true)
  }

  onFlags(flags) {
    this.review.begin(flags)
  }

  // The events of the fit with the user's verdicts. With none, back to the fit without.
  showRefit(events) {
    const of = (kind) => events.filter(({type}) => type === kind)
    const frame = of("Frame").at(-1)
    const layers = [...of("Draw"), frame, ...of("Scrubbed")]
    this.stage.setRefit(frame && {...frame, updates: Object.assign({}, ...layers.map(({updates}) => updates))})
    this.warnings.show({refit: frame ? of("Notice").filter(({warning}) => warning).map(({text}) => text) : null})
    this.pinned.show()
    this.transport.skipToEnd()
  }

  onPinned(comparison) {
    this.pinned.show(comparison)
    this.warnings.show({pinned: (comparison.labels?.[0] && comparison.warnings) || []})
    this.stage.setCompared((comparison.labels?.[0] && comparison.updates) || {})
    this.transport.refresh()
  }

  onProgress(progress) {
    this.transport.report(progress)
  }

  onEnd({error, stopped}) {
    if (this.stage.isOutdated) { // what is on screen belongs to an earlier run
      this.stage.blank(error || "The run was stopped before it had anything to show.")
      this.working.begin({equations: {}})
      this.transport.begin({frames_per_second: 1}, false)
    } else if (error) this.notices.addForRun(error, true)
    this.stage.forgetDetail()
    this.review.end()
    this.pinned.show()
    this.transport.end(error ? "Failed" : stopped ? "Stopped" : "")
    this.address?.resume()
    this.root.dataset.state = error ? "failed" : stopped ? "stopped" : "ended"
    this.keepStill()
  }

  onLesson(card) {
    const isNewStep = this.lesson.show(card)
    if (isNewStep) {
      if (this.review.isOpen) this.review.setOpen(false)
      this.stage.resetView()
      this.main.scrollTop = 0
      this.root.classList.remove("drawer-open")
      if (this.address || this.root.matches(":focus-within")) this.lesson.focus()
    }
    this.followLesson(isNewStep)
  }

  followLesson(isNewStep = false) {
    const held = this.lesson.awaitsPrediction
    this.root.classList.toggle("asking", held)
    this.root.classList.toggle("of-frame", this.lesson.frame > 0)
    if (isNewStep || held !== Boolean(this.transport.held)) this.transport.hold(held, this.lesson.frame)
    this.writeLinks()
  }

  // A notebook saves the picture on screen, for when it is opened with no kernel.
  keepStill() {
    if (!this.stillHider) return
    clearTimeout(this.stillTimer)
    this.stillTimer = setTimeout(() => {
      const cells = this.stage.cellsInView()
      if (cells.length) this.ask("still", {png: pictureOf(cells, this.look).toDataURL().split(",")[1]})
    }, 500)
  }

  writeLinks() {
    for (const link of this.root.querySelectorAll("a[data-route]")) link.href = this.look.carry(link.dataset.route)
    this.address?.write()
  }

  onConnectionLost() {
    if (this.reconnector) this.reconnector.reconnect()
    else this.notices.addForRun("The connection to the server is lost. Reload the page.", true)
  }

  remove() {
    this.stage?.remove()
    this.review?.ledger?.close()
    this.stillHider?.remove()
  }

  press(event) {
    // JupyterLab would take the keys as its own shortcuts, and delete the cell on "dd".
    event.stopPropagation()
    const [target] = event.composedPath()
    const isToggle = target.matches("button, summary, a, [type=checkbox]")
    const takesKeys = target.matches("select, textarea, .table, dialog, dialog *, input:not([type=checkbox], [type=range])")
    const isSlider = target.matches("[type=range]")
    if (event.key === "Escape") this.root.classList.remove("drawer-open")
    if (takesKeys || event.ctrlKey || event.metaKey || event.altKey) return
    const {transport} = this
    const key = event.key.toLowerCase()
    const action = this.review.actionFor(key, isSlider, event.repeat) || {
      " ": !isToggle && (() => transport.toggle()),
      k: () => transport.toggle(),
      l: () => this.look.switchType(),
      c: () => this.switchControls(),
      arrowleft: !isSlider && (() => transport.step(-1)),
      arrowright: !isSlider && (() => transport.step(1)),
      home: !isSlider && (() => transport.seek(0)),
      end: !isSlider && (() => transport.skipToEnd()),
    }[key]
    if (!action) return
    event.preventDefault()
    action()
  }
}

export function replay({title, settings, look, plots, messages, stopped, refit, lesson}) {
  const app = new App(document.body, null)
  app.build({wholeWindow: true, look, plots, lesson})
  app.root.classList.add("bare")
  app.root.append(el("header", {}, el("h1", {}, title), el("p.settings", {title: settings}, settings), lookButtons(app.look)), app.main)
  const opened = lesson.find((card) => card.is_open)
  if (opened) app.lesson.ask("lesson_step", {step: opened.step})
  app.receive([...messages, JSON.stringify({type: "End", stopped})])
  if (refit.messages.length) app.inbox.then(() => app.review.showRefit(refit))
}

// Panel's entry point.
export function render({model, el: parent, view}) {
  const app = new App(parent, new Channel((request) => model.send_msg(request)))
  const followHeight = () => {
    const {height, sizing_mode} = view.model
    app.root.classList.toggle("sized", height != null || /stretch_(height|both)/.test(sizing_mode))
  }
  followHeight()
  model.on(["height", "sizing_mode"], followHeight)
  model.on("msg:custom", (messages) => app.receive(messages))
  model.on("remove", () => app.remove())
  app.open()
  // Bokeh notices a closed tab only after many seconds.
  addEventListener("pagehide", (event) => {
    if (app.address && !event.persisted && !app.reconnector.began) app.channel.request("leave")
  })
  view.model.document.on_event("connection_lost", () => app.onConnectionLost())
}
