"""The updates of NIID-MSL as /multiview shows them. Numbers are those of the paper's supplement."""

from functools import partial

from inlier_explorer.protocol.events import Equation, Symbol

SYMBOLS = {
    "x": Symbol("x_{ij}^v", "Feature i of sample j in view v, less the feature's mean."),
    "W": Symbol(
        "W_{ij}^v",
        "The cell's expected precision, Σ ρ φ E[ξ] over t and k. A gross error gets almost none.",
    ),
    "L": Symbol(r"L_{i\cdot}^{vT}", "Feature i's loadings: how it follows each of the l factors."),
    "R": Symbol(r"R_{\cdot j}", "Sample j's l factors, which all views share."),
    "E_L": Symbol(r"E[L_{i\cdot}^v]", "The mean of feature i's loadings."),
    "E_R": Symbol(r"E[R_{\cdot j}]", "The mean of sample j's factors."),
    "E_LL": Symbol(
        r"E[L_{i\cdot}^v L_{i\cdot}^{vT}]",
        "μμᵀ + Σ of feature i's loadings (eq. 53). Its diagonal is listed.",
    ),
    "E_RR": Symbol(
        r"E[R_{\cdot j} R_{\cdot j}^T]",
        "μμᵀ + Σ of sample j's factors (eq. 54). Its diagonal is listed.",
    ),
    "mu_i": Symbol(r"\mu_i^v", "The mean of feature i's loadings under q."),
    "Sigma_i": Symbol(
        r"\Sigma_i^v", "The covariance of feature i's loadings under q. Its diagonal is listed."
    ),
    "mu_j": Symbol(r"\mu_j", "The mean of sample j's factors under q."),
    "Sigma_j": Symbol(
        r"\Sigma_j", "The covariance of sample j's factors under q. Its diagonal is listed."
    ),
    "E_lambda": Symbol(
        r"\Lambda_v^L",
        "A diagonal of E[λ], each factor's prior precision here. A large one switches it off.",
    ),
    "E_tau": Symbol(r"\Lambda^R", "A diagonal of E[τ]: the prior precision of each factor."),
    "mean": Symbol("o_i^v", "Feature i's mean."),
    "left": Symbol("y_{ij}^v", "The cell's value, less what the factors explain."),
    "mean_precision": Symbol(r"E[\lambda_0^v]", "The prior precision of the view's means."),
    "a": Symbol("a_r^v", "The shape of q(λ) for factor r in view v. E[λ] is a / b."),
    "b": Symbol("b_r^v", "The rate of q(λ) for factor r in view v."),
    "a0": Symbol("a_0", "The shape of λ's vague prior."),
    "b0": Symbol("b_0", "The rate of λ's vague prior."),
    "width": Symbol("d", "The number of features in the view."),
    "L_squares": Symbol(
        r"E[L_{\cdot r}^{vT} L_{\cdot r}^v]", "Σ μ² + Σ_rr over the view's features (eq. 55)."
    ),
    "c": Symbol("c_r", "The shape of q(τ) for factor r. E[τ] is c / d."),
    "d": Symbol("d_r", "The rate of q(τ) for factor r."),
    "c0": Symbol("c_0", "The shape of τ's vague prior."),
    "d0": Symbol("d_0", "The rate of τ's vague prior."),
    "samples": Symbol("n", "The number of samples."),
    "R_squares": Symbol(r"E[R_{r\cdot}^T R_{r\cdot}]", "Σ μ² + Σ_rr over the samples (eq. 56)."),
    "rho": Symbol(
        r"\rho_{ijt}^v",
        "The responsibility: the chance that the cell's noise comes from component t.",
    ),
    "rho_s": Symbol(r"\rho_{ijs}^v", "The cell's responsibility for a later component s."),
    "phi": Symbol(
        r"\varphi_{tk}^v", "The chance that component t of view v takes its precision from atom k."
    ),
    "phi_l": Symbol(r"\varphi_{tl}^v", "The chance that a component points at a later atom l."),
    "xi": Symbol(r"\xi_k", "Atom k: a precision, 1/σ², that any view's components may use."),
    "E_xi": Symbol(r"E[\xi_k]", "Atom k's expected precision, e / f (eq. 45)."),
    "E_ln_xi": Symbol(r"E[\ln \xi_k]", "ψ(e) − ln f (eq. 46)."),
    "E_e2": Symbol(
        r"E[(e_{ij}^v)^2]", "The cell's squared residual, plus the variance of its signal (eq. 57)."
    ),
    "E_ln_pi": Symbol(
        r"E[\ln \pi_t^v]", "The expected log weight of component t in view v (eq. 47 to 49)."
    ),
    "E_ln_beta": Symbol(
        r"E[\ln \beta_k]", "The expected log weight of atom k over all views (eq. 50 to 52)."
    ),
    "r": Symbol(
        "r_t^v",
        "Of the Beta(r, w) share of the remaining stick that component t takes: the cells for it.",
    ),
    "w": Symbol("w_t^v", "Of that Beta: the cells that go to later components."),
    "E_alpha": Symbol(
        r"E[\alpha^v]",
        "The view's concentration, m / n. A large one leaves more stick for new components.",
    ),
    "m": Symbol("m^v", "The shape of q(α)."),
    "n": Symbol("n^v", "The rate of q(α)."),
    "m0": Symbol("m_0", "The shape of α's prior."),
    "n0": Symbol("n_0", "The rate of α's prior."),
    "T": Symbol("T", "The most components that a view may have."),
    "pi_left": Symbol(
        r"E[\ln(1 - {\pi_t^v}')]",
        "The log share of the stick that break t leaves: ψ(w) − ψ(r + w) (eq. 48).",
    ),
    "s1": Symbol(
        "s_k^1", "Of the Beta(s¹, s²) share of the remaining stick that atom k takes: its users."
    ),
    "s2": Symbol("s_k^2", "Of that Beta: the users of later atoms."),
    "E_gamma": Symbol(
        r"E[\gamma]", "The overall concentration, g / h. A large one makes views share less."
    ),
    "g": Symbol("g", "The shape of q(γ)."),
    "h": Symbol("h", "The rate of q(γ)."),
    "g0": Symbol("g_0", "The shape of γ's prior."),
    "h0": Symbol("h_0", "The rate of γ's prior."),
    "K": Symbol("K", "The most atoms that there may be."),
    "beta_left": Symbol(
        r"E[\ln(1 - \beta_k')]",
        "The log share of the stick that break k leaves: ψ(s²) − ψ(s¹ + s²) (eq. 51).",
    ),
    "e": Symbol("e_k", "The shape of q(ξ): half the cells that use atom k."),
    "f": Symbol("f_k", "The rate of q(ξ): half their squared errors. The atom's σ² is f / e."),
    "e0": Symbol("e_0", "The shape of ξ's vague prior."),
    "f0": Symbol("f_0", "The rate of ξ's vague prior."),
    "omega": Symbol(r"\omega_i", "How many times its view's precision feature i has."),
    "singular": Symbol("s_r", "The r-th singular value of the weighted residual of all views."),
    "edge": Symbol(
        r"\sqrt{D} + \sqrt{n}",
        "The largest singular value of pure noise, with D features and n samples.",
    ),
}

