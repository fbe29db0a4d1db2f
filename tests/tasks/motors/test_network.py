import numpy as np
import pytest

from kmx.core.errors import Refused
from kmx.tasks.motors.network import LOADS, power_flow, solve_power_flow


def test_the_power_flow_is_the_textbook_one():
    voltage, generation, emf = power_flow()
    sizes = [1.04, 1.025, 1.025, 1.025788, 0.995631, 1.012654, 1.025769, 1.015883, 1.032353]
    angles = [0, 9.2800, 4.6648, -2.2168, -3.9888, -3.6874, 3.7197, 0.7275, 1.9667]
    powers = [0.716410 + 0.270459j, 1.63 + 0.066537j, 0.85 - 0.108597j]
    assert abs(voltage) == pytest.approx(sizes, abs=2e-6)
    assert np.angle(voltage, deg=True) == pytest.approx(angles, abs=1e-4)
    assert generation == pytest.approx(powers, abs=2e-6)
    assert abs(emf) == pytest.approx([1.056642, 1.050201, 1.016966], abs=2e-6)
    assert np.angle(emf, deg=True) == pytest.approx([2.2716, 19.7316, 13.1664], abs=1e-4)


def test_loads_that_the_network_cannot_supply_give_a_message():
    with pytest.raises(Refused, match="does not converge with 625 MW at the motors' bus 5"):
        solve_power_flow(5 * LOADS)
