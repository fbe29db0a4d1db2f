"""The evolutionary, harmonic and weighted methods in plain vectorised NumPy.

They take their random numbers in kmx's order, so that one seed gives one answer. Distances are
matrix products, which is NumPy's fastest way and is accurate enough near the origin.
"""

from types import SimpleNamespace

import numpy as np

from kmx.algorithms.init import draw_start
from tests.reference import assign


def squares(X, centers, weights=None):
    """Squared distances, ... × k × n, from centres ... × k × d with weights ... × d."""
    if weights is None:
        scaled, own = centers, np.einsum("nd,nd->n", X, X)
    else:
        scaled, own = centers * weights[..., None, :] ** 2, (weights**2 @ (X * X).T)[..., None, :]
    table = (-2 * scaled.reshape(-1, X.shape[1]) @ X.T).reshape(*centers.shape[:-1], len(X))
    table += own
    table += (scaled * centers).sum(axis=-1, keepdims=True)
    return np.maximum(table, 1e-24, out=table)


def jc(X, centers):
    return np.sqrt(squares(X, centers).min(axis=-2)).sum(axis=-1)


def lloyd_step(X, population):
    table, clusters = squares(X, population), np.arange(population.shape[1])[:, None]
    is_member = table.argmin(axis=1)[:, None] == clusters
    for i in np.flatnonzero(~is_member.any(axis=2).all(axis=1)):
        is_member[i] = assign(table[i].T) == clusters
    sums = is_member.reshape(-1, len(X)).astype(float) @ X
    return sums.reshape(population.shape) / is_member.sum(axis=2, keepdims=True)


def evolve(points, k, rng, improved=False, population=None, max_iter=50):
    X, size = points.X, population or 10 * points.d
    low, high, everyone = X.min(axis=0), X.max(axis=0), np.arange(size)
    best = SimpleNamespace(objective=np.inf, history=[])

    def measure(individuals):
        fitness = jc(X, individuals)
        if fitness.min() < best.objective:
            best.objective, best.centers = fitness.min(), individuals[fitness.argmin()].copy()
        return fitness

    population = np.array([draw_start("random", points, k, rng) for _ in everyone])
    fitness = measure(population)
    best.history.append(best.objective)
    for generation in range(max_iter):
        factor = rng.laplace(0, 0.5, (size, 1, 1)) if improved else 0.5
        uniforms = rng.random((size, 4 + k * points.d))
        a, b, c, forced = (uniforms[:, :4] * [size - 1, size - 2, size - 3, k * points.d]).T.astype(
            int
        )
        c += c >= b
        a, b, c = (donor + (donor >= everyone) for donor in (a, b + (b >= a), c + (c >= a)))
        is_crossed = uniforms[:, 4:] < 0.1
        is_crossed[everyone, forced] = True
        mutants = population[a] + factor * (population[b] - population[c])
        trials = np.where(is_crossed.reshape(mutants.shape), mutants, population).clip(low, high)
        population = np.where((measure(trials) <= fitness)[:, None, None], trials, population)
        population = lloyd_step(X, population)
        fitness = measure(population)
        if improved:
            gap = np.ptp(fitness) if np.ptp(fitness) > 1e-12 * fitness.min() else np.inf
            who = np.flatnonzero((fitness - fitness.min()) / gap < 0.8)
            origins, reach = population[who], 1 - generation / max_iter
            z, _ = rng.random(origins.shape), rng.random()
            for _ in range(10):
                z = 4 * z * (1 - z)
                rivals = (1 - reach) * origins + reach * (low + z * (high - low))
                wins = (scores := measure(rivals)) < fitness[who]
                population[who[wins]], fitness[who[wins]] = rivals[wins], scores[wins]
        best.history.append(best.objective)
    best.labels = squares(X, best.centers).argmin(axis=0)
    return best


def harmonic_terms(X, centers, weights, p):
    """K, and the pieces of the pulls: each row's least square, the ratios, powers and sums."""
    table = squares(X, centers, weights)
    least = table.min(axis=-2, keepdims=True)
    ratios = least / table
    powers = ratios ** (p / 2)
    sums = powers.sum(axis=-2, keepdims=True)
    objective = centers.shape[-2] * (least ** (p / 2) / sums).sum(axis=(-2, -1))
    return objective, least, ratios, powers, sums


