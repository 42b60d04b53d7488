"""Invented test sets whose true metrics are known, for the coverage study and its quick part."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn import metrics

PREVALENCES = {
    "paper": (0.107, 0.099, 0.033, 0.049, 0.027),
    "fourteen": (0.35, 0.2, 0.15, 0.1, 0.1, 0.07, 0.05, 0.04, 0.03, 0.03, 0.02, 0.02, 0.01, 0.01),
    "uneven": (0.3, 0.2, 0.02),
}
# Each model's share of the design's separation, how much of its noise is `a`'s, and whether its scores are risks.
MODELS = {"a": (1, 1, False), "twin": (1, 0.9, False), "weaker": (0.8, 0.7, False), "risk": (1, 1, True)}


@dataclass(frozen=True)
class Design:
    studies: int
    labels: str | float  # a set of prevalences, or that of a single label
    auroc: float
    clustered: bool = False  # three studies a patient on average, which share their labels and most of their noise
    hidden: float = 0  # the share of positives that look like negatives
    sites: int = 0  # resample this many large clusters, whose studies share most of their noise but not their labels
    skewed: bool = False  # as `clustered`, but the studies of a patient follow Zipf's law, up to 40
    close: bool = False  # the models share nearly all their noise

    @property
    def prevalences(self):
        return np.array(PREVALENCES.get(self.labels, [self.labels]))

    def separation(self, model):
        return MODELS[model][0] * np.sqrt(2) * norm.ppf((self.auroc - self.hidden / 2) / (1 - self.hidden))

    def scores(self, model, signal, prevalence):
        """The true risk, or what a class-weighted loss makes of it."""
        gap = self.separation(model)
        evidence = np.log(self.hidden + (1 - self.hidden) * np.exp(gap * signal - gap**2 / 2))
        return expit(evidence + MODELS[model][2] * logit(prevalence))


def draw(design, rng, models, size=None):
    """The cluster of each study, the truth, and each model's scores and thresholds."""
    size, prevalences = size or design.studies, design.prevalences
    each = rng.geometric(1 / 3, size) if design.clustered else rng.zipf(1.8, size).clip(1, 40) if design.skewed else 1
    patients = np.repeat(np.arange(size), each)[:size]
    clusters = patients % design.sites if design.sites and size == design.studies else patients

    def noise():
        own, shared = rng.normal(size=(2, size, len(prevalences)))
        return np.sqrt(0.7) * shared[clusters] + np.sqrt(0.3) * own

    illness = 0.5 * rng.normal(size=(size, 1)) + np.sqrt(0.75) * rng.normal(size=(size, len(prevalences)))
    truth = (norm.cdf(illness) < prevalences)[patients]
    visible, common, scores = truth & (rng.random(truth.shape) >= design.hidden)[patients], noise(), {}
    for model in models:
        kept = max(MODELS[model][1], 0.97 * design.close)
        signal = design.separation(model) * visible + kept * common + np.sqrt(1 - kept**2) * noise()
        scores[model] = design.scores(model, signal, prevalences)
    thresholds = {model: np.array([population(design, model, share)[1] for share in prevalences]) for model in models}
    return clusters, truth, scores, thresholds


def predictions(design, rng, models=("a",)):
    """One test set as a predictions table. The labels are named by their position."""
    patients, truth, scores, thresholds = draw(design, rng, models)
    model, label, study = np.indices((len(models), *truth.T.shape)).reshape(3, -1)
    rows = {"study_id": study, "patient_id": patients[study], "condition": np.array(list(models))[model]}
    rows |= {"label": label.astype(str), "y_true": truth[study, label].astype(np.int8)}
    rows["y_prob"] = np.array(list(scores.values()))[model, study, label]
    rows["threshold"] = np.array(list(thresholds.values()))[model, label]
    return pd.DataFrame(rows | {"endpoint": "", "timing": "", "split": "test"})


@cache
def population(design, model, prevalence):
    """Truth, score and weight on a fine grid of signals, and the threshold with the best F1."""
    grid, gap = np.linspace(-7, 12, 8000), design.separation(model)
    healthy, ill = norm.pdf(grid), design.hidden * norm.pdf(grid) + (1 - design.hidden) * norm.pdf(grid - gap)
    healthy, ill = (1 - prevalence) * healthy / healthy.sum(), prevalence * ill / ill.sum()
    scores = design.scores(model, grid, prevalence)
    best = np.argmax(ill[::-1].cumsum() / ((ill + healthy)[::-1].cumsum() + prevalence))
    threshold = scores[::-1][best : best + 2].mean()
    return (np.repeat([0, 1], len(grid)), np.tile(scores, 2), np.append(healthy, ill)), threshold


def ece(truth, scores, weights):
    return np.abs(np.bincount((scores * 10).astype(int).clip(0, 9), weights * (scores - truth))).sum() / weights.sum()


def _at_threshold(truth, called, weights):
    (neither, extra), (missed, both) = metrics.confusion_matrix(truth, called, sample_weight=weights)
    sensitivity, specificity = both / (both + missed), neither / (neither + extra)
    return {
        "f1": 2 * both / (2 * both + missed + extra),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "ppv": both / (both + extra),
        "npv": neither / (neither + missed),
    }


@cache
def _label_truth(design, model, prevalence):
    (truth, scores, weights), threshold = population(design, model, prevalence)
    false, true, _ = metrics.roc_curve(truth, scores, sample_weight=weights)
    return _at_threshold(truth, scores >= threshold, weights) | {
        "auroc": np.trapezoid(true, false),
        "auprc": metrics.average_precision_score(truth, scores, sample_weight=weights),
        "sensitivity_at_90_specificity": np.interp(0.1, false, true),
        "brier": weights @ (scores - truth) ** 2,
        "ece": ece(truth, scores, weights),
    }


@cache
def _right(design, model):
    _, truth, scores, thresholds = draw(design, np.random.default_rng(0), [model], 300_000)
    return ((scores[model] >= thresholds[model]) == truth).T.copy()


@cache
def true_metrics(design, model, labels):
    """(label, metric) to its value in the population, where `macro` spans `labels`."""
    shares = {label: design.prevalences[int(label)] for label in labels}
    table = pd.DataFrame({label: _label_truth(design, model, share) for label, share in shares.items()})
    grids = [population(design, model, share) for share in shares.values()]
    truth, scores, weights = np.concatenate([grid for grid, _ in grids], axis=1)
    called = np.concatenate([grid[1] >= threshold for grid, threshold in grids])
    pooled = {
        "ece_pooled": ece(truth, scores, weights),
        "micro_f1": 2 * (weights @ (truth * called)) / (weights @ (truth + called)),
        "label_accuracy": np.average(truth == called, weights=weights),
        "exact_match": _right(design, model)[list(map(int, labels))].all(axis=0).mean(),
    }
    found = table.assign(macro=table.mean(axis=1)).unstack().to_dict()
    return found | {("macro", name): value for name, value in pooled.items()}
