"""The updates of the robust GP as /regression and /svi show them, under the paper's numbers."""

from functools import partial

from inlier_explorer.protocol.events import Equation, Symbol

SYMBOLS = {
    "y_i": Symbol("y_i", "Reading i."),
    "f_i": Symbol("f_i", "The curve at reading i."),
    "gamma": Symbol(r"\gamma", "The share of the readings that are inliers."),
    "p": Symbol("p_i", "The chance that reading i is an inlier."),
    "n_hat": Symbol(r"\hat{n}", "The soft count of the inliers, Σp."),
    "n": Symbol("n", "The number of readings."),
    "B_a": Symbol("B_a", "The prior acts as if so many inliers had been seen already."),
    "B_b": Symbol("B_b", "The prior acts as if so many outliers had been seen already."),
    "g": Symbol(r"\langle\gamma\rangle", "exp E[ln γ]: a little less than the mean inlier share."),
    "not_g": Symbol(r"\langle 1 - \gamma\rangle", "exp E[ln(1 − γ)], for the outliers."),
    "N_i": Symbol(
        r"\langle N_i \rangle",
        "The reading's density as an inlier, less a toll for the curve's doubt.",
    ),
    "a": Symbol("a", "The range over which outliers fall evenly. Their density is 1 / a."),
    "mu_f": Symbol(r"\mu_{fi}", "The curve's mean at reading i."),
    "A_ii": Symbol("A_{ii}", "The curve's variance at reading i."),
    "sigma2": Symbol(r"\sigma^2", "The variance of the inliers' noise."),
    "Sigma": Symbol(r"\Sigma", "An m × m matrix that gathers the prior and the weighted readings."),
    "mu_m": Symbol(r"\mu_m", "The curve's mean at the inducing inputs, about y's centre."),
    "A_m": Symbol("A_m", "The curve's covariance at the inducing inputs. Its diagonal is listed."),
    "K_mm": Symbol("K_{mm}", "The kernel between the m inducing inputs. Its first row is listed."),
    "K_mn": Symbol(
        "K_{mn}",
        "The kernel between inducing inputs and readings. This reading's column is listed.",
    ),
    "K_nm": Symbol("K_{nm}", "The transpose of K_mn."),
    "P": Symbol("P", "A diagonal of the inlier probabilities. An outlier has almost no say."),
    "y": Symbol("y", "The readings, less their centre."),
    "phi": Symbol(
        r"\varphi", "The kernel's settings: its standard deviation and its length scale."
    ),
    "X_m": Symbol("X_m", "The inducing inputs."),
    "K_y": Symbol("K_y", "K_nm K_mm⁻¹ K_mn + σ² P⁻¹: the readings' covariance."),
    "K_left": Symbol("K_{f|f_m}", "The curve's variance that the inducing points cannot express."),
    "rho": Symbol(
        r"\rho_t", "The size of step t. At 1 the minibatch replaces all that went before."
    ),
    "sums": Symbol(
        r"\lambda", "The running sums Σp, Σp e, Σp a aᵀ and Σp a y. They fix q2, σ² and q1."
    ),
    "estimate": Symbol(r"\hat\lambda", "Those sums if all the data were like this minibatch."),
    "scale": Symbol(r"\frac{n}{|B|}", "How many readings each one in the minibatch stands for."),
    "e_i": Symbol("e_i", "The reading's expected squared error, (y − μ)² + A."),
    "a_i": Symbol(
        "a_i", "The reading's whitened kernel features: K_mm^(−1/2) times its column of K_mn."
    ),
}

# The ELBO's terms, in eq. 11.
TERMS = {
    "data": "fit to the inliers", "outliers": "outliers, 1 / a", "Z": "indicators Z",
    "γ": "share's −KL", "f": "curve's −KL", "φ": "kernel's prior",
}  # fmt: skip
# Where the model is not the paper's, the outliers' term is not told apart.
OTHER_TERMS = TERMS | {"data": "fit to the readings"}

_equation = partial(Equation, symbols=SYMBOLS)
_BOUND = r"\ln N(@y \mid 0, @K_y)" "\n" r"- \mathrm{tr}(@P @K_left) / 2 @sigma2"

_INDICATORS = _equation(
    r"@p = \dfrac{@g @N_i}{@g @N_i + @not_g / @a}"
    "\n"
    r"@N_i = N(@y_i \mid @mu_f, @sigma2) \, e^{-@A_ii / 2 @sigma2}",
    "q₃: weigh the Gaussian round the curve against the flat density 1 / a.",
    ["fit"],
    "Eq. 15 and S5: indicators",
)

PAPER = {
    "start": _equation(
        r"p(@y_i \mid @f_i) = @gamma N(@y_i \mid @f_i, @sigma2)" "\n" r"+ (1 - @gamma) / @a",
        "A reading lies near the curve, or anywhere. At the start each is an inlier by half.",
        ["fit"],
        "The model",
    ),
    "share": _equation(
        r"q_2(@gamma) = \mathrm{Beta}(@B_a + @n_hat, \; @B_b + @n - @n_hat)"
        "\n"
        r"@n_hat = \sum_i @p",
        "q₂: count the inliers, softly, to update the belief about their share.",
        ["share"],
        "Supplement 5.4: share",
    ),
    "indicators": _INDICATORS,
    "noise": _equation(
        r"@sigma2 = \frac{1}{@n_hat} \sum_i @p [(@y_i - @mu_f)^2 + @A_ii]",
        "Set the noise to the inliers' mean squared residual, plus the curve's own doubt.",
        ["noise"],
        "Eq. 20: noise",
    ),
    "curve": _equation(
        r"@Sigma = (@K_mm + @K_mn @P @K_nm / @sigma2)^{-1}"
        "\n"
        r"@mu_m = @K_mm @Sigma @K_mn @P @y / @sigma2"
        "\n"
        r"@A_m = @K_mm @Sigma @K_mm",
        "q₁: refit the curve, with each reading weighted by its inlier probability.",
        ["fit"],
        "Eq. 14: curve",
    ),
    "kernel": _equation(
        r"\max_{@phi, @X_m} \; " + _BOUND,
        "Climb this bound's gradient, and refit the curve for the new kernel. σ stays as it is.",
        ["fit", "elbo"],
        "Eq. 21: kernel",
    ),
}

NATURAL_GRADIENT = _equation(
    r"@sums \leftarrow (1 - @rho) @sums + @rho @estimate"
    "\n"
    r"@estimate = @scale \sum_{i \in B} @p (1, \, @e_i, \, @a_i {@a_i}^T, \, @a_i @y_i)",
    "In these sums, a natural-gradient step is a weighted mean of the old and the minibatch's.",
    ["fit"],
    "SVI: the natural-gradient step",
)

SEARCH = {name: one for name, one in PAPER.items() if name != "start"} | {
    "kernel": _equation(
        r"\max_{@phi, @sigma2} \; " + _BOUND,
        "Our search moves σ here too, along with the kernel. The paper's step holds it still.",
        ["fit", "noise", "elbo"],
        "Eq. 21, with σ: kernel and noise",
    ),
    "natural_gradient": NATURAL_GRADIENT,
}
