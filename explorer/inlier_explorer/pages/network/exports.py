"""What /network offers for download."""

from pathlib import PurePath

from inlier_data.downloads import zip_bytes
from inlier_explorer.pages.network.run import model_arguments
from inlier_explorer.player.outcome import Outcome
from inlier_explorer.player.review import SUBJECT
from inlier_explorer.tables.network_results import NetworkFit, NetworkResults

RESULTS_LABEL = """Repaired table, flags, events and report (zip)
The files that “inlier-lab network” writes."""
_NOT_CHOSEN = "Another network was chosen on the page; the command fits them all."


def results_file(outcome: Outcome) -> tuple[str, bytes]:
    if (fit := outcome.awaited("answer").fit) is None:
        raise ValueError("These files are the network model's. Set “Model” to “Both papers”.")
    from inlier_explorer.report.network import report  # slow to load, and workers never need it

    review = outcome.awaited(SUBJECT)
    fits = [
        fit if one is review.network else NetworkFit(_NOT_CHOSEN) for one in review.tables.networks
    ]
    results = NetworkResults(review.tables, fits)
    files = results.files()
    files["report.html"] = report(results, str)
    settings = model_arguments(outcome.settings, review.network)
    files["run.json"] = results.record(settings, input={"name": review.tables.table.name})
    if outcome.verdicts:
        files["verdicts.json"] = outcome.verdicts.to_json()
    return f"{PurePath(review.tables.table.name).stem}-checked.zip", zip_bytes(files)
