"""One motor that stands for a group."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from kmx.core.arrays import Array, Labels, Vector
from kmx.core.errors import Refused
from kmx.core.wording import listed
from kmx.tasks.motors.motors import PARAMETERS, Motors, steady_slip

Method = Literal["noload_locked", "capacity"]
Circuit = tuple[float, float, float, float, float]
"""R1, X1, Xm, R2 and X2."""


def equivalents(motors: Motors, groups: Labels, method: Method, voltage: float) -> Motors:
    """A motor per group, on the sum of its members' ratings. Refused if one is unphysical."""
    members = [motors.take(rows) for rows in rows_by_group(groups)]
    names = [
        f"The {method} equivalent of group {number} ({listed(group.names, 6)})"
        for number, group in enumerate(members, 1)
    ]
    values = np.array([_merge(group, _CIRCUITS[method], voltage) for group in members])
    for name, row in zip(names, values, strict=True):
        for parameter, value in zip(PARAMETERS[:5], row, strict=False):
            if not (value >= 0 if parameter == "R1" else value > 0):
                raise Refused(
                    f"{name} has {parameter} = {value:.6g}, which no motor can have. Its members "
                    "differ too much: raise k, or use a model with the capacity method."
                )
    merged = Motors(values, np.array([group.share.sum() for group in members]), names)
    steady_slip(merged, voltage)
    return merged


def rows_by_group(groups: Labels) -> list[Array]:
    return [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]


def _merge(group: Motors, circuit: Callable[[Motors, float], Circuit], voltage: float) -> Vector:
    if len(group) == 1:
        return group.values[0]
    # The rating-weighted mean of L is the group's power over its rating.
    mechanical = np.average(group.values[:, 5:], axis=0, weights=group.rating)
    return np.r_[circuit(group, voltage), mechanical]


def _parallel(group: Motors, impedance: Array) -> complex:
    """The members' impedances in parallel, per unit on their joint rating."""
    return complex(1 / np.average(1 / impedance, weights=group.rating))


def _noload_locked(group: Motors, _: float) -> Circuit:
    """Match the group at no load (the rotor ignored) and at standstill (Xm ignored)."""
    R1, X1, Xm, R2, X2 = group.values.T[:5]
    locked = _parallel(group, R1 + R2 + 1j * (X1 + X2))
    idle = _parallel(group, R1 + 1j * (X1 + Xm))
    magnetising = _parallel(group, Xm).real
    stator = idle - 1j * magnetising
    return stator.real, stator.imag, magnetising, (locked - stator).real, (locked - stator).imag


def _capacity(group: Motors, voltage: float) -> Circuit:
    """Put each branch of the circuit in parallel, the rotors at their initial slips."""
    R1, X1, Xm, R2, X2 = group.values.T[:5]
    slip = steady_slip(group, voltage)
    stator, rotor = _parallel(group, R1 + 1j * X1), _parallel(group, R2 / slip + 1j * X2)
    mean_slip = float(np.average(slip, weights=group.rating))
    return stator.real, stator.imag, _parallel(group, Xm).real, rotor.real * mean_slip, rotor.imag


_CIRCUITS = {"noload_locked": _noload_locked, "capacity": _capacity}
