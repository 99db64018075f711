"""Chapter 13's figure: the same four batches, loaded by no worker and by two."""

from matplotlib.figure import Figure

from gpulab.display.blocks import Plot
from gpulab.display.diagrams.sheet import Sheet
from gpulab.display.palette import BLUE, GREEN, ORANGE

LOAD, STEP, BATCHES, WORKERS = 30, 10, 4, 2  # the worked example, in ms
LEFT, SCALE, HEIGHT = 13.0, 0.37, 2.8


def workers_overlap() -> Figure:
    sheet = Sheet(74, 29)

    def bar(y: float, start: float, end: float, colour: str, words: str) -> None:
        sheet.box(LEFT + start * SCALE, y, (end - start) * SCALE, HEIGHT, colour, words)

    def lane(y: float, name: str) -> None:
        sheet.text(LEFT - 1, y + HEIGHT / 2, name, ha="right")

    sheet.text(1, 1.5, "No workers: the loop loads each batch itself", ha="left", weight="bold")
    lane(3.2, "Training loop")
    for batch in range(BATCHES):
        start = batch * (LOAD + STEP)
        bar(3.2, start, start + LOAD, GREEN, f"load {batch + 1}")
        bar(3.2, start + LOAD, start + LOAD + STEP, BLUE, "step")

    sheet.text(1, 9.3, "Two workers: they load while the loop computes", ha="left", weight="bold")
    lane(11, "Training loop")
    free = 0
    for batch in range(BATCHES):
        turn, worker = divmod(batch, WORKERS)
        y, ready = 11 + (worker + 1) * (HEIGHT + 0.8), (turn + 1) * LOAD
        if not turn:
            lane(y, f"Worker {worker + 1}")
        bar(y, ready - LOAD, ready, GREEN, f"load {batch + 1}")
        if ready > free:
            bar(11, free, ready, ORANGE, "wait")
        free = max(free, ready) + STEP
        bar(11, free - STEP, free, BLUE, "step")

    end = BATCHES * (LOAD + STEP)
    sheet.arrow((LEFT, 23), (LEFT + end * SCALE + 1, 23))
    for time in range(0, end + 1, 20):
        sheet.text(LEFT + time * SCALE, 24.6, str(time))
    sheet.text(LEFT + end * SCALE / 2, 27.2, "Wall time, ms")
    return sheet.figure


DIAGRAMS = {
    "workers-overlap": Plot(
        workers_overlap,
        "Four batches each take 30 ms to load and 10 ms to train on. With no workers, loads and "
        "steps alternate for 160 ms. With two workers, two loads run at once, and the loop ends "
        "after 80 ms, of which it waits for 40, although the loads still add up to 120 ms.",
    )
}
