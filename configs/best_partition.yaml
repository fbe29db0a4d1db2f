title: The search for the best partition
question: How close does each method come to the best partition, and at what effort?
datasets:
  - {name: iris, k: 10}
  - {name: glass, scale: zscore, k: 15}
  - {name: ionosphere, k: 20}
  - {name: vehicle, scale: zscore, k: 25}
algorithms:
  - kmeans++
  - {name: kmeans++, n_init: 100, as: kmeans++ x100}
  - de-kmeans
  - ide-kmeans
  - psokhm
  - psowkhm
  - {name: kmeans-search, effort: 0.1, as: kmeans-search (effort 0.1)}
  - kmeans-search
repeats: 20
metrics: [sse, jc, evaluations, seconds]

claims:
  - says: The search finds a lower SSE than the best of 100 k-means++ runs
    metric: sse
    algorithm: kmeans-search
    beats: kmeans++ x100
    beside: evaluations
  - says: The search finds a lower SSE than differential evolution and the swarms
    metric: sse
    algorithm: kmeans-search
    beats: [de-kmeans, ide-kmeans, psokhm, psowkhm]
  - says: It computes fewer distances than any of those five
    metric: evaluations
    algorithm: kmeans-search
    beats: [kmeans++ x100, de-kmeans, ide-kmeans, psokhm, psowkhm]
  - says: It also finds a lower Jc than differential evolution, which minimises Jc
    metric: jc
    algorithm: kmeans-search
    beats: [de-kmeans, ide-kmeans]
  - says: A tenth of the effort costs at most 1% of SSE
    metric: sse
    algorithm: kmeans-search (effort 0.1)
    ratio_to: kmeans-search
    within: [null, 1.01]
  - says: It reaches the published optimum of Iris with ten clusters
    metric: sse
    algorithm: kmeans-search
    dataset: iris
    printed: 25.8341
    equals: printed
    tolerance: 0.0001

figures:
  - {view: distribution, metric: sse, where: {algorithm: [kmeans++, kmeans++ x100, de-kmeans, ide-kmeans, kmeans-search (effort 0.1), kmeans-search]}}
  - {view: convergence, x: evaluations, where: {algorithm: [kmeans++ x100, kmeans-search (effort 0.1), kmeans-search]}}
  - {view: bars, metric: evaluations}

notes:
  - This is our own comparison, not a published study. We chose the data, each k and the thresholds.
  - Only k-means++ and the search minimise the SSE. Differential evolution minimises unsquared distances (Jc), and the swarms a harmonic mean of distances, so the SSE judges them by a goal that is not their own. All run with their default settings.
  - Each k is well above the number of classes, to make the best partition hard to find. These clusters are not meant to match the classes.
  - A pass of Lloyd's algorithm and a sweep of the search each count as rows × k distances, though both skip many.
