"""The two modes, as two lists of stages over one set of parts."""

import time
from collections.abc import Callable

from postprocess import stages
from postprocess.work import Job, Work

MODES: dict[str, tuple[Callable[[Work], None], ...]] = {
    "precise": (
        stages.rectify,
        stages.find_shake,
        stages.draw_sharp,
        stages.compare_light,
        stages.give_verdict,
        stages.denoise,
        stages.relight,
    ),
    "paper": (
        stages.rectify,
        stages.find_shake,
        stages.paper_align,
        stages.paper_verdict,
        stages.draw_sharp,
        stages.paper_denoise,
        stages.paper_colours,
    ),
}


def process(job: Job, mode: str = "precise") -> Work:
    work = Work(job)
    for stage in MODES[mode]:
        started = time.perf_counter()
        stage(work)
        work.seconds[stage.__name__] = round(time.perf_counter() - started, 4)
    return work