# The ELBO's terms: E ln p of the data, and E ln p − E ln q of each factor of q.
TERMS = {
    "data": "fit to the data", "L": "loadings L", "R": "factors R", "λ": "precisions λ",
    "τ": "precisions τ", "ξ": "atoms ξ", "Z": "assignments Z", "π": "view sticks π",
    "α": "concentrations α", "C": "pointers C", "β": "shared stick β", "γ": "concentration γ",
}  # fmt: skip

_equation = partial(Equation, symbols=SYMBOLS)
_OURS = "Ours, not the paper's"
_FIT = r"(\tfrac12 @E_ln_xi - \tfrac12 @E_xi @E_e2)"

_SHARED = {
    "start": _equation(
        "@x = @L @R + e_{ij}^v\n" r"e_{ij}^v \sim N(0, 1 / @xi)",
        "A low-rank signal, plus noise from one of the view's components. Each component takes "
        "its width from an atom.",
        ["maps"],
        "Eq. 1 to 3: the model",
    ),
    "loadings": _equation(
        r"@Sigma_i = (\sum_j @W @E_RR + @E_lambda)^{-1}" "\n" r"@mu_i = @Sigma_i \sum_j @W @x @E_R",
        "Regress each feature on the factors, with each cell weighted by its precision.",
        ["maps"],
        "Eq. 33 and 34: loadings",
    ),
    "factors": _equation(
        r"@Sigma_j = (\sum_{v,i} @W @E_LL + @E_tau)^{-1}" "\n"
        r"@mu_j = @Sigma_j \sum_{v,i} @W @x @E_L",
        "Place each sample, by the features of all views. Here a clean view helps a dirty one.",
        ["maps"],
        "Eq. 36 and 37: factors",
    ),
}  # fmt: skip

