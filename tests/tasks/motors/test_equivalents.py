import numpy as np
import pytest

from kmx.core.errors import Refused
from kmx.tasks.motors.equivalents import equivalents
from kmx.tasks.motors.motors import steady_slip
from kmx.tasks.motors.network import motor_voltage
from kmx.tasks.motors.transient import ratings
from tests.tasks.motors.motor_tables import motors_of, simulated_motors, six_motors

VOLTAGE = abs(motor_voltage())
METHODS = ["noload_locked", "capacity"]
KNOWN = {
    "noload_locked": (
        [0, 0, 0, 0, 1, 1],
        "0.105109 0.130135 2.187966 0.083315 0.096922 1.804444 0.822222 0.177778 0.444444 "
        "0.708750 0.042351 "
        "0.024789 0.089047 3.432258 0.010590 0.171181 2.085714 1 0 0.685714 0.634375 0.008100",
    ),
    "capacity": (
        [0, 1, 1, 1, 0, 0],
        "0.026136 0.085165 3.161780 0.019575 0.168689 1.782257 0.840884 0.159116 0.648777 "
        "0.791875 0.014098 "
        "0.113703 0.135457 2.134097 0.116753 0.109050 2.16 1 0 0.428571 0.551250 0.057360",
    ),
}


@pytest.mark.parametrize("method", METHODS)
def test_parameters_ratings_and_slips_are_the_known_ones(method):
    groups, known = KNOWN[method]
    merged = equivalents(six_motors(), np.array(groups), method, VOLTAGE)
    found = np.column_stack([merged.values, ratings(merged, 0.6), steady_slip(merged, VOLTAGE)])
    assert found.ravel() == pytest.approx(np.array(known.split(), float), abs=2e-6)


@pytest.mark.parametrize("method", METHODS)
def test_copies_of_a_motor_give_that_motor(method):
    for values in simulated_motors(6).values:
        copies = motors_of([values, values], np.array([0.3, 0.7]))
        assert equivalents(copies, np.array([0, 0]), method, VOLTAGE).values[0] == pytest.approx(
            values
        )


@pytest.mark.parametrize("method", METHODS)
def test_power_rating_and_stored_energy_are_conserved(method):
    motors = simulated_motors(60)
    merged = equivalents(motors, np.arange(60) % 6, method, VOLTAGE)
    for name in ("L", "TJ", "A"):
        assert merged.rating @ merged.column(name) == pytest.approx(
            motors.rating @ motors.column(name)
        )
    assert merged.rating.sum() == pytest.approx(motors.rating.sum())


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0, 0, 0, 1, 0, 1], r"group 2 \(Motor 4, Motor 6\) has R2 = -0.01728"),
        ([0, 0, 0, 1, 1, 1], r"group 2 \(Motor 4, Motor 5, Motor 6\) has R2 = -0.00783"),
    ],
)
def test_an_unphysical_equivalent_is_refused_by_name(groups, message):
    with pytest.raises(Refused, match=message):
        equivalents(six_motors(), np.array(groups), "noload_locked", VOLTAGE)
