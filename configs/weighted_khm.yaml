title: K-harmonic means with learnt feature weights
question: Do learnt feature weights improve k-harmonic means, and does a particle swarm add to that?
datasets:
  - {name: iris, k: 3}
  - {name: ionosphere, k: 2}
  - {name: wdbc, k: 2}
  - {name: australian, k: 2}
  - {name: vehicle, k: 4}
  - {name: satellite, k: 6}
algorithms:
  - {name: khm, sweep: &exponents {p: [2.5, 3, 3.5]}}
  - {name: wkhm, sweep: *exponents}
  - {name: psokhm, sweep: *exponents}
  - {name: psowkhm, sweep: *exponents}
  - {name: psowkhm, as: psowkhm early, early_stop: true, sweep: {p: [2.5]}}
  - wkmeans
repeats: 20
metrics: [rand, nmi, seconds, evaluations, converged]

claims:
  - says: WKHM beats KHM on the Rand index on all six sets
    metric: rand
    algorithm: wkhm
    p: 2.5
    beats: khm
    across: all
    beside: nmi
  - says: WKHM's gain over KHM on each set is the printed one, in per cent, within 1
    metric: rand
    algorithm: wkhm
    p: 2.5
    gain_over: khm
    printed: {iris: 6.93, ionosphere: 4.06, wdbc: 9.83, australian: 26.88, vehicle: 4.24, satellite: 2.67}
    equals: printed
    tolerance: 1
  - says: WKHM's gain over KHM averages about 9 per cent
    metric: rand
    algorithm: wkhm
    p: 2.5
    gain_over: khm
    across: mean
    printed: 9
    within: [8, 10]
  - says: Read as percentage points, that gain averages about 9
    metric: rand
    algorithm: wkhm
    p: 2.5
    minus: khm
    across: mean
    printed: 0.09
    within: [0.08, 0.10]
  - says: KHM's Rand index is the same in every run, except on Satellite
    metric: rand
    statistic: sd
    algorithm: khm
    p: 2.5
    dataset: [iris, ionosphere, wdbc, australian, vehicle]
    printed: 0
    equals: printed
  - says: PSOKHM has KHM's Rand index on Iris, Ionosphere and Australian
    metric: rand
    algorithm: psokhm
    p: 2.5
    dataset: [iris, ionosphere, australian]
    equals: khm
  - says: PSOKHM gains over KHM on Vehicle and Satellite, in per cent, within 1
    metric: rand
    algorithm: psokhm
    p: 2.5
    dataset: [vehicle, satellite]
    gain_over: khm
    printed: {vehicle: 1.79, satellite: 1.70}
    equals: printed
    tolerance: 1
  - says: PSOWKHM gains over WKHM on WDBC, Australian and Satellite, in per cent, within 1
    metric: rand
    algorithm: psowkhm
    p: 2.5
    dataset: [wdbc, australian, satellite]
    gain_over: wkhm
    printed: {wdbc: 1.93, australian: 3.58, satellite: 1.18}
    equals: printed
    tolerance: 1
  - says: At p = 3.5, KHM beats WKHM on WDBC and Vehicle
    metric: rand
    algorithm: khm
    p: 3.5
    dataset: [wdbc, vehicle]
    beats: wkhm
    beside: converged
  - says: PSOKHM takes at least twice as long as KHM
    metric: seconds
    algorithm: psokhm
    p: 2.5
    ratio_to: khm
    across: all
    within: [2, null]
  - says: PSOWKHM takes at least twice as long as WKHM
    metric: seconds
    algorithm: psowkhm
    p: 2.5
    ratio_to: wkhm
    across: all
    within: [2, null]
  - says: Stopping the swarm early keeps PSOWKHM's Rand index on Satellite, within 1 per cent
    metric: rand
    algorithm: psowkhm early
    p: 2.5
    dataset: satellite
    gain_over: psowkhm
    equals: 0
    tolerance: 1
  - says: Stopping the swarm early saves time on Satellite
    metric: seconds
    algorithm: psowkhm early
    p: 2.5
    dataset: satellite
    beats: psowkhm

tables:
  - {view: output, name: weights, where: {algorithm: [wkhm, psowkhm], p: 2.5}}
figures:
  - {view: bars, metric: rand, title: Rand index at p = 2.5, where: {p: 2.5}}
  - {view: bars, metric: rand, title: WKHM's Rand index for each p, where: {algorithm: wkhm}}
  - {view: bars, metric: rand, title: PSOWKHM's Rand index for each p, where: {algorithm: psowkhm}}
  - {view: sweep, metric: rand, x: p, where: {algorithm: [khm, wkhm, psokhm, psowkhm]}}
  - {view: bars, output: weights, title: WKHM's weights at p = 2.5, where: {algorithm: wkhm, p: 2.5}}
  - {view: convergence, x: evaluations, where: {algorithm: [khm, wkhm, psokhm, psowkhm], p: 2.5}}

notes:
  - The weighted distance, the weight update and the swarm's bounds are our reconstruction.
  - From p = 3, KHM can swing between two states without settling (see `converged`). Its result then depends on whether max_iter is odd or even.
  - The study's ε = 0.001 is added once per row. It is not negligible for small-valued columns, so the weights depend on the columns' units, and a weight update can raise K.
  - The objective K is not comparable between the weighted and unweighted methods, or between values of p.
  - The study has no W-k-means results; wkmeans is an extra baseline. The margins in the claims are ours.
