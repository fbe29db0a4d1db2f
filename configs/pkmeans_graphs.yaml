# Your own graph:  kmx run pkmeans_graphs --set 'datasets={path: network.gml, label: community}'
# With no known communities, give `k: 4` for `label`, and add --set 'metrics=[sse, seconds]'.
# For a list of edges, add `graph: undirected` or `graph: directed` inside those braces.
title: Pk-means against serial k-means on graphs with communities
question: Is k-means on parts of a graph faster than on the whole, and are its communities as good?
datasets:                      # Each repeat draws a new graph with four equal communities.
  - {recipe: planted_graph, vertices: 100, edges_in: 12, edges_out: 3, as: planted-100}
  - {recipe: planted_graph, vertices: 2000, edges_in: 240, edges_out: 60, as: dense-2000}
  - {recipe: planted_graph, vertices: 2000, edges_in: 12, edges_out: 3, as: sparse-2000}
  - karate
algorithms:                    # With a `threads: all` entry, trials run one at a time.
  - kmeans
  - {name: pkmeans, sweep: {parts: [5, 10]}}
  - {name: pkmeans, threads: all, sweep: {parts: [5, 10]}, as: pkmeans-threads}
repeats: 20
metrics: [sse, nmi, seconds, seconds_critical_path]

claims:
  - says: On 100 vertices, Pk-means has the higher J (SSE)
    dataset: planted-100
    metric: sse
    algorithm: kmeans
    beats: {algorithm: pkmeans, parts: 5}
    beside: nmi
  - says: On 100 vertices, Pk-means is somewhat faster (measured wall time on threads)
    dataset: planted-100
    metric: seconds
    algorithm: pkmeans-threads
    parts: 5
    beats: kmeans
    beside: nmi
  - says: On 100 vertices, Pk-means is somewhat faster (critical path, for five free cores)
    dataset: planted-100
    metric: seconds_critical_path
    algorithm: pkmeans
    parts: 5
    beats: {algorithm: kmeans, metric: seconds}
    beside: nmi
  - says: On 2,000 vertices, its J is close to that of k-means (at most 1.02 times)
    dataset: [dense-2000, sparse-2000]
    metric: sse
    algorithm: pkmeans
    parts: 10
    ratio_to: kmeans
    within: [null, 1.02]
    beside: nmi
  - says: On 2,000 vertices, it takes about 25% of the time (at most 35%; measured wall time on threads)
    dataset: [dense-2000, sparse-2000]
    metric: seconds
    algorithm: pkmeans-threads
    parts: 10
    ratio_to: kmeans
    within: [null, 0.35]
    beside: nmi
    printed: 0.25
  - says: On 2,000 vertices, it takes about 25% of the time (at most 35%; critical path, for ten free cores)
    dataset: [dense-2000, sparse-2000]
    metric: seconds_critical_path
    algorithm: pkmeans
    parts: 10
    ratio_to: {algorithm: kmeans, metric: seconds}
    within: [null, 0.35]
    beside: nmi
    printed: 0.25

figures:
  - {view: distribution, metric: seconds, title: Measured wall time}
  - {view: graph, where: {algorithm: [kmeans, pkmeans], parts: 5}}
  - {view: distribution, metric: seconds_critical_path, title: Critical path, where: {algorithm: pkmeans}}
  - {view: distribution, metric: nmi}

notes:
  - The planted graphs are simulated, as in the study. Zachary's karate club is a real check.
  - The study used 5 parts on 100 vertices and 10 on 2,000. It does not say whether degrees grow
    with the graph, so both readings are run. The thresholds are ours.
  - kmeans and pkmeans run on one core, and pkmeans-threads on all of this machine's, with the same
    clusters. The critical path is an estimate for one free core per part; read it from pkmeans,
    whose parts do not wait for each other.
  - Read NMI beside SSE and time. Where a part holds too few edges, Pk-means finds no communities,
    and SSE hardly shows it.
