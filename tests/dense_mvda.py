"""MvDA from the textbook: both scatter matrices in full, and one generalised eigenproblem.

It shares no code with the library. A view is a pair: samples (rows, features, width) and labels.
"""

import numpy as np
import scipy.linalg


def _outer_sum(A, B):
    """Σ A_k B_kᵀ over the first axis."""
    return np.tensordot(A, B, axes=([0, 2], [0, 2]))


class DenseMvDA:
    def __init__(self, views, ridge, n_components=None):
        self.classes = np.unique(np.concatenate([y for _, y in views]))
        self.means = [X.mean(axis=0) for X, _ in views]
        centred = [X - mean for (X, _), mean in zip(views, self.means, strict=True)]
        members = [self.classes[:, None] == y for _, y in views]
        n = sum(member.sum(axis=1) for member in members)
        sums = np.concatenate(
            [np.tensordot(1.0 * member, X, 1) for member, X in zip(members, centred, strict=True)],
            1,
        )
        U, total = sums / np.sqrt(n)[:, None, None], sums.sum(axis=0, keepdims=True)
        flat = [X.transpose(1, 0, 2).reshape(X.shape[1], -1) for X in centred]
        T = scipy.linalg.block_diag(*(X @ X.T for X in flat))
        G = _outer_sum(U, U)
        S, D = T + ridge * np.diag(np.diag(T)) - G, G - _outer_sum(total, total) / n.sum()
        varying = np.concatenate([np.ptp(X, axis=0).any(axis=1) for X, _ in views])
        part, size = np.ix_(varying, varying), varying.sum()
        d = min(n_components or len(self.classes) - 1, size)
        values, vectors = scipy.linalg.eigh(D[part], S[part], subset_by_index=[size - d, size - 1])
        self.eigenvalues, self.W = values[::-1], np.zeros((len(S), d))
        self.W[varying] = vectors[:, ::-1]
        self.centres = self.W.T @ sums / n[:, None, None]

    def predict(self, samples):
        """From a list with every view's samples."""
        centred = np.concatenate([X - m for X, m in zip(samples, self.means, strict=True)], axis=1)
        points = self.W.T @ centred / len(samples)
        return self.classes[((points[:, None] - self.centres) ** 2).sum(axis=(2, 3)).argmin(axis=1)]
