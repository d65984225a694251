// A Bokeh document that lives in the browser alone.
const THEMED_COLORS = {"#1b1f24": "ink", "#fffffe": "paper"} // INK and PAPER of plots/style.py

export class Figures {
  constructor(json) {
    this.document = Bokeh.require("document").Document.from_json(JSON.parse(json))
    this.models = [...this.document.all_models]
    this.textSizes = {}
    this.named = new Map()
    for (const model of this.models.filter(({name}) => name)) {
      this.named.set(model.name, [...(this.named.get(model.name) ?? []), model])
    }
    this.themed = this.models.flatMap((model) =>
      Object.keys(model.properties).filter((name) => name.endsWith("_color")).flatMap((name) => {
        const role = THEMED_COLORS[model[name]?.value ?? model[name]]
        return role ? [{model, name, role}] : []
      }))
  }

  // `elements` has the place of each figure, or nothing for one that is left out.
  async show(elements) {
    this.roots = [...this.document.roots()]
    this.roots.forEach((root, index) => elements[index] || this.document.remove_root(root))
    const places = elements.filter(Boolean)
    if (places.length) this.views = await Bokeh.embed.add_document_standalone(this.document, places[0], places)
  }

  remove() {
    this.views?.clear()
    this.document.clear()
    const index = Bokeh.documents.indexOf(this.document)
    if (index >= 0) Bokeh.documents.splice(index, 1)
  }

  restyle(look) {
    const [ink, soft, line, paper] = ["ink", "soft", "line", "paper"].map((name) => look.color(name))
    const font = getComputedStyle(look.root).fontFamily
    const size = look.large ? 15 : 11
    const text = (prefix, color, pixels) => ({
      [`${prefix}text_color`]: color,
      [`${prefix}text_font`]: font,
      [`${prefix}text_font_size`]: `${pixels}px`,
      [`${prefix}text_font_style`]: "normal",
    })
    for (const model of this.models) {
      const has = (name) => name in model.properties
      if (has("axis_label")) {
        model.setv({
          ...text("axis_label_", ink, size + 1), ...text("major_label_", soft, size),
          axis_line_color: line, major_tick_line_color: line, minor_tick_line_color: null,
        })
      } else if (has("grid_line_color")) {
        model.setv({grid_line_color: line, grid_line_alpha: 0.35})
      } else if (has("toolbar") && has("border_fill_color")) {
        model.setv({background_fill_color: null, border_fill_color: null, outline_line_color: null})
        model.toolbar.logo = null
      } else if (model.type === "Text" && model.text_font_size.value) {
        const usual = (this.textSizes[model.id] ??= parseFloat(model.text_font_size.value))
        model.setv({text_font: {value: font}, text_font_size: {value: `${usual * (look.large ? 1.25 : 1)}px`}})
      } else if (has("title_standoff")) { // a legend or a colour bar
        model.setv({
          ...text("title_", ink, size), ...text(has("label_text_color") ? "label_" : "major_label_", ink, size),
          background_fill_color: paper, border_line_color: null,
        })
      }
    }
    for (const {model, name, role} of this.themed) model[name] = role === "ink" ? ink : paper
  }
}
