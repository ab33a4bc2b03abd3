"""What the commands do, as short scripts on pandas, SciPy and scikit-learn would do it.

`python scripts.py NAME` runs one in the present folder.
"""

import itertools
import sys
from pathlib import Path

import joblib
import pandas as pd


def fit():
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import StandardScaler

    X = pd.read_csv("in.csv")
    scaler = StandardScaler().fit(X)
    model = NearestNeighbors().fit(scaler.transform(X))
    sample = scaler.transform(X[:: max(1, len(X) // 500)])
    threshold = pd.Series(model.kneighbors(sample, 6)[0][:, -1]).quantile(0.95)
    joblib.dump((scaler, model, threshold), "knn")


def score():
    scaler, model, threshold = joblib.load("knn")
    distances = model.kneighbors(scaler.transform(pd.read_csv("new.csv")))[0][:, -1]
    pd.DataFrame({"distance": distances, "alarm": distances > threshold}).to_csv("knn.csv")


def _holm(p_values):
    ordered = pd.Series(p_values).sort_values()
    return (ordered * range(len(ordered), 0, -1)).cummax().clip(upper=1)


def compare():
    from matplotlib.figure import Figure
    from scipy import stats

    rows = pd.concat(map(pd.read_csv, Path("runs").glob("*/splits.csv")))
    means = rows.pivot_table("gm", "dataset", "method")
    pairs = list(itertools.combinations(means, 2))
    across = [stats.wilcoxon(means[a], means[b]).pvalue for a, b in pairs]
    tests = {"across": _holm(across)}
    for name, own in rows.groupby("dataset"):
        splits = own.pivot_table("gm", "split", "method")
        within = [stats.ttest_rel(splits[a], splits[b]).pvalue for a, b in pairs]
        tests[name] = _holm(within)
    for name, table in ("means", means), ("tests", pd.DataFrame(tests)):
        table.to_latex(f"{name}.tex"), table.to_html(f"{name}.html")
    figure, ranks = Figure(), means.rank(axis=1).mean()
    axes = figure.add_subplot(title=f"p = {stats.friedmanchisquare(*means.T.to_numpy())[1]:.3f}")
    axes.barh(ranks.index, ranks)
    figure.savefig("ranks.png"), figure.savefig("ranks.pdf")


if __name__ == "__main__":
    {"fit": fit, "score": score, "compare": compare}[sys.argv[1]]()
