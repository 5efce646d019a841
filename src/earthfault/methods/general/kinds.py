"""The kinds of event that the network tells apart, in the order of its output."""

import numpy as np

from earthfault.core.diagnosis import Verdict

_BY_VERDICT: dict[Verdict, str] = {
    "no_event": "nothing",
    "disturbance": "switching inrush voltage_dip unbalance_change loss_of_supply ring_down ferroresonance "
    "vt_fuse surge",
    "other_fault": "multi_phase open_conductor",
    "earth_fault": "solid high_impedance arcing restriking self_clearing in_progress broken_conductor",
}
VERDICT_OF = {kind: verdict for verdict, kinds in _BY_VERDICT.items() for kind in kinds.split()}
KINDS = tuple(VERDICT_OF)
IS_FAULT = np.array([verdict == "earth_fault" for verdict in VERDICT_OF.values()])
