"""The result of `lesson.compare_devices`: the same training on a computer's CPU and on its GPU."""

from typing import TYPE_CHECKING, Any

from gpulab import units
from gpulab.display import palette
from gpulab.display.blocks import Block, Plot, Text
from gpulab.display.training_runs import COMPUTE, WAITING, Run
from gpulab.display.training_studies import TIMES, Optimisers

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Devices(Optimisers):
    def _figures(self) -> list[Block]:
        runs = self._runs
        verdicts = [_verdict(*pair) for pair in zip(runs[::2], runs[1::2], strict=True)]
        alt = f"An epoch's waiting, copying and compute in each run. {verdicts[0]}"
        blocks = [self._heading(), *self._table(TIMES | {"Of that, copying": "copying"})]
        blocks += [Plot(self._draw_epochs, alt), *map(Text, verdicts)]
        return [*blocks, *[self._losses()] * (len(verdicts) > 1), self._conditions()]

    def _where(self) -> str:
        record = self._outcome.record
        assert record
        threads = units.count(self._outcome.result["threads"], "thread")
        return (
            f"All the runs are from one computer, in float32: its CPU, {record.processor.name}, "
            f"with {threads}, and its GPU, {record.machine.name}."
        )

    def _look(self, run: Run) -> dict[str, Any]:
        hollow = {"linestyle": "--", "markerfacecolor": "none", "markersize": 7, "linewidth": 1}
        return super()._look(run) | (hollow if run["device"] == "cpu" else {})

    def _draw_epochs(self) -> "Figure":
        from gpulab.display import canvas

        runs = self._runs
        figure, axes = canvas.axes(0.95 + 0.28 * len(runs))
        rows, left = range(len(runs)), [0.0] * len(runs)
        steps = [run.settled("compute") - run.settled("copying") for run in runs]
        for label, colour, seconds in (
            ("waiting", WAITING, [run.settled("waiting") for run in runs]),
            ("copying to the GPU", palette.TEAL, [run.settled("copying") for run in runs]),
            ("the rest of the compute", COMPUTE, steps),
        ):
            widths = [1e3 * each for each in seconds]
            axes.barh(rows, widths, 0.66, left=left, color=colour, linewidth=0, label=label)
            left = [start + width for start, width in zip(left, widths, strict=True)]
        axes.set_yticks(rows, [run["label"] for run in runs])
        axes.set(xlabel="Time in a later epoch, ms", ylim=(len(runs) - 0.4, -0.6))
        figure.legend(loc="outside upper right", ncols=3)
        return figure


def _verdict(cpu: Run, gpu: Run) -> str:
    compute, epoch = (
        units.significant(cpu.settled(name) / gpu.settled(name)) for name in ("compute", "seconds")
    )
    saved, waited = (cpu.settled(name) - gpu.settled(name) for name in ("compute", "waiting"))
    caution = " The waiting changed by more than the compute did: do not credit that to the GPU."
    return (
        f"{gpu['label']}: the speed-up over the CPU is {compute}× in compute, {epoch}× in an "
        f"epoch, and {units.significant(cpu['wall'] / gpu['wall'])}× in the whole run."
    ) + caution * (abs(waited) > abs(saved))