def refine(X, centers, weights, p, max_iter, tol=1e-8):
    history, squared_X = [], None if weights is None else X * X
    while True:
        objective, least, ratios, powers, sums = harmonic_terms(X, centers, weights, p)
        has_settled = tol and len(history) and abs(objective - history[-1]) <= tol * history[-1]
        history.append(objective)
        if has_settled or len(history) > max_iter:
            break
        pulls = powers * ratios * (least ** (p / 2 - 1) / sums**2)
        totals = pulls.sum(axis=1)
        centers = pulls @ X / totals[:, None]
        if weights is not None:
            spreads = pulls.sum(axis=0) @ squared_X - totals @ centers**2
            weights = (weights > 0) / (spreads + 0.001 * len(X))
            weights /= weights.sum()
    return SimpleNamespace(centers=centers, weights=weights, objective=objective, history=history)


def harmonic_starts(points, k, rng, count, weighted):
    """Positions, with a last line of weights if `weighted`."""
    noise, varies = 0.001 * points.X.std(axis=0, ddof=1), np.ptp(points.X, axis=0) > 0
    starts = np.array([draw_start("random", points, k, rng) for _ in range(count)])
    starts += noise * rng.standard_normal(starts.shape)
    weights = np.tile(varies / varies.sum(), (count, 1, 1))
    return np.concatenate([starts, weights], axis=1) if weighted else starts


def split(positions, k):
    return positions[..., :k, :], positions[..., k, :] if positions.shape[-2] > k else None


def labelled(X, fit):
    fit.labels = squares(X, fit.centers, fit.weights).argmin(axis=0)
    return fit


def harmonic(points, k, rng, p, weighted=False, max_iter=100):
    start = harmonic_starts(points, k, rng, 1, weighted)[0]
    return labelled(points.X, refine(points.X, *split(start, k), p, max_iter))


def swarm(points, k, rng, p, weighted=False, early_stop=False, rounds=5):
    X, positions = points.X, harmonic_starts(points, k, rng, 18, weighted)
    low, high = X.min(axis=0), X.max(axis=0)
    velocities, bests = np.zeros_like(positions), positions.copy()
    best_fitness = harmonic_terms(X, *split(positions, k), p)[0]
    history = [best_fitness.min()]
    for _ in range(rounds):
        for _ in range(8):
            before, (r1, r2) = best_fitness.min(), rng.random((2, *positions.shape))
            pull = r1 * (bests - positions) + r2 * (bests[best_fitness.argmin()] - positions)
            velocities = 0.7298 * velocities + 1.496 * pull
            positions = positions + velocities
            positions[:, :k] = positions[:, :k].clip(low, high)
            if weighted:
                weights = np.maximum(positions[:, k], 1e-6) * (low < high)
                positions[:, k] = weights / weights.sum(axis=1, keepdims=True)
            fitness = harmonic_terms(X, *split(positions, k), p)[0]
            wins = fitness < best_fitness
            bests[wins], best_fitness[wins] = positions[wins], fitness[wins]
            history.append(best_fitness.min())
            if early_stop and before - history[-1] < 1e-4:
                break
        leader = best_fitness.argmin()
        fit = refine(X, *split(bests[leader], k), p, 10)
        refined = np.vstack([fit.centers, fit.weights]) if weighted else fit.centers
        positions[leader], bests[leader], best_fitness[leader] = refined, refined, fit.objective
        history += fit.history
    fit.history = history
    return labelled(X, fit)


def wkmeans(points, k, rng, beta=2.0, max_iter=300):
    X, centers = points.X, draw_start("random", points, k, rng)
    weights, previous, history = np.full(points.d, 1 / points.d), None, []
    while True:
        labels = assign(squares(X, centers, weights ** (beta / 2)).T)
        if len(history) == max_iter:
            break
        if np.array_equal(labels, previous):
            history.append(history[-1])
            break
        is_member = (labels == np.arange(k)[:, None]).astype(float)
        centers, previous = is_member @ X / is_member.sum(axis=1, keepdims=True), labels
        gaps = X - centers[labels]
        spreads = np.einsum("nd,nd->d", gaps, gaps)
        weights = np.where(spreads > 0, spreads, np.inf) ** (-1 / (beta - 1))
        weights /= weights.sum()
        history.append(weights**beta @ spreads)
    return SimpleNamespace(labels=labels, centers=centers, weights=weights, history=history)
