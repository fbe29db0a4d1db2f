title: Capped k-means++
question: Does capped k-means++ reach a lower SSE than other seedings, at an equal budget?
datasets:
  - {sweep: {name: [ionosphere, wdbc, australian, vehicle, wine, glass, sonar]}, scale: zscore, k: 15}
  - {recipe: mixture, n: 1000, d: 8, k: 15, sweep: {overlap: [0.01, 0.1]}}
algorithms:
  - {name: kmeans, init: "seeding.py:capped", as: Capped}
  - {name: kmeans, as: Random}
  - {name: kmeans++, as: k-means++}
  - {name: kmeans, init: maxmin, as: Maxmin}
  - {name: kmeans, init: local-search++, as: LocalSearch++}
  - {name: hartigan, as: Hartigan}
budget: {evaluations: 2e6}
repeats: 30
metrics: [sse, initial_sse, ari, restarts]
claims:
  - {says: Capped reaches a lower SSE than k-means++, metric: sse, algorithm: Capped, beats: k-means++}
figures:
  - {view: convergence, highlight: Capped, ylabel: best SSE so far}
  - {view: critical_difference, highlight: Capped, width: 3.4}
