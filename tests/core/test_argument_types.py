"""An argument of the wrong type is bad input: never another error, and never a silent guess."""

import inspect

import numpy as np
import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORKLOAD = "synthetic:requests=5"
STUDY = {"device": "hu2013", "workloads": [WORKLOAD]}
CALLS = {
    flashlane.device: {},
    flashlane.run: {"workload": WORKLOAD, "device": "hu2013"},
    flashlane.Simulation: {"device": "hu2013"},
    flashlane.sweep: {"study": STUDY, "out": "out", "report": False},
    flashlane.ranking: {"folder": "out"},
    flashlane.fit: {"folder": "measured"},
    flashlane.design.channels: {},
    flashlane.design.map_size: {},
}
ARGUMENTS = [
    pytest.param(function, name, id=f"{function.__name__}-{name}")
    for function in CALLS
    for name in inspect.signature(function).parameters
    if name not in ("trace_options", "cluster")
]


@pytest.mark.parametrize(("function", "name"), ARGUMENTS)
def test_each_argument_refuses_what_is_not_of_its_type(function, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for value in ([1], object(), b"x", 1j, np.arange(2)):
        with pytest.raises(flashlane.InputError) as caught:
            function(**CALLS[function] | {name: value})
        # The folders do not exist, which must not be the reason.
        assert not any(it in str(caught.value) for it in ("measured", "out:")), caught.value


@pytest.mark.parametrize("name", ["check", "steady_state", "fast_forward", "alone"])
def test_text_is_no_flag_but_numpys_booleans_are(name):
    with pytest.raises(flashlane.InputError, match=f"{name} is True or False, not 'false'"):
        flashlane.run(WORKLOAD, "hu2013", **{name: "false"})
    assert flashlane.run(WORKLOAD, "hu2013", **{name: np.False_}).summary["steady_state"] is None
