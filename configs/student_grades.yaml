# Your own marks, with word grades and incomplete students left out:
#   kmx run student_grades --set 'datasets={path: marks.xlsx, missing: drop,
#     words: {excellent: 95, good: 85, medium: 75, pass: 65, fail: 50}}'
title: Students grouped by their marks under three distances
question: Do the Euclidean, cosine and correlation distances each give a useful grouping of students?
datasets:
  - {name: exam_marks, caveat: stand-in}
algorithms:
  - {name: kmeans, as: euclidean}
  - {name: kmeans, distance: cosine, as: cosine}
  - {name: kmeans, distance: correlation, as: correlation}
k: 3
repeats: 20
metrics: [silhouette, silhouette_cosine, silhouette_correlation, iterations]

claims:
  - says: Euclidean k-means gives a useful grouping (silhouette above 0.25)
    algorithm: euclidean
    metric: silhouette
    statistic: best
    within: [0.25, null]
  - says: Cosine k-means gives a useful grouping (cosine silhouette above 0.25)
    algorithm: cosine
    metric: silhouette_cosine
    statistic: best
    within: [0.25, null]
  - says: Correlation k-means gives a useful grouping (correlation silhouette above 0.25)
    algorithm: correlation
    metric: silhouette_correlation
    statistic: best
    within: [0.25, null]

tables:
  - sizes
  - {view: profile, title: Mean marks by group}
  - agreement
figures:
  - {view: profile, title: Mean marks by group}
  - pca
  - silhouettes

notes:
  - The study's marks are not public. The bundled exam marks of 88 students are a real stand-in.
  - The study prints no figure for its claim. The threshold of 0.25, and k = 3, are ours.
  - Claims, tables and figures use the best of the random starts, by each distance's own objective.
  - Silhouettes under different distances measure different things, so they do not rank the
    distances. Euclidean groups differ in level; the others in strong and weak subjects.
