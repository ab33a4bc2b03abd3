"""The regularizers of MS-SVDD and S-SVDD, by their published names."""

from commonspace.solvers.subspace.gradient import BOUNDARY, NOTHING, ROWS, SUPPORT, Regularizer

OMEGAS = {
    "omega0": Regularizer(NOTHING, across_views=False),  # 0
    "omega1": Regularizer(ROWS, across_views=False),  # Σ_m |Y_m|²
    "omega2": Regularizer(SUPPORT, across_views=False),  # Σ_m |Y_m α_m|²
    "omega3": Regularizer(BOUNDARY, across_views=False),  # Σ_m |Y_m λ_m|²
    "omega4": Regularizer(ROWS, across_views=True),  # |Σ_m Y_m|²
    "omega5": Regularizer(SUPPORT, across_views=True),  # |Σ_m Y_m α_m|²
    "omega6": Regularizer(BOUNDARY, across_views=True),  # |Σ_m Y_m λ_m|²
}
PSIS = {f"psi{k + 1}": OMEGAS[f"omega{k}"] for k in range(4)}
REGULARIZERS = OMEGAS | PSIS
UNBOUNDED_TWIN = {"omega3": "omega2", "omega6": "omega5", "psi4": "psi3"}
"""While no weight reaches `C`, `λ` is `α`, and these regularizers equal their twins."""

WITHOUT_BETA = {name for name, regularizer in REGULARIZERS.items() if regularizer.uses == NOTHING}
