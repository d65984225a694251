// Play, pause, step and scrub. Moving through frames never reaches Python.
import {el, iconButton, setIcon} from "./dom.js"

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8]

export class Transport {
  constructor(stage, {onStop, onAgain, onFinish, onRest, onDraw}) {
    Object.assign(this, {stage, onFinish, onRest, onDraw, position: 0, playing: true, ended: false, speed: 1, drawn: 0})
    this.scene = {frames_per_second: 15}
    this.playButton = iconButton("pause", "Pause (space)", () => this.toggle())
    this.playButton.classList.add("primary")
    this.slider = el("input", {
      type: "range", min: 0, max: 0, value: 0, "aria-label": "Frame", oninput: () => this.seek(this.slider.valueAsNumber),
    })
    this.restarts = el("div.restarts")
    this.counter = el("span.counter")
    this.progress = el("span.progress", {role: "status"})
    this.stopButton = el("button", {onclick: onStop, hidden: true}, "Stop")
    this.againButton = el("button", {onclick: onAgain, hidden: true}, "Run again")
    this.caption = el("p.caption")
    this.stats = el("dl.stats")
    const speed = el(
      "select", {"aria-label": "Speed", title: "Speed", onchange: () => (this.speed = Number(speed.value))},
      SPEEDS.map((value) => el("option", {value, selected: value === 1}, `${value}×`)))
    this.buttons = el("fieldset.buttons", {},
      iconButton("first", "First frame (Home)", () => this.seek(0)),
      iconButton("back", "Step back (←)", () => this.step(-1)),
      this.playButton,
      iconButton("forward", "Step forward (→)", () => this.step(1)),
      iconButton("last", "Last frame (End)", () => this.skipToEnd()),
      el("div.timeline", {}, this.restarts, this.slider), this.counter, speed)
    this.element = el("div.transport", {},
      el("div.row", {}, this.buttons, this.progress, this.stopButton, this.againButton),
      el("div.row", {}, this.caption, this.stats))
  }

  get last() {
    return this.stage.frames.length - 1
  }

  // The frame that the user has stopped at, unless it is the last.
  get chosenFrame() {
    return this.playing || this.held || this.followEnd || this.position >= this.last ? null : Math.floor(this.position)
  }

  // A new run has been asked for; the old picture stays until its scene comes.
  wait() {
    this.computing = true
    this.stopButton.hidden = !this.stage.isLive
    this.againButton.hidden = true
    this.report({text: "Computing"})
  }

  begin(scene, held, frame) {
    Object.assign(this, {scene, position: 0, ended: false, followEnd: false, shown: null})
    this.restarts.replaceChildren()
    this.hold(held, frame)
  }

  // A lesson holds the player until the student has made a prediction.
  // A step about one `frame` waits just before it, and then shows it.
  hold(held, frame = 0) {
    this.held = this.buttons.disabled = held
    this.stage.isHeld = held && !frame
    this.lessonFrame = frame ? frame - 1 : null
    Object.assign(this, {position: 0, followEnd: false, target: frame ? Math.max(frame - 1 - held, 0) : null})
    this.setPlaying(!held && !frame)
  }

  report({text, fraction}) {
    const bar = el("progress", fraction == null ? {} : {value: fraction})
    this.progress.replaceChildren(text, fraction == null ? "…" : bar)
  }

  // `status` is "Stopped", "Failed" or nothing.
  end(status) {
    Object.assign(this, {ended: true, computing: false})
    this.progress.replaceChildren(status)
    this.stopButton.hidden = true
    this.againButton.hidden = !(status && this.stage.isLive)
    this.refresh()
  }

  setPlaying(playing) {
    this.playing = playing
    this.clock = null
    setIcon(this.playButton, playing ? "pause" : "play", playing ? "Pause (space)" : "Play (space)")
    this.refresh()
  }

  toggle() {
    if (this.held) return
    if (!this.playing && this.ended && this.position >= this.last) this.position = 0
    Object.assign(this, {followEnd: false, target: null})
    this.setPlaying(!this.playing)
    this.stage.onMove()
  }

  seek(index) {
    if (this.held) return
    this.position = Math.max(0, Math.min(index, this.last))
    Object.assign(this, {followEnd: false, target: null})
    this.setPlaying(false)
  }

  step(by) {
    this.seek(Math.floor(this.position) + by)
  }

  skipToEnd() {
    this.seek(this.last)
    this.followEnd = !this.held
  }

  // Draw at the next animation frame, because frames or fixed parts have come.
  refresh() {
    this.stale = true
    this.request ??= requestAnimationFrame((time) => this.tick(time))
  }

  tick(time) {
    this.request = null
    const elapsed = Math.min(time - (this.clock ?? time), 500) / 1000
    this.clock = time
    if (this.playing && this.shown != null) this.advance(elapsed * this.scene.frames_per_second * this.speed)
    if (this.target != null) this.position = this.target
    if (this.followEnd || this.position > this.last) this.position = Math.max(this.last, 0)
    const index = Math.min(Math.floor(this.position), this.last)
    const finished = this.ended && index === this.last && !this.held
    if (this.stale || index !== (this.shown ?? -1)) this.draw(index, finished)
    if (finished && this.playing) this.setPlaying(false)
    const hasShownAll = this.lessonFrame == null ? finished && !this.computing : !this.held && (finished || index >= this.lessonFrame)
    if (hasShownAll) this.onFinish()
    if (this.playing && index < this.last) this.request ??= requestAnimationFrame((time) => this.tick(time))
    else this.clock = this.playing ? time : null
    if (!this.playing) this.onRest()
  }

  // It stops where the user's update first goes wrong.
  advance(by) {
    const from = Math.floor(this.position) + 1
    this.position += by
    const passed = this.stage.frames.slice(from, Math.floor(this.position) + 1)
    const alert = passed.findIndex((frame) => frame.working?.alert)
    if (alert >= 0) this.seek(from + alert)
  }

  draw(index, finished) {
    const {frames} = this.stage
    if (this.stale && this.restarts.dataset.frames !== String(frames.length)) this.markRestarts(frames)
    this.stale = false
    this.stage.show(index, finished)
    this.slider.max = Math.max(this.last, 0)
    this.slider.value = index
    this.counter.textContent = `${index + 1} / ${frames.length}`
    const frame = frames[index] ?? {caption: "", stats: {}}
    if (index >= 0 && index !== this.shown) this.drawn++
    this.shown = index < 0 ? null : index
    this.caption.replaceChildren(frame.restart ? el("span.restart", {}, "Restart") : "", frame.caption)
    this.caption.title = frame.caption
    this.slider.setAttribute("aria-valuetext", frame.caption)
    this.stats.replaceChildren(...Object.entries(frame.stats).map(([name, value]) =>
      el("div", {}, el("dt", {}, name), el("dd", {}, value))))
    this.onDraw()
  }

  markRestarts(frames) {
    this.restarts.dataset.frames = frames.length
    this.restarts.replaceChildren(...frames.flatMap((frame, index) =>
      frame.restart || frame.working?.alert ? [el(frame.restart ? "i" : "i.alert", {style: `left: ${(100 * index) / Math.max(frames.length - 1, 1)}%`})] : []))
  }
}
