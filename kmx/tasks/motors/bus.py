"""The motors of one table, with the work that all models of them share."""

from functools import cache, partial

import numpy as np

from kmx.data.dataset import Dataset
from kmx.tasks.motors.judging import Behaviour, FaultParams, behaviour
from kmx.tasks.motors.motors import PARAMETERS, Motors
from kmx.tasks.motors.sensitivity import sensitivities


class MotorBus:
    """Made from what `load_motor_table` returns.

    Attributes:
        reference: The rows of the typical motors, whose sensitivities give the weights.
    """

    def __init__(self, data: Dataset) -> None:
        self.ids, self.names = data.levels["id"], data.levels["name"]
        share, marks, *_ = np.array(data.values[:, len(PARAMETERS) :].T)
        values = np.array(data.values[:, : len(PARAMETERS)])
        self.motors = Motors(values, share, [f"Motor {id}" for id in self.ids])
        self.reference = np.flatnonzero(marks)
        self._detailed: dict[str, Behaviour] = {}
        self.sensitivities = cache(partial(sensitivities, self.motors.take(self.reference)))

    def detailed(self, params: FaultParams) -> Behaviour:
        key = params.model_dump_json(include=set(FaultParams.names()))
        if key not in self._detailed:
            self._detailed[key] = behaviour(self.motors, params)
        return self._detailed[key]
