"""The course file's `network` and `weights`."""

import numpy as np
import pytest

import gpulab
from gpulab import lesson, project
from gpulab.cli import main
from gpulab.measure import kinds
from gpulab.measure.request import Traced
from gpulab.measure.subject import Subject
from gpulab.network.architecture import NETWORKS
from gpulab.network.weights import Weights, save_weights

pytestmark = pytest.mark.usefixtures("no_gpu")


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """Writes a course file, and works from the folder of its chapters."""
    (tmp_path / "_toc.yml").touch()
    (tmp_path / "book").mkdir()
    monkeypatch.chdir(tmp_path / "book")

    def write(network, weights=""):
        text = f'network = "{network}"\n' + f'weights = "{weights}"\n' * bool(weights)
        (tmp_path / "course.toml").write_text(text)

    return write


def untrained(name):
    first, second = NETWORKS[name].layers
    shapes = [(s.M, s.C, s.K, s.K) for s in (first, second)]
    shapes += [(8, second.M * second.H_out * second.W_out), (8,), (10, 8), (10,)]
    return Weights(*(np.random.default_rng(0).uniform(-0.1, 0.1, shape) for shape in shapes))


@pytest.mark.parametrize("name", NETWORKS)
def test_the_weights_of_each_network_say_which_it_is(name):
    assert untrained(name).network.name == name


def test_whole_runs_and_profiles_take_the_course_s_weights(choose, tmp_path):
    save_weights(tmp_path / "ours.npz", untrained("spring2019"))
    choose("spring2019", "ours.npz")
    assert gpulab.run("cpu", images=2).passed
    request = kinds.profile(Subject.of("naive", None, {}), 2, whole_program=True)
    assert request.local["weights"] == str(tmp_path / "ours.npz")
    assert [case.problem.H for case in request.cases(0)] == [48, 22]


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ("", "none for the fall2020 network"),
        ("absent.npz", "absent.npz does not exist"),
        (project.data_folder() / "fall2019.npz", "another network (fall2019)"),
    ],
)
def test_without_its_weights_a_run_is_a_note(choose, capsys, weights, words):
    choose("fall2020", weights)
    results = [gpulab.run(name, images=[1, 2]) for name in ("cpu", "naive", "torch-gpu")]
    for result in [*results, gpulab.profile("naive", whole_program=True)]:
        assert not result.passed and not result.findings
        assert words in repr(result) and "gpulab train" in result._repr_html_()
    assert main(["run", "naive"]) == 2 and words in capsys.readouterr().err


def test_naming_the_book_s_own_network_changes_no_key(choose):
    def keys():
        subject = Subject.of("cpu", None, {})
        requests = kinds.whole_run(subject, 5, None, 1), kinds.benchmark(subject, 5)
        return [Traced(request, None).key for request in requests]

    with_no_file = keys()
    choose("fall2019")
    assert keys() == with_no_file and "Fall 2019" not in repr(lesson.layers())


def test_the_tables_say_that_the_worked_examples_are_of_another_network(choose):
    choose("fall2020")
    assert "10,000 × 16 × 34 × 34" in repr(lesson.layers())
    for table in (lesson.layers(), lesson.machine()):
        words = " ".join(repr(table).split())
        assert "1 × 86 × 86 to 4 × 80 × 80" in words and "use the Fall 2019 network" in words


@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "fall2019"])
def test_the_kernel_that_specialises_is_right_for_each_network(choose, name):
    """The other references take any shape, and are checked on odd ones."""
    choose(name)
    result = gpulab.count("tuned")
    assert result.passed, result
    assert [case.problem.H for case in result._outcome.request.cases(0)] == [
        layer.H for layer in NETWORKS[name].layers
    ]