PAPER = _SHARED | {
    "means": _equation(
        r"@mean = \dfrac{\sum_j @W @left}{\sum_j @W + @mean_precision}",
        "The paper takes centred data. With gross errors the centre must be fitted too.",
        ["maps"],
        "For data that is not centred: means",
    ),
    "loading_precisions": _equation(
        r"@a = @width / 2 + @a0" "\n" r"@b = \tfrac12 @L_squares + @b0",
        "A factor with small loadings gets a tight prior in that view, which shrinks them further.",
        ["strengths"],
        "Eq. 40 and 41: loading_precisions, λ",
    ),
    "factor_precisions": _equation(
        r"@c = @samples / 2 + @c0" "\n" r"@d = \tfrac12 @R_squares + @d0",
        "Each factor's prior follows its size over the samples.",
        ["strengths"],
        "Eq. 43 and 44: factor_precisions, τ",
    ),
    "levels": _equation(
        r"E[@omega] \approx @samples / \sum_j (@W / E[@omega]) @E_e2",
        "Give each feature a noise level of its own. The paper has ω = 1 throughout.",
        ["noise"],
        f"{_OURS}: noise levels",
    ),
    "responsibilities": _equation(
        r"@rho \propto \exp\{ @E_ln_pi" "\n" rf"+ \sum_k @phi {_FIT} \}}",
        "Share each cell among its view's components, by how well each one's width suits its "
        "error, and by how common each is.",
        ["noise"],
        "Eq. 10 and 11: responsibilities, ρ",
    ),
    "view_sticks": _equation(
        r"@r = \sum_{i,j} @rho + 1" "\n" r"@w = \sum_{i,j} \sum_{s > t} @rho_s + @E_alpha",
        "Component t breaks a share off what is left of its view's stick: its own cells against "
        "those of all later components.",
        ["sticks"],
        "Eq. 19 and 20: view_sticks, π′",
    ),
    "alpha": _equation(
        "@m = @T + @m0\n" r"@n = @n0 - \sum_t @pi_left",
        "If a few components take nearly the whole stick, α falls, and new ones get dearer.",
        ["concentrations", "sticks"],
        "Eq. 26 and 27: alpha, α",
    ),
    "pointers": _equation(
        r"@phi \propto \exp\{ @E_ln_beta" "\n" rf"+ \sum_{{i,j}} @rho {_FIT} \}}",
        "Each component picks the atom that best suits all its cells. Views that pick the same "
        "atom share their noise.",
        ["atoms"],
        "Eq. 10 and 12: pointers, φ",
    ),
    "shared_sticks": _equation(
        r"@s1 = \sum_{v,t} @phi + 1" "\n" r"@s2 = \sum_{v,t} \sum_{l > k} @phi_l + @E_gamma",
        "The same stick-breaking one level up. It counts components, not cells.",
        ["sticks"],
        "Eq. 22 and 23: shared_sticks, β′",
    ),
    "gamma": _equation(
        "@g = @K + @g0\n" r"@h = @h0 - \sum_k @beta_left",
        "If the components crowd on a few atoms, γ falls, and sharing pays more.",
        ["concentrations", "sticks"],
        "Eq. 29 and 30: gamma, γ",
    ),
    "atoms": _equation(
        r"@e = \tfrac12 \sum_{v,i,j,t} @rho @phi + @e0" "\n"
        r"@f = \tfrac12 \sum_{v,i,j,t} @rho @phi @E_e2 + @f0",
        "An atom's variance f / e is the mean squared error of its cells, in all views.",
        ["noise", "atoms"],
        "Eq. 15 and 16: atoms, ξ",
    ),
}  # fmt: skip

FAST = _SHARED | {
    "rank": _equation(
        r"@singular > 1.05 \, (@edge)",
        "Add a factor where the weighted residual has a pattern that noise could not give. Drop "
        "one if the ELBO rises without it.",
        ["strengths"],
        f"{_OURS}: the rank",
    ),
    "relevance": _equation(
        r"E[\lambda_r^v] = \dfrac{@width / 2 + @a0}{\tfrac12 @L_squares + @b0}",
        "Small loadings give a factor a tight prior. The fast method also rotates the factors.",
        ["strengths"],
        "Eq. 39 to 44, and our rotation",
    ),
    "noise": _equation(
        r"\ln @rho = \tfrac12 @E_ln_xi - \tfrac12 @E_xi @E_e2" "\n" r"+ @E_ln_pi + \text{const}",
        "The fast method runs all the noise's updates at once, on a histogram. To see each by "
        "itself, set “Method” to The paper's.",
        ["noise", "sticks"],
        "Eq. 11 to 30, in our short form",
    ),
    "components": _equation(
        r"\mathrm{ELBO}(\text{after the move}) > \mathrm{ELBO}(\text{before})",
        "Try to merge, split or share noise components, and keep only what raises the bound.",
        ["atoms", "sticks"],
        f"{_OURS}: moves",
    ),
}  # fmt: skip
