# Your own table:  kmx run rice_origin --set 'datasets={path: rice.xlsx, label: origin}'
# Raw and scaled:  add `sweep: {scale: [none, zscore]}` inside those braces.
# No known origins:  give `k: 2` for `label`, and add --set metrics=sse.
title: Origin of rice from trace elements, by SPSS's k-means and by average linkage
question: Do k-means and average linkage find where samples come from, without being told?
datasets:
  - {name: saffron, caveat: stand-in, sweep: {scale: [none, zscore]}}
  - {name: rice_simulated, sweep: {scale: [none, zscore]}}
algorithms: [spss-kmeans, linkage]
metrics: [ari, matched_accuracy, accuracy, baseline_accuracy, sse]

claims:
  - says: No single element separates the origins
    algorithm: spss-kmeans
    view: classes
    column: disjoint
    statistic: max
    equals: false
    real_only: true
    printed: none of 10 does
  - says: k-means groups the samples by origin, but poorly (ARI from 0.05 to 0.9)
    algorithm: spss-kmeans
    metric: ari
    within: [0.05, 0.9]
    beside: matched_accuracy
    real_only: true
    printed: 15 + 6 and 4 + 4 samples, which is ARI 0.054
  - says: Average linkage groups the samples by origin, but poorly (ARI from 0.05 to 0.9)
    algorithm: linkage
    metric: ari
    within: [0.05, 0.9]
    beside: matched_accuracy
    real_only: true
    printed: 18 + 6 and 1 + 4 samples, which is ARI 0.221

tables:
  - {view: classes, title: Elements by origin}
  - {view: crosstab, title: Origins by cluster}
  - spss
  - schedule
figures:
  - {view: bars, metric: ari, title: Agreement with the origins (ARI)}
  - dendrogram
  - {view: center_distances, where: {algorithm: spss-kmeans}}

notes:
  - The study's 29 rice samples are not public. The bundled saffron table is a real stand-in;
    rice_simulated is simulated, shows the layout only, and gets no verdict.
  - The ARI thresholds are ours. The study prints counts, from which we worked out its ARI.
  - An accuracy means little unless it is above baseline_accuracy, the largest origin's share.
  - Unscaled, the most abundant elements decide the clusters. SPSS's start depends on row order.
