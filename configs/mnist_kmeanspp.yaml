# 方不可方可, "最优化方法实验二: k-Means聚类实验" (Optimisation methods, lab 2), CSDN, 2024.
title: k-means and k-means++ on handwritten digits
question: How well does k-means group handwritten digits, and do a larger sample or k-means++ help?

datasets:
  - {name: mnist, sweep: {rows: [100, 500, 1000, 2000, 3000, 4000, 5000]}}
algorithms:
  - kmeans
  - {name: kmeans++, power: 1, as: k-means++ (D)}  # The lab draws in proportion to D.
  - kmeans++  # The standard draws in proportion to D².
k: 10
repeats: 100
metrics: [accuracy, ari, sse, iterations, seconds]

claims:
  - says: Accuracy swings with the random start
    metric: accuracy
    statistic: range
    algorithm: kmeans
    rows: 100
    within: [0.05, null]
    printed: 0.56 to 0.6318, a range of 0.072
  - says: The best run's clusters overlap in the plane of two principal components
    view: pca
    column: silhouette
    algorithm: kmeans
    rows: 100
    within: [null, 0.25]
  - says: Accuracy falls as the sample grows from 100 digits to 5,000
    metric: accuracy
    algorithm: kmeans
    rows: 100
    beats: {rows: 5000}
    beside: ari
  - says: Time grows about linearly with the sample
    metric: seconds
    algorithm: kmeans
    trend: [0.8, 1.2]
    over: rows
  - says: Time per iteration grows about linearly with the sample
    metric: seconds
    per: iterations
    algorithm: kmeans
    trend: [0.8, 1.2]
    over: rows
  - says: The lab's k-means++ is more accurate than random starts
    metric: accuracy
    algorithm: k-means++ (D)
    rows: 100
    beats: kmeans

tables:
  - {view: pca, where: {rows: 100}}
  - {view: crosstab, where: {rows: 100, algorithm: kmeans}}
figures:
  - {view: sweep, metric: accuracy}
  - {view: per_repeat, metric: accuracy, where: {rows: 100}}
  - {view: sweep, metric: ari}
  - {view: sweep, metric: seconds}
  - {view: pca, where: {rows: 100, algorithm: kmeans}}
  - {view: center_images, where: {rows: [100, 5000], algorithm: kmeans}}

notes:
  - The thresholds in the claims are ours; the lab states none.
  - Accuracy lets each cluster vote for its commonest digit, which flatters small samples. ARI
    corrects for chance, so read the two together.
  - Each size is the first N images, so the tests cover the random starts and not the choice of
    images.
  - The lab's 63.18% cannot come from 100 images, so it is not a figure to match.
  - The two claims on time are judged on kmx's k-means, which skips most distances in later
    iterations. A plain implementation has other slopes.
