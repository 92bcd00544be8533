"""The commands that run one stage, and take no options beyond the shared ones."""

from starbeat.cli.options import Inputs, Out
from starbeat.cli.survey import run_and_report
from starbeat.readers.options import ReadOptions
from starbeat.settings import Execution, Settings


def periodicity(
    *, inputs: Inputs, out: Out, settings: Settings, execution: Execution, reading: ReadOptions
) -> None:
    """Test each object for a period against red noise, by default from 10 d to half the span."""
    run_and_report("periodicity", inputs, out, None, settings, reading, execution)


def frequencies(
    *, inputs: Inputs, out: Out, settings: Settings, execution: Execution, reading: ReadOptions
) -> None:
    """List every frequency of each object, in OUT/frequencies.parquet."""
    run_and_report("frequencies", inputs, out, None, settings, reading, execution)


def timings(
    *, inputs: Inputs, out: Out, settings: Settings, execution: Execution, reading: ReadOptions
) -> None:
    """Time maxima or minima, in OUT/timings.parquet, and measure changes of period."""
    run_and_report("timings", inputs, out, None, settings, reading, execution)


def lags(*, inputs: Inputs, out: Out, settings: Settings, execution: Execution, reading: ReadOptions) -> None:
    """Measure how far each band lags behind --band, in OUT/lags.parquet."""
    run_and_report("lags", inputs, out, None, settings, reading, execution)
