// How a page looks, apart from its settings. On a served page the URL holds it.
export class Look {
  constructor(root, search) {
    const query = new URLSearchParams(search)
    const notebook = document.body.dataset.jpThemeLight
    const prefersDark = notebook ? notebook === "false" : matchMedia("(prefers-color-scheme: dark)").matches
    this.root = root
    this.theme = query.get("theme")
    this.dark = this.theme ? this.theme === "dark" : prefersDark
    this.large = query.get("type") === "large"
    this.toggled = new Set(query.get("toggled")?.split(",") ?? [])
    this.onchange = () => {}
    this.apply()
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
