import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from PIL import Image
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score

from commonspace import MvDA, load, save
from commonspace.core.errors import InputError
from commonspace.datasets.labelled import from_folder
from commonspace.discriminant import solution
from commonspace.studies.discriminant.task import held_bytes
from dense_mvda import DenseMvDA

CLASSES = np.array(list("abcde"))


def draw(rng, y, height, width, view):
    """Samples of one view, whose class means depend on its number alone."""
    means = np.random.default_rng(view).normal(size=(len(CLASSES), height, width))
    return means[CLASSES.searchsorted(y)] + rng.normal(size=(len(y), height, width))


def batch_like(model, X, y):
    """A batch fit with the kinds and the ridges that the model chose on its first rows."""
    widths = list(map(len, model.views_.columns))
    return MvDA(widths, ridge=model.ridge_, standardize=model.view_kinds_).fit(X, y)


def assert_equals_dense(model, views, test):
    ridges = np.repeat(model.ridge_, [X.shape[1] for X, _ in views])
    dense = DenseMvDA(views, ridges, len(model.eigenvalues_))
    assert subspace_angles(np.hstack(model.components_).T, dense.W).max() < 1e-6
    assert model.eigenvalues_ == pytest.approx(dense.eigenvalues, rel=1e-5)
    X = np.concatenate(test, axis=1)
    assert np.array_equal(
        model.predict(X if model.sample_shape_ else X[:, :, 0]), dense.predict(test)
    )


class Updates(RuleBasedStateMachine):
    """Any sequence of updates, beside a plain record of the samples that remain."""

    @initialize(seed=st.integers(0, 999), width=st.sampled_from([1, 1, 2, 9]), far=st.booleans())
    def start(self, seed, width, far):
        self.rng, self.width, self.offset = np.random.default_rng(seed), width, 1e6 * far
        self.held, self.count = {}, 0
        new = self.new_views([4])
        self.model = MvDA({"v0": range(4)}).fit(self.joined(new), self.held["v0"][1])

    def samples(self, name, height, y):
        return draw(self.rng, y, height, self.width, int(name[1:])) + self.offset

    def joined(self, parts):
        X = np.concatenate(parts, axis=1)
        return X if self.width > 1 else X[:, :, 0]

    def new_views(self, heights):
        y = np.append(np.repeat(CLASSES[:2], 4), self.rng.choice(CLASSES[:4], 6))
        for height in heights:
            name, self.count = f"v{self.count}", self.count + 1
            self.held[name] = self.samples(name, height, y), y
        return [X for X, _ in self.held.values()][-len(heights) :]

    @rule(heights=st.lists(st.sampled_from([1, 3, 6, 60]), min_size=1, max_size=2))
    def add_views(self, heights):
        X, names = self.joined(self.new_views(heights)), list(self.held)[-len(heights) :]
        columns = np.split(np.arange(sum(heights)), np.cumsum(heights)[:-1])
        self.model.add_views(X, self.held[names[0]][1], dict(zip(names, columns, strict=True)))

    @precondition(lambda self: len(self.held) > 1)
    @rule(by_name=st.booleans())
    def remove_views(self, by_name):
        names = list(self.held)
        chosen = self.rng.permutation(len(names))[: self.rng.integers(1, len(names))]
        self.model.remove_views([names[m] if by_name else m for m in chosen])
        for m in chosen:
            del self.held[names[m]]

    @rule(n=st.sampled_from([1, 1, 7, 40]))
    def add_samples(self, n):
        y, parts = self.rng.choice(CLASSES, n), []
        for m, (name, (X, labels)) in enumerate(self.held.items()):
            new, has = self.samples(name, X.shape[1], y), (self.rng.random(n) < 0.7) | (m == 0)
            self.held[name] = np.concatenate([X, new[has]]), np.append(labels, y[has])
            parts.append(np.where(has[:, None, None], new, np.nan))
        self.model.partial_fit(self.joined(parts), y)

    @rule(whole_class=st.booleans())
    def remove_samples(self, whole_class):
        """Each view's first eight samples stay, so that there is always a problem to solve."""
        label = self.rng.choice(CLASSES[2:])
        for name, (X, y) in self.held.items():
            out = (y == label) if whole_class else self.rng.random(len(y)) < 0.4
            out[:8] = False
            if out.any():
                parts = [
                    X[out] if other == name else np.full((out.sum(), *own.shape[1:]), np.nan)
                    for other, (own, _) in self.held.items()
                ]
                self.model.remove_samples(self.joined(parts), y[out])
                self.held[name] = X[~out], y[~out]

    @invariant()
    def equals_a_dense_batch_fit(self):
        y = self.rng.choice(CLASSES, 20)
        test = [self.samples(name, X.shape[1], y) for name, (X, _) in self.held.items()]
        assert_equals_dense(self.model, list(self.held.values()), test)


TestUpdates = Updates.TestCase
TestUpdates.settings = settings(max_examples=50, stateful_step_count=12)


