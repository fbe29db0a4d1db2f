# For your own motors: kmx run motor_aggregation --set datasets=FILE (see docs/motors.md).
title: Aggregating induction motors with sensitivity-weighted k-means
question: Do two equivalent motors, grouped by weighted k-means, keep the detailed model's critical clearing time?
task: aggregate
datasets: motors
k: 2
algorithms:
  - detailed
  - weighted
  - baseline
  - weighted-capacity
  - baseline-noload-locked
  - unweighted
  - single
  - impedance
  - {name: detailed, as: detailed by fraction, sweep: &fractions {motor_fraction: [0.2, 0.4, 0.6, 0.8, 1.0]}}
  - {name: weighted, as: weighted by fraction, sweep: *fractions}
  - {name: baseline, as: baseline by fraction, sweep: *fractions}
metrics: [cct_ms, cct_error_ms, cct_abs_error_ms, rms_angle_deg, rms_voltage_pu]

claims:
  - says: The six motors have the eigenvalues −1/(R2·TJ) that the study prints
    algorithm: detailed
    output: motors
    column: eigenvalue
    printed: [-33.69, -16.23, -3.03, -2.96, -39.68, -37.04]
    equals: printed
    tolerance: 0.005
  - says: The eigenvalues group motors 1, 5 and 6 against 2, 3 and 4
    algorithm: baseline
    same_partition: [[1, 5, 6], [2, 3, 4]]
    printed: "{1,5,6}, {2,3,4}"
  - says: R1, X1, X2, R2 and L all outweigh Xm, A, C and TJ
    algorithm: weighted
    output: weights
    column: weight
    row: [R1, X1, X2, R2, L]
    statistic: min
    better: higher
    beats: {row: [Xm, A, C, TJ], statistic: max}
  - says: Sensitivities to R1, X1, X2, R2 and L differ between motors by a factor of 2 at most
    algorithm: weighted
    output: weights
    column: spread
    row: [R1, X1, X2, R2, L]
    within: [null, 2]
  - says: Weighted k-means groups motors 1 to 4 against 5 and 6
    algorithm: weighted
    same_partition: [[1, 2, 3, 4], [5, 6]]
    printed: "{1,2,3,4}, {5,6}"
  - says: At 110 ms the weighted model has smaller RMS errors than the baseline, in angle and in voltage
    algorithm: weighted
    output: responses
    row: 110
    column: [rms_angle_deg, rms_voltage_pu]
    better: lower
    beats: baseline
  - says: At 113 ms the detailed model is unstable, while the baseline is still stable (1 is stable)
    algorithm: baseline
    output: responses
    row: 113
    column: [detailed_stable, stable]
    printed: [0, 1]
    equals: printed
  - says: At 118 ms the baseline is unstable too (1 is stable)
    algorithm: baseline
    output: responses
    row: 118
    column: stable
    printed: 0
    equals: printed
  - says: The weighted model has the detailed model's critical clearing time, within 1 ms
    algorithm: weighted
    metric: cct_ms
    equals: detailed
    tolerance: 1
  - says: The baseline overestimates the critical clearing time by more than 1 ms
    algorithm: baseline
    metric: cct_ms
    minus: detailed
    within: [1, null]
  - says: The weights help, in that the error in the critical clearing time is larger without them
    algorithm: weighted
    metric: cct_abs_error_ms
    beats: unweighted

tables:
  - {view: equivalents, where: &reduced {algorithm: [weighted, baseline, weighted-capacity, baseline-noload-locked, unweighted, single]}}
  - view: stacked
    name: clearing
    title: Critical clearing times
    where: &models {algorithm: [detailed, weighted, baseline, weighted-capacity, baseline-noload-locked, unweighted, single, impedance]}
  - {view: stacked, name: responses, title: Stability and RMS errors, where: *models}
  - {view: output, name: groups, title: Group of each motor, where: *reduced}
  - {view: stacked, name: group_centers, title: Group centres, where: *reduced}
  - {view: output, name: motors, title: Motors, where: {algorithm: detailed}}
  - {view: output, name: sensitivities, title: Sensitivities, where: {algorithm: weighted}}
  - {view: output, name: weights, title: Weights, where: {algorithm: weighted}}

figures:
  - {view: bars, metric: cct_error_ms, title: Error in the critical clearing time, where: *reduced}
  - {view: bars, output: weights, title: Weights of the parameters, where: {algorithm: weighted}}
  - {view: trajectories, curve: angle_deg, where: &compared {algorithm: [detailed, weighted, baseline, single]}}
  - {view: trajectories, curve: voltage_pu, where: *compared}
  - {view: trajectories, curve: bus5_voltage_pu, where: *compared}
  - {view: trajectories, curve: bus5_active_pu, where: *compared}
  - {view: trajectories, curve: bus5_reactive_pu, where: *compared}
  - view: trajectories
    curve: angle_deg
    title: Rotor angle, the other models
    where: &others {algorithm: [detailed, weighted-capacity, baseline-noload-locked, unweighted, impedance]}
  - {view: trajectories, curve: voltage_pu, title: "Voltage at bus 3, the other models", where: *others}
  - {view: trajectories, curve: bus5_active_pu, title: "Active power, the other models", where: *others}
  - view: sweep
    metric: cct_ms
    x: motor_fraction
    title: Critical clearing time against the motors' part of the load
    where: {algorithm: [detailed by fraction, weighted by fraction, baseline by fraction]}

notes:
  - >-
    The bundled motor table is reconstructed, since the study's own is lost. It was chosen to give the
    printed eigenvalues, so the first claim is no evidence for the study, and it tests only the product
    R2·TJ. The claims that list eigenvalues or motors mean nothing for another table.
  - >-
    Stability at 113 and 118 ms depends on the motors' part of the load and on the generator model. The
    study gives neither, so the failure of those two claims does not refute it. With the bundled motors
    they also fail at motor fractions of 0.2, 0.4, 0.8 and 1.
  - >-
    With the bundled motors, the advantage over the baseline needs both of the study's steps: its groups
    with the baseline's equivalents gain only 0.45 ms. Its split is good but not the best: by the error in
    the critical clearing time it ranks third of the 28 splits that its method accepts.
  - >-
    The baseline's formulas are our guess, as the study only names weighting by capacity. For the bundled
    motors, a rating-weighted mean of every parameter would give 137.62 ms.
  - >-
    The voltage signals behind the weights, the fault's reactance, the two-second horizon, the 180° limit
    of stability and the thresholds of the claims are ours.
