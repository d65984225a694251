// How a page looks, apart from its settings. On a served page the URL holds it.
import {el} from "./dom.js"

export class Look {
  constructor(root, search) {
    const query = new URLSearchParams(search)
    this.root = root
    this.theme = query.get("theme")
    this.dark = this.theme ? this.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches
    this.large = query.get("type") === "large"
    this.toggled = new Set(query.get("toggled")?.split(",") ?? [])
    this.onchange = () => {}
    this.apply()
  }

  // Within an app or a notebook, whose own text is light if its theme is dark. A probe inherits that
  // colour, and its transition tells of a change, whichever way the host switches its theme.
  followHost(isDark) {
    const probe = el("i", {style: "position: absolute; transition: color 1ms"})
    const hasLightText = () => {
      const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g)?.map(Number) ?? []
      return red + green + blue > 1.5 * 255
    }
    const follow = (dark) => {
      if (this.theme) return
      this.dark = dark
      this.apply()
    }
    this.root.before(probe)
    probe.addEventListener("transitionend", () => follow(hasLightText()))
    follow(isDark || hasLightText())
  }

  apply() {
    this.root.classList.toggle("dark", this.dark)
    this.root.classList.toggle("large", this.large)
    this.onchange()
  }

  switchTheme() {
    this.dark = !this.dark
    this.theme = this.dark ? "dark" : "light"
    this.apply()
  }

  switchType() {
    this.large = !this.large
    this.apply()
  }

  switchLayer(layer) {
    if (!this.toggled.delete(layer)) this.toggled.add(layer)
    this.onchange()
  }

  shows(key) {
    return key.shown !== this.toggled.has(key.layer)
  }

  color(name) {
    return getComputedStyle(this.root).getPropertyValue(`--${name}`).trim()
  }

  // As part of a URL query.
  query(withLayers, withTheme = this.theme != null) {
    return [
      withTheme && `theme=${this.dark ? "dark" : "light"}`,
      this.large && "type=large",
      withLayers && this.toggled.size > 0 && `toggled=${[...this.toggled].map(encodeURIComponent)}`,
    ].filter(Boolean).join("&")
  }

  // `href` with the theme and the type size, which follow the user from page to page.
  carry(href) {
    const query = this.query(false)
    return query ? href + (href.includes("?") ? "&" : "?") + query : href
  }
}
