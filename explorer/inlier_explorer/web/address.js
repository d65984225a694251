// The address of a page that fills the window: its settings, its look, the lesson, and the place in the run.
const WRITE_PAUSE_MS = 350 // Safari refuses more than 100 changes of address in 30 seconds

export class Address {
  constructor(app) {
    this.app = app
    const query = new URLSearchParams(location.search)
    const numbers = (key, count) => {
      const values = query.get(key)?.split(",").map(Number)
      return values?.length === count && values.every(Number.isFinite) ? values : null
    }
    const index = (key) => numbers(key, 1) && Math.max(Math.round(numbers(key, 1)[0]) - 1, 0)
    // Where the link was, until the first run has all its frames.
    this.wanted = {frame: index("frame"), scrub: index("scrub"), zoom: numbers("zoom", 4), point: index("point")}
  }

  // Go to the place that the link names.
  resume() {
    const {wanted, app: {stage, transport}} = this
    this.wanted = null
    if (!wanted) return
    if (wanted.frame != null) transport.seek(wanted.frame)
    stage.restoreView(wanted)
  }

  writeSoon() {
    this.timer ??= setTimeout(() => this.write(), WRITE_PAUSE_MS)
  }

  write() {
    const {state, look, lesson, stage, transport} = this.app
    clearTimeout(this.timer)
    this.timer = null
    if (!state) return
    const {frame, scrub, zoom} = this.wanted ?? {...stage.view, frame: transport.chosenFrame}
    const point = stage.view.point ?? this.wanted?.point
    const parts = [
      state.link,
      lesson.card?.link,
      frame != null && `frame=${frame + 1}`,
      scrub != null && `scrub=${scrub + 1}`,
      point != null && `point=${point + 1}`,
      zoom && `zoom=${zoom.map((edge) => encodeURIComponent(Number(edge.toPrecision(13))))}`,
      look.query(true),
    ]
    const search = `?${parts.filter(Boolean).join("&")}`
    if (search !== location.search) history.replaceState(null, "", search)
  }
}
