title: K-means with improved differential evolution
question: Does the improved differential evolution find a lower Jc than the plain one and k-means, and sooner?
datasets:
  - {name: iris, k: 3}
  - {name: wine, k: 3}
  - {name: zoo, k: 7}
algorithms: [kmeans, de-kmeans, ide-kmeans]
repeats: 50
metrics: [jc, accuracy, seconds, evaluations, generations_to_converge, evaluations_to_converge, seconds_to_converge]

claims:
  - says: Plain k-means is the fastest
    metric: seconds
    algorithm: kmeans
    beats: [de-kmeans, ide-kmeans]
  - says: Plain k-means has the worst mean Jc
    metric: jc
    algorithm: [de-kmeans, ide-kmeans]
    beats: kmeans
  - says: Plain k-means has the widest range of Jc
    metric: jc
    statistic: range
    algorithm: [de-kmeans, ide-kmeans]
    beats: kmeans
  - says: The improved evolution has a lower mean Jc than the plain one
    metric: jc
    algorithm: ide-kmeans
    beats: de-kmeans
  - says: The improved evolution is steadier, with a narrower range of Jc
    metric: jc
    statistic: range
    algorithm: ide-kmeans
    beats: de-kmeans
  - says: The improved evolution converges in less time
    metric: seconds_to_converge
    algorithm: ide-kmeans
    beats: de-kmeans
    beside: generations_to_converge
  - says: The improved evolution converges with fewer distances computed
    metric: evaluations_to_converge
    algorithm: ide-kmeans
    beats: de-kmeans

tables:
  - {view: extremes, metric: jc, beside: [accuracy, seconds]}
figures:
  - {view: distribution, metric: jc}
  - {view: convergence, title: Best Jc by generation, where: {algorithm: [de-kmeans, ide-kmeans]}}
  - {view: convergence, title: Best Jc by effort, x: evaluations, where: {algorithm: [de-kmeans, ide-kmeans]}}
  - densities

notes:
  - The study's table of results is lost from the reprint, so its claims have no printed figures.
  - The Laplace scale, the stagnation score and the chaotic search's formula are our reconstruction.
  - Jc sums unsquared distances. The evolutionary methods minimise it; k-means minimises the SSE.
  - A run has converged once its best Jc is within 0.1% of its own final value. That threshold is ours.
