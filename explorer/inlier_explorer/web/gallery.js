import {el, fillWindow, iconButton} from "./dom.js"
import {Look} from "./theme.js"

// Panel's entry point for the front page. The cards are markup that gallery.py has escaped.
export function render({model, el: parent}) {
  const root = el("div.lab.gallery")
  fillWindow(root)
  parent.append(root)
  const look = new Look(root, location.search)
  const cards = el("div.cards", {innerHTML: model.cards})
  const links = [...cards.querySelectorAll("a")].map((link) => [link, link.getAttribute("href")])
  look.onchange = () => {
    for (const [link, href] of links) link.href = look.carry(href)
    history.replaceState(null, "", look.carry(location.pathname))
  }
  look.apply()
  root.append(
    el("header", {},
      el("h1", {}, "Inlier Lab"),
      el("p", {}, "Add noise and outliers, or bring a file, and watch Bayesian solvers sort signal from rubbish."),
      iconButton("theme", "Light or dark theme", () => look.switchTheme())),
    el("main", {}, cards))
}
