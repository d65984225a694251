// A plot exists only while it is near the window, so a thousand series cost no more than five.
const near = new Set()
const drawn = new Map()
let busy = false

async function catchUp() {
  if (busy) return
  busy = true
  try {
    for (;;) {
      for (const [plot, views] of drawn) if (!near.has(plot)) erase(plot, views)
      const distance = (plot) => Math.abs(plot.getBoundingClientRect().top - innerHeight / 4)
      const waiting = [...near].filter((plot) => !drawn.has(plot))
      const [plot] = waiting.sort((a, b) => distance(a) - distance(b))
      if (!plot) return
      const item = JSON.parse(plot.nextElementSibling.textContent)
      drawn.set(plot, await Bokeh.embed.embed_item(item, plot))
      if (matchMedia("(pointer: coarse)").matches) leaveSwipes(drawn.get(plot))
      await new Promise((resolve) => setTimeout(resolve))
    }
  } finally {
    busy = false
  }
}

// A swipe scrolls the page, until the plot's zoom button is pressed.
function leaveSwipes(views) {
  for (const {toolbar} of views.roots[0].model.document.all_models) {
    if (toolbar?.gestures.pan.active) toolbar.gestures.pan.active.active = false
  }
}

function erase(plot, views) {
  const owner = views.roots[0].model.document
  owner.clear()
  for (const view of views.roots) views.delete(view) // or Bokeh.index would hold them for good
  Bokeh.documents.splice(Bokeh.documents.indexOf(owner), 1)
  drawn.delete(plot)
}

const watcher = new IntersectionObserver(
  (changes) => {
    for (const {target, isIntersecting} of changes) near[isIntersecting ? "add" : "delete"](target)
    catchUp()
  },
  {rootMargin: "100% 0px"},
)
for (const plot of document.querySelectorAll(".plot")) watcher.observe(plot)

document.querySelector("nav input").addEventListener("input", ({target}) => {
  const wanted = target.value.trim().toLowerCase()
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !link.firstChild.textContent.toLowerCase().includes(wanted)
    document.querySelector(link.hash).hidden = link.hidden
  }
})
