"""The fused labs, and races between streams."""

from dataclasses import replace

import numpy as np
import pytest

import gpulab
from gpulab import project
from gpulab.catalog.fusion import Inference
from gpulab.catalog.labs import find_lab
from gpulab.cells.solution import Solution, resolve
from gpulab.errors import SolutionError
from gpulab.machine.gpu import GENERIC
from gpulab.measure import kinds
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.network.architecture import FALL_2019
from gpulab.worker.backend import CpuBackend
from gpulab.worker.inference import infer
from gpulab.worker.network_peer import labels_of
from gpulab.worker.ordering import require_order
from gpulab.worker.program import compile_plans
from gpulab.worker.workspace import Workspace

pytestmark = pytest.mark.usefixtures("no_gpu")
SMALL = find_lab("streamed").checks[2]
ARRIVED = "computing.wait_event(copying.record())"
FREE = "copying.wait_event(finished[number - 2])"
LABEL = "label(labels[part], pixels, computing)"


@pytest.fixture
def streamed(tmp_path):
    """The reference, with (old, new) edits to its launcher."""

    def make(*edits):
        folder = project.kernels_folder()
        text = (folder / "streamed.py").read_text().replace("__file__", repr(str(folder / "x")))
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "mine.py").write_text(text)
        return replace(resolve(tmp_path / "mine.py"), is_reference=True)

    return make


def order(solution, **options):
    plan = Subject.of(solution, None, options).plan(SMALL, GENERIC)
    require_order(*compile_plans([plan], GENERIC, emulating=True))


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ([(ARRIVED, "pass")], "a copy, on stream 1, writes.*conv_pooled.*before its data"),
        ([(FREE, "pass")], r"conv_pooled \(as x\), on stream 2, reads.*a copy.*too soon"),
        ([("number % 2", "0")], "overwrite it too soon"),
        ([("number - 2]", "0]")], "overwrite it too soon"),
        (
            [(ARRIVED, f"computing = gpulab.stream(); {ARRIVED}")],
            r"conv_split \(as x\), on stream 3, reads.*conv_pooled \(as y\), on stream 4, writes",
        ),
    ],
)
def test_a_missing_event_is_a_race(streamed, edits, words):
    with pytest.raises(SolutionError, match=words) as raised:
        order(streamed(*edits))
    assert raised.value.findings[0].kind == "race"


@pytest.mark.parametrize(
    ("edits", "options"),
    [
        ([], {"overlap": False}),
        ([("number - 2]", "number - 1]")], {}),
        ([(ARRIVED, "pass"), (FREE, "pass"), (LABEL, LABEL.replace("computing", "None"))], {}),
        ([(FREE, "pass"), ("number % 2", "number"), ("((2, chunk", "((4, chunk")], {}),
    ],
)
def test_any_sound_order_is_accepted(streamed, edits, options):
    assert order(streamed(*edits), **options) is None


@pytest.mark.parametrize(
    ("edit", "kind", "words"),
    [
        ((FREE, "pass"), "race", "Race between streams"),
        (("enumerate(parts)", "enumerate(parts[:3])"), "unwritten", "the first at image 6"),
    ],
)
def test_check_names_the_mistake(streamed, only_finding, monkeypatch, edit, kind, words):
    lab = replace(find_lab("streamed"), of_network=lambda network, images: {"small": SMALL})
    monkeypatch.setattr("gpulab.measure.subject.find_lab", lambda name: lab)
    assert words in only_finding(gpulab.check(streamed(edit)), kind)


@pytest.mark.parametrize(
    "edit",
    [
        ("if not overlap:", "if True:"),
        ("number - 2]", "number - 1]"),
        (LABEL, LABEL.replace("computing", "None")),
    ],
)
def test_a_launcher_that_overlaps_nothing_is_refused_unless_asked_for(streamed, edit):
    problem = replace(SMALL, B=10_000)
    mine = streamed(edit, ("number >= 2", "number >= 2" if "2]" not in edit[0] else "number"))
    with pytest.raises(SolutionError, match="nothing can overlap"):
        Subject.of(mine, None, {}).plan(problem, GENERIC)
    assert Subject.of(mine, None, {"overlap": False}).plan(problem, GENERIC).steps


def test_ten_times_the_images_take_no_more_gpu_memory():
    def held(images):
        plan = Subject.of("streamed", None, {}).plan(Inference.of(FALL_2019, images), GENERIC)
        return sum(buffer.nbytes for buffer in plan.buffers if buffer.memory == "device")

    assert held(100_000) == held(10_000) < 256 * 2**20


@pytest.mark.parametrize("seed", "abc")
@pytest.mark.parametrize("images", [101, 1_000])
def test_the_judge_agrees_with_pytorch_and_sees_labels_out_of_place(seed, images):
    torch, problem = pytest.importorskip("torch"), replace(SMALL, B=images)
    with Workspace(problem.buffers(), CpuBackend().allocate, seed, problem) as workspace:
        workspace.new_inputs()
        pixels, *weights = (torch.tensor(workspace.array(i)) for i in range(1, 8))
        labels = labels_of(torch, pixels, weights).numpy()
        workspace.array(0)[:] = labels
        assert problem.judge(workspace.read) == 0
        workspace.array(0)[:] = np.roll(labels, 26)
        with pytest.raises(SolutionError, match="labels compared are wrong"):
            problem.judge(workspace.read)


def test_a_reference_calls_references_and_a_reader_their_own(monkeypatch):
    absent = Solution(lab="tuned", missing="Not done yet.", not_done=True)
    monkeypatch.setattr("gpulab.cells.notebooks.saved_solution", lambda lab, paths: absent)
    first_layer = find_lab("split").checks[0]
    assert Subject.of("split", None, {}).plan(first_layer, GENERIC).steps
    with pytest.raises(SolutionError, match="another lab, tuned, which is not done yet"):
        Subject.of(project.kernels_folder() / "split.py", None, {}).plan(first_layer, GENERIC)


def test_a_traced_run_looks_for_no_poison():
    request = kinds.whole_run(Subject.of("streamed", None, {}), 1, None, 9).emulation
    result = {}
    infer(Traced(request, GENERIC).message("profile"), result, traced=True)
    assert result["labels"] == "9"


def test_the_real_images_get_the_labels_of_the_plain_network():
    ours, plain = (gpulab.run(name, images=4).to_frame() for name in ("streamed", "cpu"))
    assert ours["accuracy"][0] == plain["accuracy"][0] and ours["network"].isna().all()
