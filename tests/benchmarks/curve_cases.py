"""Generated curves that are hard in one way each, shared by the benchmarks and the tests."""

import numpy as np

# The noise's standard deviation, from the input on 0 to 10 and the curve's level on 1 to 5.
NOISE_SHAPES = {
    "constant": lambda x, level: 0.1 + 0 * x,
    "grows with x": lambda x, level: 0.02 + 0.04 * x,
    "grows with the level": lambda x, level: 0.015 * level**2,
}


def moved_readings(noise, size, seed):
    """x, y, which 5% were moved by 6 to 10 local standard deviations, and those deviations."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, size)
    level = 3 + 2 * np.sin(x + rng.uniform(0, 6))
    std, is_moved = NOISE_SHAPES[noise](x, level), rng.permutation(size) < 0.05 * size
    moves = rng.choice([-1, 1], size) * rng.uniform(6, 10, size)
    return x, level + std * np.where(is_moved, moves, rng.normal(size=size)), is_moved, std


def few_inputs_matter(inputs, share, seed, size=300):
    """X, y, which rows are inliers, and test inputs with their truth. Three inputs matter."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (size + 500, inputs))
    a, b, c = X[:, rng.permutation(inputs)[:3]].T
    truth = np.sin(rng.uniform(2, 6) * a) + b**2 + 0.5 * c
    is_inlier = rng.permutation(size) >= share * size
    y = np.where(is_inlier, truth[:size] + 0.05 * rng.normal(size=size), rng.uniform(-4, 5, size))
    return X[:size], y, is_inlier, X[size:], truth[size:]
