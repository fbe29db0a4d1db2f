title: Naive Bayes on attributes that k-means has grouped
question: Is naive Bayes more accurate, at little cost, once k-means has grouped its dependent attributes?
task: classify
datasets:
  [vote, soybean, breast_w, credit_a, credit_g, heart_cleveland, labor, dermatology,
   iris, wine, zoo, ionosphere]
algorithms:
  - nbc
  - kmbc
  - {name: kmbc, mode: impute, as: kmbc-impute}
repeats: 10                    # Each repeat is one stratified 10-fold cross-validation.
metrics: [accuracy, seconds]

claims:
  - says: KMBC is more accurate than naive Bayes on every data set
    metric: accuracy
    algorithm: kmbc
    beats: nbc
    across: all
  - says: KMBC is only slightly slower (at most 1.5 times)
    metric: seconds
    algorithm: kmbc
    ratio_to: nbc
    within: [null, 1.5]
    across: all

tables:
  - {view: output, name: composites, title: Attributes merged in the first repeat, where: {algorithm: kmbc}}
figures:
  - {view: bars, metric: accuracy, title: Accuracy in cross-validation}
  - {view: distribution, metric: accuracy}

notes:
  - The study used seven UCI sets, whose names and results are lost. These twelve stand in for them.
  - All details of how k-means groups the attributes are ours, as is the threshold of 1.5.
    kmbc-impute is our variant, in which k-means fills the gaps instead; no verdict rests on it.
  - Fills, levels, bins and groups are learnt from each training fold alone.
  - Repeated folds share their rows. The corrected resampled t-test allows for that, so small
    differences are inconclusive.
