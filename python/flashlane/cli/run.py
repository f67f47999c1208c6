"""`flashlane run`, for the command lines that need Click."""

from typing import Any

import click
from click.core import ParameterSource

from flashlane.cli._option import with_options
from flashlane.cli._output import print_warning
from flashlane.cli._run import RUN_OPTIONS, run_and_print
from flashlane.core.simulation import IDLE_MAX_DRIVE_WRITES


@click.command()
@click.argument("workload")
@with_options(RUN_OPTIONS)
def run(**values: Any) -> None:
    """Simulate a workload on a drive.

    WORKLOAD is a trace file, - for standard input, a generator such as
    synthetic:requests=100000,reads=30%,size=8KiB,gap=1ms, or a stand-in for a published workload
    such as like:tavakkol2016/fin1. A mix file, a fio job file or an MQSim workload.xml
    runs several tenants side by side.
    """
    source = click.get_current_context().get_parameter_source("max_drive_writes")
    if source != ParameterSource.DEFAULT and not (values["steady_state"] or values["fast_forward"]):
        print_warning(IDLE_MAX_DRIVE_WRITES)
    run_and_print(**values)
