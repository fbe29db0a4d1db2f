"""The transient simulation beside ANDES, the motor study, and tables of many motors."""

import tempfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.timing import KMX, command_seconds, least_seconds, print_header, print_row
from kmx.tasks.motors.equivalents import equivalents
from kmx.tasks.motors.motors import Motors
from kmx.tasks.motors.network import motor_voltage
from kmx.tasks.motors.sensitivity import sensitivities
from kmx.tasks.motors.transient import build_system
from tests.tasks.motors.motor_tables import simulated_motors, six_motors, table_text

FRACTION, CLEARING_MS = 0.6, 110


def main(options: Namespace) -> None:
    for name, case in CASES.items():
        if options.only not in name:
            continue
        if name.startswith("andes") and not find_spec("andes"):
            print(f"\nSkipped {name}: ANDES is not installed.")
        else:
            case()


def speed_beside_andes() -> None:
    from benchmarks import andes_peer

    columns = ["motors", "kmx (ms)", "ANDES (ms)", "times faster", "target"]
    print_header("One fault, 2 s at a 1 ms step, set-up and power flow left out", columns)
    for motors in (_models()["detailed"], _models()["weighted"]):
        own = build_system(motors, FRACTION, fault_reactance=andes_peer.FAULT_REACTANCE)
        ours = least_seconds(lambda own=own: own.simulate(CLEARING_MS))
        peer = andes_peer.prepared(motors, FRACTION, CLEARING_MS)
        peer.TDS.init()
        theirs = least_seconds(peer.TDS.run, budget=0, calls=1)
        assert peer.dae.t >= 2, "ANDES stopped early"
        print_row(len(motors), 1000 * ours, 1000 * theirs, theirs / ours, 50)


def agreement_with_andes() -> None:
    from benchmarks import andes_peer

    columns = ["model", "CCT (ms)", "slip gap", "δ3 − δ1 gap (°)"]
    print_header("Agreement with ANDES", [*columns, "stable 0.1 ms below", "stable 0.1 ms above"])
    for name, motors in _models().items():
        cct, slip, angle, *stable = andes_peer.agreement(motors, FRACTION)
        print_row(name, f"{cct:.2f}", slip, angle, *("yes" if s else "no" for s in stable))


def _models() -> dict[str, Motors]:
    six, voltage = six_motors(), abs(motor_voltage())
    return {
        "impedance": six.take(np.arange(0)),
        "detailed": six,
        "weighted": equivalents(six, np.array([0, 0, 0, 0, 1, 1]), "noload_locked", voltage),
        "baseline": equivalents(six, np.array([0, 1, 1, 1, 0, 0]), "capacity", voltage),
    }


def growth() -> None:
    columns = ["motors", "sensitivities (s)", "detailed CCT (s)", "both, per motor (ms)"]
    print_header("Simulated tables of motors, one core; the target is linear growth", columns)
    for count in (100, 1000, 4000):
        motors = simulated_motors(count)
        system = build_system(motors, FRACTION)
        weighing = least_seconds(lambda motors=motors: sensitivities(motors, False), calls=1)
        judging = least_seconds(system.critical_clearing_ms, calls=1)
        print_row(count, weighing, judging, 1000 * (weighing + judging) / count)


def whole_study() -> None:
    print_header("kmx run motor_aggregation --fresh", ["motors", "seconds", "target"])
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "simulated.csv")
        table.write_text(table_text(simulated_motors(1000)))
        run = [KMX, "run", "motor_aggregation", "--fresh", "--out", Path(folder, "results")]
        print_row("the bundled 6", command_seconds(*run), 20)
        print_row("1,000, simulated", command_seconds(*run, "--set", f"datasets={table}"), 60)


CASES = {
    "andes-speed": speed_beside_andes,
    "andes-agreement": agreement_with_andes,
    "growth": growth,
    "study": whole_study,
}
