import numpy as np
import pytest
from scipy.integrate import solve_ivp

from kmx.tasks.motors.motors import PARAMETERS
from kmx.tasks.motors.sensitivity import MOTORS_AT_ONCE, sensitivities
from tests.tasks.motors.motor_tables import changed, simulated_motors, six_motors
from tests.tasks.motors.plain_motor import PlainMotor

PIECES = [
    [(0, 2000, lambda t: 1 + 0.05 * np.exp(-t) * np.sin(2 * np.pi * t))],
    [(0, 100, lambda t: 0.6), (100, 2000, lambda t: 1 - 0.15 * np.exp(-(t - 0.1) / 0.2))],
]


def apparent_impedance(values):
    motor, found = PlainMotor(values, 1.0), []
    for pieces in PIECES:
        state = motor.start
        for first, last, signal in pieces:
            times = np.arange(first, last + 1) / 1000
            path = solve_ivp(
                lambda t, y, signal=signal: motor.slopes(y, signal(t)),
                times[[0, -1]],
                state,
                t_eval=times,
                rtol=1e-9,
                atol=1e-11,
            ).y
            state = path[:, -1]
            found.append((signal(times) * motor.inner / (signal(times) - path[0]))[:-1])
    return np.concatenate(found)


def test_the_reference_motors_have_the_known_sensitivities():
    known = [
        [0.9747, 0.3491, 0.3401, 0.5274, 0.6452, 0.0310, 0.0029, 0.0007, 2.3034],
        [0.7889, 0.7533, 0.1627, 2.1303, 0.8225, 0.0112, 0.0000, 0.0016, 1.9756],
        [0.5939, 0.9549, 0.0769, 4.4161, 0.9485, 0.0052, 0.0000, 0.0009, 1.2799],
    ]
    found = sensitivities(six_motors().take([0, 4, 5]), relative=False)
    assert found == pytest.approx(np.array(known), abs=1e-4)


def test_both_kinds_agree_with_scipy():
    motors, column = simulated_motors(1, seed=3), PARAMETERS.index("X2")
    value = motors.values[0, column]
    up, down, unmoved = (
        apparent_impedance(changed(motors, 0, X2=value * factor).values[0])
        for factor in (1.01, 0.99, 1)
    )
    slope = abs(up - down) / (0.02 * value)
    assert sensitivities(motors, False)[0, column] == pytest.approx(slope.mean(), rel=1e-4)
    relative = np.mean(slope * value / abs(unmoved))
    assert sensitivities(motors, True)[0, column] == pytest.approx(relative, rel=1e-4)


def test_a_motor_has_the_same_sensitivities_alone_and_among_many():
    motors = simulated_motors(MOTORS_AT_ONCE + 3)
    together = sensitivities(motors, relative=False)
    for row in (0, 3, 130, len(motors) - 1):
        assert together[row] == pytest.approx(sensitivities(motors.take([row]), False)[0], abs=1e-9)
