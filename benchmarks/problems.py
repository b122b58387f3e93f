"""Accuracy problems: published test functions, and ensembles of fields."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import uqtestfuns
from scipy import stats
from scipy.stats import qmc
from scipy.stats.distributions import rv_frozen

TEST_RUNS = 3000

# UQTestFuns name: (inputs, where the function lets one choose; runs)
FUNCTIONS = {
    "Ackley": (4, 100),
    "Alemazkoor20D": (None, 250),
    "Borehole": (None, 100),
    "CantileverBeam2D": (None, 25),
    "Cheng2D": (None, 30),
    "DampedOscillator": (None, 200),
    "Dette8D": (None, 120),
    "DetteExp": (None, 60),
    "FourBranch": (None, 80),
    "Franke1": (None, 60),
    "Franke6": (None, 30),
    "Friedman6D": (None, 60),
    "GenzContinuous": (5, 120),
    "GenzCornerPeak": (5, 120),
    "GenzDiscontinuous": (3, 120),
    "GenzGaussian": (4, 120),
    "GenzOscillatory": (4, 150),
    "GenzProductPeak": (5, 120),
    "HigdonSine": (None, 25),
    "Ishigami": (None, 70),
    "LimNonPoly": (None, 25),
    "McLainS1": (None, 50),
    "OTLCircuit": (None, 80),
    "Piston": (None, 120),
    "RobotArm": (None, 200),
    "Rosenbrock": (5, 80),
    "SobolG": (6, 150),
    "SobolLevitan": (6, 100),
    "SolarCell": (None, 80),
    "Sulfur": (None, 100),
    "WingWeight": (None, 120),
}
NOISY = {"Borehole": 0.1, "Friedman6D": 0.2, "Ishigami": 0.2, "Piston": 0.3}


class Trial(NamedTuple):
    """Runs to fit, and noise-free runs to test on."""

    distributions: list[rv_frozen] | None
    X: np.ndarray
    Y: np.ndarray
    X_test: np.ndarray
    Y_test: np.ndarray

    def compute_error(self, predicted: np.ndarray) -> float:
        """Return the mean squared test error over the variance."""
        squared = np.mean((predicted - self.Y_test) ** 2)
        return float(squared / self.Y_test.var(axis=0).mean())


def convert_marginal(marginal: uqtestfuns.Marginal) -> rv_frozen:
    """Translate a UQTestFuns marginal."""
    p = [float(value) for value in marginal.parameters]
    factories = {
        "uniform": lambda: stats.uniform(p[0], p[1] - p[0]),
        "normal": lambda: stats.norm(*p),
        "lognormal": lambda: stats.lognorm(p[1], scale=np.exp(p[0])),
        "gumbel": lambda: stats.gumbel_r(*p),
        "trunc-normal": lambda: stats.truncnorm(
            (p[2] - p[0]) / p[1], (p[3] - p[0]) / p[1], p[0], p[1]
        ),
    }
    return factories[marginal.distribution]()


def sample_trial(
    model: Callable[[np.ndarray], np.ndarray],
    distributions: list[rv_frozen],
    runs: int,
    seed: int,
) -> Trial:
    """Run a model on a Latin hypercube, and on random test points."""
    design = qmc.LatinHypercube(len(distributions), rng=seed).random(runs)
    test = np.random.default_rng(1000).random((TEST_RUNS, len(distributions)))
    X, X_test = (
        np.column_stack(
            [
                distribution.ppf(u)
                for distribution, u in zip(distributions, unit.T, strict=True)
            ]
        )
        for unit in (design, test)
    )
    return Trial(distributions, X, model(X), X_test, model(X_test))


def build_function(name: str) -> uqtestfuns.UQTestFun:
    """Return the UQTestFuns function called `name`."""
    dim = FUNCTIONS[name][0]
    return getattr(uqtestfuns, name)(*([dim] if dim else []))


def sample_function_trial(name: str, seed: int, noise: float = 0.0) -> Trial:
    """Draw a trial of a test function; `noise` is relative to its deviation."""
    function, runs = build_function(name), FUNCTIONS[name][1]
    distributions = [
        convert_marginal(marginal) for marginal in function.prob_input.marginals
    ]
    noise_free = sample_trial(function, distributions, runs, seed)
    standard_noise = np.random.default_rng(seed).normal(size=runs)
    return noise_free._replace(
        Y=noise_free.Y + noise * noise_free.Y_test.std() * standard_noise
    )


def _compute_oscillator(X: np.ndarray) -> np.ndarray:
    amplitude, damping, frequency = X.T[:, :, None]
    t = np.linspace(0, 10, 200)
    return amplitude * np.exp(-damping * t) * np.cos(frequency * t)


def _compute_front(X: np.ndarray) -> np.ndarray:
    position, width, height = X.T[:, :, None]
    return height * np.tanh((np.linspace(0, 1, 200) - position) / width)


def _compute_plume(X: np.ndarray) -> np.ndarray:
    mass, diffusion, speed, decay = X.T[:, :, None]
    t = np.linspace(0.2, 6, 200)
    spread = 4 * diffusion * t
    return mass * np.exp(-((2 - speed * t) ** 2) / spread - decay * t) / np.sqrt(spread)


FIELDS = {
    "oscillator": (_compute_oscillator, [(0.5, 1.5), (0.1, 0.5), (1.5, 2.5)], 60),
    "front": (_compute_front, [(0.3, 0.7), (0.02, 0.1), (1, 2)], 80),
    "plume": (_compute_plume, [(1, 3), (0.05, 0.5), (0.5, 1.5), (0, 0.3)], 80),
}


def sample_field_trial(name: str, seed: int) -> Trial:
    """Draw a trial of an analytic field, with its inputs left undeclared."""
    model, bounds, runs = FIELDS[name]
    distributions = [stats.uniform(low, high - low) for low, high in bounds]
    return sample_trial(model, distributions, runs, seed)._replace(distributions=None)


def split_graetz_trial(seed: int) -> Trial:
    """Split the Graetz channel's 200 runs, from `smithers`, into 80 and 120."""
    from smithers.dataset import GraetzDataset

    data = GraetzDataset()
    X, Y = data.params, data.snapshots
    train, test = np.split(np.random.default_rng(seed + 100).permutation(len(X)), [80])
    return Trial(None, X[train], Y[train], X[test], Y[test])


SUITES: dict[str, dict[str, Callable[[int], Trial]]] = {
    "functions": {name: partial(sample_function_trial, name) for name in FUNCTIONS},
    "noisy": {
        f"{name} + {noise:.0%} noise": partial(sample_function_trial, name, noise=noise)
        for name, noise in NOISY.items()
    },
    "fields": {name: partial(sample_field_trial, name) for name in FIELDS}
    | {"graetz": split_graetz_trial},
}
