"""The browser's side of the player, as text: the same code serves live pages and replays."""

from importlib.resources import files

# One module, in this order: a notebook or a saved file has no server to import parts from.
_SCRIPTS = (
    "dom", "memory", "decode", "theme", "figures", "pointer", "picture", "cell", "stage",
    "transport", "controls", "uploads", "lesson", "header", "ledger", "stored", "marks", "review",
    "pinned", "address", "channel", "reconnect", "app",
)  # fmt: skip


def web_file(name: str) -> str:
    return (files("inlier_explorer") / "web" / name).read_text(encoding="utf-8")


SCRIPT = "\n".join(web_file(f"{name}.js") for name in _SCRIPTS)
STYLE = "".join(web_file(f"{name}.css") for name in ("base", "player", "review"))
