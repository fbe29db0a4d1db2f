import numpy as np
import pytest

from kmx.core.errors import Refused
from kmx.tasks.motors.motors import steady_slip, steady_state
from kmx.tasks.motors.network import motor_voltage
from tests.tasks.motors.motor_tables import changed, motors_of, simulated_motors, six_motors
from tests.tasks.motors.plain_motor import PlainMotor, impedance


def test_the_bundled_motors_start_from_the_known_state():
    state = steady_state(six_motors(), motor_voltage())
    slips = [0.029159, 0.063575, 0.049317, 0.060134, 0.012114, 0.007905]
    assert state.slip == pytest.approx(slips, abs=2e-6)
    first = [(1 / state.admittance[0]).imag, 1 / state.decay[0], state.emf[0], state.torque[0]]
    assert first == pytest.approx([0.166291, 0.124221, 0.891010 - 0.122160j, 0.481442], abs=2e-6)


def test_the_closed_form_agrees_with_a_root_finder():
    motors, voltage = simulated_motors(30), 0.97 * np.exp(0.3j)
    state = steady_state(motors, voltage)
    plain = [PlainMotor(values, voltage).start for values in motors.values]
    assert np.column_stack([state.emf, state.slip]) == pytest.approx(np.array(plain), abs=1e-10)


@pytest.mark.parametrize(("row", "load", "why"), [(5, 3, "stall"), (3, 0.01, "losses at no load")])
def test_a_motor_that_cannot_draw_its_power_is_named(row, load, why):
    with pytest.raises(Refused, match=f"Motor {row + 1} cannot run .* L = {load} .*{why}"):
        steady_slip(changed(six_motors(), row, L=load), 1.0)


def test_a_constant_torque_is_refused_exactly_beyond_the_peak_of_the_torque():
    values = [0.1, 0.1, 3.0, 0.02, 0.1, 1.0, 0.0, 1.0]
    current = 1 / impedance(values, np.linspace(0.01, 0.5, 20_000))
    power_at_peak = current.real[np.argmax(current.real - 0.1 * abs(current) ** 2)]
    assert 1.01 * power_at_peak < current.real.max()
    steady_slip(motors_of([[*values, 0.999 * power_at_peak]]), 1.0)
    with pytest.raises(Refused, match="stall"):
        steady_slip(motors_of([[*values, 1.001 * power_at_peak]]), 1.0)
