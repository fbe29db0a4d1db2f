from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from kmx.core.errors import Refused
from kmx.tasks.motors import network
from kmx.tasks.motors.bank import LANES, advance_bank, pack_bank
from kmx.tasks.motors.motors import steady_state
from kmx.tasks.motors.transient import build_system
from tests.tasks.motors.motor_tables import changed, motors_of, simulated_motors, six_motors
from tests.tasks.motors.plain_motor import OMEGA, PlainMotor


def scipy_curves(motors, fraction, clearing, times):
    """δ3 − δ1 and bus 5's load, with all nine buses solved and an adaptive integrator."""
    flow = network.power_flow()
    plain = [PlainMotor(values, flow.voltage[4]) for values in motors.values]
    start = np.array([motor.start for motor in plain])
    motor_y = 1.25 * fraction * motors.rating / [motor.inner for motor in plain]
    generator_y = 1 / (1j * network.GENERATOR_REACTANCE)
    shunts = network.LOADS.conj() / abs(flow.voltage) ** 2
    shunts[4] += motor_y.sum() - motor_y @ (flow.voltage[4] - start[:, 0]) / flow.voltage[4]
    shunts[:3] = generator_y
    faulted = network.admittance_matrix(network.BRANCHES) + np.diag(shunts)
    faulted[6, 6] -= 1e6j
    remaining = [line for line in network.BRANCHES if line[:2] != (4, 6)]
    cleared = network.admittance_matrix(remaining) + np.diag(shunts)

    def solve(state, matrix):
        emf = abs(flow.emf) * np.exp(1j * state[:3].real)
        return emf, np.linalg.solve(
            matrix, [*generator_y * emf, 0, motor_y @ state[6::2], *[0] * 4]
        )

    def slopes(_, state, matrix):
        emf, voltage = solve(state, matrix)
        power = (emf * (generator_y * (emf - voltage[:3])).conj()).real
        pull = (flow.generation.real - power) / (2 * network.GENERATOR_INERTIA)
        own = [
            m.slopes(at, voltage[4]) for m, at in zip(plain, state[6:].reshape(-1, 2), strict=True)
        ]
        return np.r_[OMEGA * state[3:6], pull, np.ravel(own)]

    state, exact = (
        np.r_[np.angle(flow.emf), np.zeros(3), start.ravel()],
        {"rtol": 1e-7, "atol": 1e-9},
    )
    state = solve_ivp(slopes, (0, clearing), state, args=[faulted], **exact).y[:, -1]
    path = solve_ivp(slopes, (clearing, times[-1]), state, args=[cleared], t_eval=times, **exact).y
    voltage = np.array([solve(state, cleared)[1][4] for state in path.T])
    load = voltage * (shunts[4] * voltage - motor_y @ path[6::2]).conj()
    return np.degrees((path[2] - path[0]).real), load


def test_the_detailed_run_passes_the_known_points():
    curves, stable = build_system(six_motors(), 0.6).simulate(110)
    at = [0, 110, 500, 1000]
    assert stable and len(curves["angle_deg"]) == 2001
    assert curves["angle_deg"][at] == pytest.approx([10.8948, 20.3838, 81.2497, 8.1649], abs=1e-4)
    assert curves["voltage_pu"][at] == pytest.approx([0.6382, 0.9708, 0.8118, 1.0136], abs=1e-4)


@pytest.mark.parametrize(
    "motors",
    [simulated_motors(3), changed(simulated_motors(2), 0, R1=0.005, X1=0.02, R2=0.4, X2=0.02)],
    ids=["ordinary", "too fast for a 1 ms step"],
)
def test_a_fault_that_ends_between_samples_agrees_with_scipy(motors):
    at = np.arange(90, 300, 20)
    curves = build_system(motors, 0.8).simulate(83.4).curves
    angle, load = scipy_curves(motors, 0.8, 0.0834, at / 1000)
    assert curves["angle_deg"][at] == pytest.approx(angle, abs=1e-3)
    assert curves["bus5_active_pu"][at] == pytest.approx(load.real, abs=1e-3)
    assert curves["bus5_reactive_pu"][at] == pytest.approx(load.imag, abs=1e-3)


@pytest.mark.parametrize(
    ("fraction", "known"), [(0, 162.02), (0.2, 153.23), (0.6, 134.34), (1, 114.62)]
)
def test_the_critical_clearing_time_is_the_known_one_at_any_step(fraction, known):
    for step_ms in (1, 0.5):
        system = build_system(six_motors(), fraction, step_ms=step_ms)
        assert system.steps == 1 / step_ms
        assert system.critical_clearing_ms() == pytest.approx(known, abs=0.02)


def test_nothing_moves_without_a_fault():
    system = build_system(simulated_motors(LANES + 5), 0.6, fault_reactance=1e300)
    curves = system.simulate(5000).curves
    assert max(np.ptp(curve) for curve in curves.values()) < 1e-6
    assert curves["bus5_active_pu"][-1] == pytest.approx(1.25)
    assert curves["bus5_reactive_pu"][-1] == pytest.approx(0.5)


def test_a_motor_split_into_copies_behaves_as_before():
    motors, rows = six_motors(), np.arange(6 * 13) % 6
    split = motors_of(motors.values[rows], motors.share[rows] / 13)
    whole, parts = (build_system(m, 0.6).simulate(120).curves for m in (motors, split))
    assert parts["angle_deg"] == pytest.approx(whole["angle_deg"], abs=1e-8)


def test_a_limit_outside_the_scan_is_put_in_words():
    mild = build_system(six_motors(), 0.6, fault_reactance=10)
    assert mild.critical_clearing_ms() == "above 500 ms"
    severe = build_system(six_motors(), 0.6)
    never_cleared = replace(severe, impedances=severe.impedances[[0, 0]])
    assert never_cleared.critical_clearing_ms() == "unstable without a fault"


def test_a_stalled_rotor_stands_still():
    compressor = changed(six_motors().take([0]), 0, A=0, C=1)
    bank = pack_bank(compressor, steady_state(compressor, 1.0), np.ones(1))
    for stage in range(4 * 2000):
        advance_bank(bank, 0j, stage % 4, 1e-3)
    assert bank["now_slip"][0, 0] == pytest.approx(1, abs=1e-3)


def test_a_motor_too_fast_to_simulate_is_named():
    with pytest.raises(Refused, match="Motor 2 has a time constant"):
        build_system(changed(six_motors(), 1, TJ=1e-9), 0.6)


def test_andes_finds_the_same_slips_swing_and_limit():
    pytest.importorskip("andes")
    from benchmarks import andes_peer

    motors = six_motors()
    found = andes_peer.agreement(motors, 0.6)
    assert found.slip_gap < 1e-6
    assert found.angle_gap < 0.05
    assert found.stable_below and not found.stable_above
