"""The player's latency, and whether each page keeps its own speed at 1×.

Run: python tests/benchmarks/player.py
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from browser.driver import Lab, chromium, lab_server
from inlier_explorer.catalog import PAGES

RELEASE = """({app}, value) => new Promise((resolve) => {
  const slider = app.root.querySelector("[data-control=outlier_ratio] [type=range]")
  const [began, old] = [performance.now(), app.stage.frames]
  app.stage.cells.get("fit").view.repainted.connect(() => {
    if (app.stage.frames !== old && app.stage.index >= 0)
      resolve((performance.now() - began) / 1000)
  })
  slider.value = value
  slider.dispatchEvent(new Event("change"))
})"""
# Plays from the first frame for up to 6 s, and counts the frames that reach the main plot's canvas.
PLAY = """async ({app: {stage, transport}}) => {
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
  const rate = transport.scene.frames_per_second
  transport.seek(0)
  await pause(500)
  const painted = new Set()
  const {view} = [...stage.cells.values()].find((cell) => cell.view)
  view.repainted.connect(() => stage.index > 0 && painted.add(stage.index))
  const began = performance.now()
  transport.toggle()
  while (transport.playing && performance.now() - began < 6000) await pause(20)
  const seconds = (performance.now() - began) / 1000
  const due = Math.min(Math.floor(rate * seconds), transport.last)
  transport.seek(stage.index)
  await pause(200)
  return [rate, transport.position / due, painted.size / due]
}"""


def main():
    with chromium() as browser, lab_server() as (url, _):
        lab = Lab(browser, url).open("regression")
        waits = []
        for ratio in np.arange(0.05, 0.85, 0.1):
            with lab.new_run():
                waits.append(lab.root.evaluate(RELEASE, round(ratio, 2)))
        print(f"Release to first frame: median {np.median(waits):.2f} s, worst {max(waits):.2f} s")
        print("| Page | Frames a second at 1× | Speed kept | Frames painted |\n|---|---|---|---|")
        for route in PAGES:
            lab.open(f"{route}?repeats=3" if route == "sweeps" else route)
            rate, speed, painted = lab.root.evaluate(PLAY)
            print(f"| {route} | {rate:.3g} | {speed:.0%} | {painted:.0%} |", flush=True)


if __name__ == "__main__":
    main()
