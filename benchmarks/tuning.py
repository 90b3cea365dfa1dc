"""The genetic search beside other searches, and training on one core and on two.

    python benchmarks/tuning.py [--solver]

It takes about two minutes, and needs sklearn-genetic-opt. Both genetic searches are timed as whole
processes on two cores, from the same picture files, with 30 individuals, 20 generations, 5 folds
and no early stop. `--solver` measures only what our own SVM solver gains over LIBSVM.
"""

import json
import resource
import sys
import tempfile
import warnings
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from harness import fewface, orl_files, print_table, python, seconds, write_list
from PIL import Image
from scipy.stats import uniform
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC

from fewface.learn import AdaptiveGeneticSearch, Eigenfaces, KernelSVM, Rescale
from fewface.methods import classical
from fewface.methods.training_set import TrainingSet

POPULATION, GENERATIONS, FOLDS = 30, 20, StratifiedKFold(5, shuffle=True, random_state=0)
SPACE = classical.GENETIC_SPACES["improved"]


def faces(photos):
    pixels = np.array([np.ravel(Image.open(file)) for file in orl_files(photos)], np.float32)
    return pixels, np.arange(len(pixels)) // len(photos)


def run_peer():
    """As its documentation shows, on scikit-learn's Gaussian SVM.

    It is spared some work: its PCA is fitted once, where ours is fitted again in every fold.
    """
    from sklearn_genetic import GASearchCV
    from sklearn_genetic.space import Continuous

    (X, y), (probes, truth) = faces(range(1, 6)), faces(range(6, 11))
    project = make_pipeline(PCA(0.99), Rescale(classical.GENETIC_VARIANCE)).fit(X)
    search = GASearchCV(
        SVC(),
        param_grid={"C": Continuous(0.01, 500), "gamma": Continuous(0.001, 1)},
        population_size=POPULATION,
        generations=GENERATIONS,
        cv=FOLDS,
        n_jobs=2,
        verbose=False,
    ).fit(project.transform(X), y)
    candidates = len(search.cv_results_["mean_test_score"])
    print(json.dumps([candidates, search.score(project.transform(probes), truth)]))


def measure(scratch):
    """Print the searches' accuracies, and yield (work, peer, our seconds, their seconds)."""
    data, gallery = write_list(scratch / "orl.csv", orl_files(range(1, 6))), scratch / "ga.fewface"
    command = ["train", data, "-o", gallery, "--force", "--method", "ga-svm", "--jobs", 2]
    ours = seconds(lambda: fewface(*command, "--set", "target=none"), 3)
    peer = python(__file__, "--peer")
    their_budget, their_accuracy = json.loads(peer.output)

    # The command's own search again, to count its candidates.
    (X, y), (probes, truth) = faces(range(1, 6)), faces(range(6, 11))
    steps = Eigenfaces(energy=0.99), Rescale(classical.GENETIC_VARIANCE)
    model = Pipeline([*zip(("pca", "scale"), steps, strict=True), ("svm", KernelSVM("improved"))])
    genetic = AdaptiveGeneticSearch(model, SPACE, target=None, n_jobs=2).fit(X, y)
    budget = len(genetic.cv_results_["params"])
    rows = [
        ("`AdaptiveGeneticSearch`", budget, f"{genetic.score(probes, truth):.1%}"),
        ("`GASearchCV`, with a Gaussian kernel", their_budget, f"{their_accuracy:.1%}"),
    ]
    highs = {name.removeprefix("svm__"): interval.high for name, interval in SPACE.items()}
    points = round(budget ** (1 / 3))
    grid = {name: np.linspace(0, high, points + 1)[1:] for name, high in highs.items()}
    spread = {name: uniform(high / 1000, high) for name, high in highs.items()}
    svm, shared, project = model[-1], {"cv": FOLDS, "n_jobs": 2}, genetic.best_estimator_[:-1]
    for name, search in [
        ("Grid", GridSearchCV(svm, grid, **shared)),
        ("Random", RandomizedSearchCV(svm, spread, n_iter=budget, random_state=0, **shared)),
    ]:
        accuracy = search.fit(project.transform(X), y).score(project.transform(probes), truth)
        rows.append((name, len(search.cv_results_["params"]), f"{accuracy:.1%}"))
    print_table(["Search", "Candidates scored", "Accuracy on ORL's test faces"], rows)

    against = "`GASearchCV`, 2 jobs"
    yield "`train --method ga-svm`, 30 × 20, 5 folds", against, ours, peer.seconds
    yield "The same, per candidate", against, ours / budget, peer.seconds / their_budget


def measure_cores(lfw_files):
    """Yield (work, peer, seconds on two cores, seconds on one)."""
    albums = [list(album) for _, album in groupby(lfw_files, lambda file: file.parent)]
    files = [file for album in albums if len(album) >= 20 for file in album[:20]]
    middles = [Image.open(file).convert("L").crop((79, 69, 171, 181)) for file in files]
    lfw = np.array(list(map(np.ravel, middles)), np.float32), np.arange(len(files)) // 20
    orl = faces(range(1, 6))
    for work, fit, data in [
        ("`ga-svm`, 200 ORL faces", partial(classical.ga_svm, target=None), orl),
        ("`fusion`, 200 ORL faces", classical.fusion, orl),
        (f"`fusion`, {len(files):,} LFW faces", classical.fusion, lfw),
    ]:
        two, one = (seconds(partial(fit, TrainingSet(*data, jobs=jobs)), 3) for jobs in (2, 1))
        yield f"Fitting {work}, 2 cores", "1 core", two, one


WITH_LIBSVM = """
from fewface.cli import main
from fewface.learn import svm
svm.is_few_shot = lambda sizes: False
main()
"""


def measure_solver(scratch):
    """The processor time of whole commands, with our solver and with LIBSVM for every pair."""

    def cpu_seconds(*arguments):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        python(*arguments)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(after[:2]) - sum(before[:2])

    data, rows = write_list(scratch / "orl.csv", orl_files(range(1, 6))), []
    for method in ("ga-svm", "pca-svm"):
        command = ["train", data, "-o", scratch / "svm.fewface", "--force", "--method", method]
        ours, theirs = (
            cpu_seconds(*start, *command, "--jobs", 1)
            for start in (["-m", "fewface"], ["-c", WITH_LIBSVM])
        )
        rows.append((method, f"{ours:.1f} s", f"{theirs:.1f} s", f"{1 - ours / theirs:.0%}"))
    print_table(["`train` on 200 ORL faces", "Our solver", "LIBSVM", "Saved"], rows)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        measure_solver(Path(scratch))
        if "--solver" in sys.argv:
            return
        rows = [
            (work, peer, f"{ours:.3g} s", f"{theirs:.3g} s", f"{theirs / ours:.1f}× as fast")
            for work, peer, ours, theirs in measure(Path(scratch))
        ]
    print_table(["Work", "Against", "fewface", "Other", "Ratio"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_peer() if "--peer" in sys.argv else main()
