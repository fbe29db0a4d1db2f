title: Nine seedings at an equal budget
question: Given the same number of distances to spend on restarts, which seeding ends with the lowest SSE?
datasets:
  - {name: wdbc, scale: zscore, k: 40}
  - {name: australian, scale: zscore, k: 30}
  - {name: vehicle, scale: zscore, k: 25}
  - {name: segment, scale: zscore, k: 20}
  - {recipe: mixture, n: 1500, d: 10, k: 25, overlap: 0.001, as: separated}
  - {recipe: mixture, n: 1500, d: 10, k: 25, overlap: 0.2, as: overlapping}
  - {recipe: mixture, n: 1500, d: 10, k: 25, overlap: 0.01, imbalance: 20, as: unequal}
algorithms:
  - {name: kmeans, init: random, as: random}
  - {name: kmeans, init: first, as: first rows}
  - {name: kmeans++, as: k-means++}
  - {name: kmeans++, candidates: auto, as: greedy k-means++}
  - {name: kmeans, init: maxmin, as: maxmin}
  - {name: kmeans, init: "kmeans||", as: "k-means||"}
  - {name: kmeans, init: afkmc2, as: AFK-MC²}
  - {name: kmeans, init: var-part, as: Var-Part}
  - {name: kmeans, init: local-search++, as: LocalSearch++}
budget: {evaluations: 1e7}
repeats: 20
metrics: [sse, initial_sse, restarts, seconds]

claims:
  - says: k-means++ starts from a lower SSE than random rows
    metric: initial_sse
    algorithm: k-means++
    beats: random
  - says: k-means++ ends with a lower SSE than random rows
    metric: sse
    algorithm: k-means++
    beats: random
  - says: k-means++ converges sooner than random rows, so that more restarts fit the budget
    metric: restarts
    better: higher
    algorithm: k-means++
    beats: random
  - says: The greedy form ends with a lower SSE than plain k-means++
    metric: sse
    algorithm: greedy k-means++
    beats: k-means++
  - says: k-means|| starts from a lower SSE than k-means++
    metric: initial_sse
    algorithm: k-means||
    beats: k-means++
  - says: k-means|| ends with a lower SSE than k-means++
    metric: sse
    algorithm: k-means||
    beats: k-means++
  - says: AFK-MC² starts about as well as k-means++ (at most 5% higher)
    metric: initial_sse
    algorithm: AFK-MC²
    ratio_to: k-means++
    within: [null, 1.05]
  - says: One run from Var-Part comes close to restarts from random rows (at most 5% higher)
    metric: sse
    algorithm: Var-Part
    ratio_to: random
    within: [null, 1.05]
  - says: LocalSearch++ starts from a lower SSE than k-means++
    metric: initial_sse
    algorithm: LocalSearch++
    beats: k-means++
  - says: LocalSearch++ ends with a lower SSE than k-means++
    metric: sse
    algorithm: LocalSearch++
    beats: k-means++

figures:
  - {view: critical_difference, metric: sse, title: Mean ranks by SSE at the end of the budget}
  - {view: convergence, title: The best SSE so far against the budget spent}

notes:
  - The claims are those that each seeding's paper is known for. The data, each k, the budget and the 5% thresholds are ours, and were fixed before the first run.
  - The papers compare single runs, and those on k-means|| and AFK-MC² use far larger data. A claim that fails here fails at an equal budget on small data, which does not refute its paper.
  - Var-Part and the first rows take no seed, so they run once and leave the rest of the budget unspent.
