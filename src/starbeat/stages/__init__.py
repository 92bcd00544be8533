"""Each command's stages, in the order in which they run."""

from collections.abc import Iterable

from starbeat.errors import InputError
from starbeat.stages.bands import BANDS
from starbeat.stages.cepheids import CEPHEIDS
from starbeat.stages.classify import CLASSIFY
from starbeat.stages.coherence import COHERENCE
from starbeat.stages.frequencies import FREQUENCIES
from starbeat.stages.lags import LAGS
from starbeat.stages.models import MODELS
from starbeat.stages.period import PERIOD
from starbeat.stages.periodicity import PERIODICITY
from starbeat.stages.quasar import QUASAR
from starbeat.stages.stage import Stage, filter_stages
from starbeat.stages.timings import TIMINGS

RUN: tuple[Stage, ...] = (PERIOD, MODELS, COHERENCE, QUASAR, CLASSIFY, BANDS)

COMMANDS = {
    "run": RUN,
    "periodicity": (PERIODICITY,),
    "cepheids": (CEPHEIDS,),
    "frequencies": (FREQUENCIES,),
    "timings": (TIMINGS,),
    "lags": (LAGS,),
}


def select_stages(
    command: str, only: str | Iterable[str] | None = None, user_stages: Stage | Iterable[Stage] = ()
) -> tuple[Stage, ...]:
    """Return the stages of ``command`` that ``only`` selects, followed by ``user_stages``."""
    if command not in COMMANDS:
        raise InputError(f"there is no command {command!r}; choose from {', '.join(COMMANDS)}")
    user_stages = tuple(user_stages) if isinstance(user_stages, Iterable) else (user_stages,)
    if not all(isinstance(stage, Stage) for stage in user_stages):
        raise InputError(
            "each of `stages` must be a function under @sb.stage(...); `only` picks starbeat's own"
        )
    selected = filter_stages((*COMMANDS[command], *user_stages), only)
    return (*selected, *(stage for stage in user_stages if stage not in selected))