@pytest.fixture
def data(rng):
    y = rng.choice(CLASSES[:4], 120)
    return np.hstack([draw(rng, y, h, 1, h)[:, :, 0] for h in (5, 3)]), y


def as_views(X, y):
    return [(part[:, :, None], y) for part in np.hsplit(X, [5])]


@pytest.mark.parametrize("offset", [0.0, 1e6])
def test_a_thousand_single_rows_leave_no_drift(rng, offset):
    y = rng.choice(CLASSES, 560)
    X = np.hstack([draw(rng, y, h, 1, h)[:, :, 0] for h in (5, 3)]) + offset
    model = MvDA([5, 3]).fit(X[:60], y[:60])
    for i in range(500):
        model.partial_fit(X[[60 + i]], y[[60 + i]]).remove_samples(X[[i]], y[[i]])
    assert_equals_dense(model, as_views(X[500:], y[500:]), [part for part, _ in as_views(X, y)])


def test_large_image_problems_give_the_same_by_lanczos(rng, monkeypatch):
    monkeypatch.setattr(solution, "_LARGEST_DENSE_PROBLEM", 10)
    y = rng.choice(CLASSES[:3], 30)
    parts = [draw(rng, y, 30, 25, view) for view in range(2)]
    model = MvDA([30, 30]).fit(np.concatenate(parts, axis=1), y)
    assert_equals_dense(model, [(part, y) for part in parts], parts)
    assert model.transform(np.concatenate(parts, axis=1)).shape == (30, 2 * 2, 25)


def test_with_one_view_it_is_lda(data):
    theirs = LinearDiscriminantAnalysis().fit(*data).scalings_
    assert subspace_angles(MvDA(ridge=0).fit(*data).components_[0].T, theirs).max() < 1e-6


def test_units_constants_and_collinear_columns_do_no_harm(data):
    X, y = data
    expected = MvDA([5, 3]).fit(X, y).transform(X)
    scaled = np.column_stack([X * np.logspace(-8, 8, 8), np.full(len(X), 0.1)])
    assert MvDA([5, 4]).fit(scaled, y).transform(scaled) == pytest.approx(expected)
    doubled = np.hstack([X, X[:, 5:]])
    for ridge in 0, 0.01:
        assert MvDA([5, 6], ridge=ridge).fit(doubled, y).score(doubled, y) > 0.85


@pytest.mark.parametrize("padding", [0, 300])
def test_a_feature_left_constant_by_removals_gets_no_weight(data, rng, padding):
    X, y = data
    X = np.hstack([X, rng.normal(size=(len(X), padding))])
    X[20:, 0] = 0.3
    model = MvDA().fit(X, y).remove_samples(X[:20], y[:20])
    assert not model.components_[0][:, 0].any()
    assert model.transform(X) == pytest.approx(MvDA().fit(X[20:], y[20:]).transform(X), abs=1e-6)


def test_it_holds_no_more_after_ten_times_the_rows(data):
    model = MvDA([5, 3]).fit(*data)
    before = held_bytes(model)
    for _ in range(9):
        model.partial_fit(*data).predict(data[0])
    assert held_bytes(model) == before < data[0].nbytes / 2


def test_classes_arrive_and_empty(data):
    X, y = data
    model = MvDA([5, 3]).partial_fit(X[y == "c"], y[y == "c"])
    with pytest.raises(ValueError, match="2 classes are needed"):
        model.predict(X)
    assert model.partial_fit(X[y != "c"], y[y != "c"]).classes_.tolist() == list("abcd")
    assert set(model.remove_samples(X[y == "a"], y[y == "a"]).predict(X)) == set("bcd")
    model.remove_samples(X[y != "a"], y[y != "a"]).partial_fit(X + 50, y)
    assert model.transform(X + 50) == pytest.approx(batch_like(model, X, y).transform(X))


def test_named_columns_follow_the_views(data):
    frame, y = pd.DataFrame(data[0], columns=list("abcdexyz")), data[1]
    model = MvDA({"odd": ["a", "c"], "even": ["b", "d"]}).fit(frame[list("abcd")], y)
    model.remove_views("odd").add_views(frame[["x", "y"]], y, {"new": ["y", "x"]})
    assert model.views_.names == ("even", "new")
    expected = MvDA([2, 2]).fit(frame[list("bdyx")], y).transform(frame[list("bdyx")])
    assert model.transform(frame[list("bdxy")]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda m, X, y: m.remove_views(["a", "c"]), "no view 'c'"),
        (lambda m, X, y: m.remove_views(["a", 1]), "last view"),
        (lambda m, X, y: m.add_views(X, y, {"c": [0], "b": [1]}), "'b' is already in use"),
        (lambda m, X, y: m.add_views(X, y, [3, 3]), "add up to 6"),
        (lambda m, X, y: m.add_views(np.dstack([X, X]), y), "images of width 2.*holds vectors"),
        (lambda m, X, y: m.partial_fit(X[:, :7], y), "X has 7 features"),
        (lambda m, X, y: m.partial_fit(X, y[1:]), "119 labels"),
        (lambda m, X, y: m.partial_fit(X[:2], [1, 2]), "one type"),
        (lambda m, X, y: m.partial_fit(X, y, classes=["a"]), "not in classes"),
        (lambda m, X, y: m.remove_samples(X, ["a"] * 120), "remove 120 row.* of class 'a'"),
        (lambda m, X, y: m.remove_samples(X[:1], ["z"]), "class 'z'.* holds only 0"),
        (lambda m, X, y: m.remove_samples(X[:1] + 99 * (np.arange(8) > 5), y[:1]), "never added"),
    ],
)
def test_a_refused_update_leaves_the_model_as_it_was(data, update, message):
    model = MvDA({"a": range(5), "b": range(5, 8)}).fit(*data)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        update(model, *data)
    assert pickle.dumps(model) == before


