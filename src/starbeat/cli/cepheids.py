from starbeat.cli.options import Inputs, Out
from starbeat.cli.survey import run_and_report
from starbeat.readers.options import ReadOptions
from starbeat.settings import Execution, Settings


def cepheids(
    *, inputs: Inputs, out: Out, settings: Settings, execution: Execution, reading: ReadOptions
) -> None:
    """Find classical and type II Cepheids of 3.8-40 d in Ks or I, and with colours their distances."""
    run_and_report("cepheids", inputs, out, None, settings, reading, execution)
