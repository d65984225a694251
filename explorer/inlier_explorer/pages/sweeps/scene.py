"""The empty plots of /sweeps."""

from dataclasses import replace

from inlier_explorer.papers.sweep_results import Results
from inlier_explorer.papers.sweeps import INDUCING, SWEEPS
from inlier_explorer.papers.trials import Method
from inlier_explorer.plots import style
from inlier_explorer.plots.curve import CURVE_LEGEND, TRUTH_KEY, curve_figure, overlay
from inlier_explorer.plots.sweep import chart, legend
from inlier_explorer.protocol.events import Key, Plot


def build(name: str, methods: tuple[Method, ...]) -> list[Plot]:
    sweep = replace(SWEEPS[name], methods=methods)
    empty = Results(sweep, [])
    kl, mae = (
        Plot(measure, title, chart(empty, measure), legend=legend(sweep, measure), tap=True)
        for measure, title in {"kl": "KL to the oracle", "mae": "Error of the curve"}.items()
    )
    figure = curve_figure()
    overlay(figure, "oracle", style.YELLOW, "solid")
    keys = [*CURVE_LEGEND, TRUTH_KEY, Key("oracle", style.YELLOW, "line", "oracle", False)]
    hint = "Click any point to see its fit here."
    fit = Plot("fit", "One fit", figure, legend=keys, hint=hint, given=True)
    chosen = Plot("chosen", "The fit in the box")

    if sweep.is_table:
        return [
            Plot("mae_table", "MAE: mean ± standard deviation", None, 12, 7),
            Plot("remarks", "Before you compare", None, 7, 3),
            Plot("definitions", "What is measured", None, 5, 3),
            Plot("kl_table", "KL: mean ± standard deviation", None, 12, 7),
            replace(mae, title="The MAE table as a picture", width=7, height=6),
            replace(fit, width=5, height=10),
            replace(kl, title="The KL table as a picture", width=7, height=6),
            replace(chosen, width=5, height=2),
        ]
    remarks = " ".join(empty.remarks())
    against = "the inducing count" if name == INDUCING.name else "the outlier ratio"
    return [
        replace(kl, title=f"KL against {against}", width=7, height=7, caption=remarks),
        replace(fit, width=5, height=7),
        replace(mae, title=f"MAE against {against}", width=7, height=5),
        replace(chosen, width=5, height=2),
        Plot("definitions", "What is measured", None, 5, 3),
    ]