def test_a_saved_model_can_be_updated_further(data, tmp_path):
    X, y = data
    save(MvDA([2, 3]).partial_fit(X[:50, :5], y[:50]), tmp_path / "model")
    model = load(tmp_path / "model").partial_fit(X[50:, :5], y[50:]).add_views(X[:, 5:], y)
    expected = batch_like(model.remove_views(0), X[:, 2:], y).transform(X[:, 2:])
    assert model.transform(X[:, 2:]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "least"), [("mfeat", 0.975), ("bbcsport", 0.9), ("orl_images", 0.9)]
)
def test_accuracy_with_the_defaults(benchmark_set, name, least):
    data = benchmark_set(name)
    data = data.with_views(["grey"]).flattened() if name == "orl_images" else data
    folds = StratifiedKFold(10 if name == "mfeat" else 3, shuffle=True, random_state=0)
    assert (
        cross_val_score(MvDA(list(data.views.values())), data.X, data.y, cv=folds).mean() >= least
    )


@pytest.fixture
def folder(rng, tmp_path):
    y = np.repeat(CLASSES[:3], 8)
    for view, height in enumerate([6, 4]):
        for i, image in enumerate(128 + 25 * draw(rng, y, height, 5, view)):
            path = tmp_path / f"photos/camera{view}/{y[i]}/{i}.{'PNG' if view else 'tif'}"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(path)
    (tmp_path / "photos/camera1/a/0.PNG").rename(tmp_path / "photos/camera1/a/Thumbs.db")
    return tmp_path / "photos"


def test_a_folder_of_images_runs_every_step(folder, run, tmp_path):
    methods = "method=vidmvda,2dmvidda,mvidda,2dmvda"
    done = run(
        "-m", methods, "dataset=images", "dataset.path=photos", "protocol.splits=2", "workers=1"
    )
    assert done.returncode == 0, done.stderr
    rows = pd.concat(map(pd.read_csv, tmp_path.glob("multirun/**/splits.csv"))).dropna(
        subset="angle"
    )
    assert {"add camera1", "delete camera0", "add a class"} <= set(rows["action"])
    assert rows["angle"].max() < 1e-6 and rows["accuracy"].equals(rows["batch_accuracy"])


def test_an_image_of_another_size_is_named(folder):
    assert (~from_folder(folder).present).sum() == 1
    Image.new("L", (9, 9)).save(folder / "camera0/c/20.tif")
    with pytest.raises(InputError, match=r"20\.tif is \(9, 9\) pixels"):
        from_folder(folder)


@pytest.mark.parametrize("is_in_first_fit", [True, False])
@pytest.mark.parametrize("power", [2, 4, 5, 7, 8, 12, 20, 30])
def test_removing_a_far_value_is_exact_or_refused(rng, power, is_in_first_fit):
    y = np.arange(90) % 3
    X = rng.normal(size=(90, 6)) + rng.normal(size=(3, 6))[y]
    X[1:, 4] = 0  # This feature becomes constant, which is no cause to refuse.
    X[0, 1] = 10.0**power
    model = MvDA([3, 3]).fit(X[1 - is_in_first_fit :], y[1 - is_in_first_fit :])
    if not is_in_first_fit:
        model.partial_fit(X[:1], y[:1])
    if power > 6 and not is_in_first_fit:  # The first fit sets a wild value aside.
        with pytest.raises(ValueError, match="Fit again without them"):
            model.remove_samples(X[:1], y[:1])
    else:
        expected = batch_like(model, X[1:], y[1:]).transform(X[1:])
        found = model.remove_samples(X[:1], y[:1]).transform(X[1:])
        assert np.abs(found) == pytest.approx(np.abs(expected), abs=1e-4)


@pytest.mark.parametrize("fill", [1e16, 9.97e36])
def test_removing_a_fill_value_that_drowned_a_whole_view_is_refused(rng, fill):
    y = np.arange(90) % 3
    X = rng.normal(size=(90, 6)) + y[:, None]
    row = X[:1].copy()
    row[0, :3] = fill
    model = MvDA([3, 3]).fit(X, y).partial_fit(row, y[:1])
    with pytest.raises(ValueError, match="rounding has drowned"):
        model.remove_samples(row, y[:1])
    assert model.statistics_[0].counts.tolist() == [31, 30, 30]
