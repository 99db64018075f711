"""Times `gpulab grade` on classes of 40 and 400 distinct submissions of the naive lab.

Each is the whole book with its own kernel, team and answers. One in ten is wrong.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil

from gpulab import units

BOOK = Path(__file__).parents[1] / "book"
COURSE = "[[milestone]]\nlabs = { naive = 10 }\n[[hidden]]\nB=3\nC=4\nM=6\nH=29\nW=18\nK=2\n"


def write_class(folder: Path, size: int) -> None:
    (folder / "inbox").mkdir()
    (folder / "book").symlink_to(BOOK)
    (folder / "course.toml").write_text(COURSE)
    for n in range(size):
        edits = {
            "float sum = 0.0f;": f"float sum = {int(n % 10 == 9)}.0f * {n};",
            "| | | |": f"| Student {n} | s{n} | everything |",
            "<!-- BEGIN SOLUTION -->": f"Team {n} thinks:",
        }
        with zipfile.ZipFile(folder / "inbox" / f"{n}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in BOOK.glob("*.ipynb"):
                text = path.read_text(encoding="utf-8")
                for old, new in edits.items():
                    text = text.replace(old, new)
                archive.writestr(f"book/{path.name}", text)


def grade(folder: Path) -> tuple[float, int, int]:
    """The seconds, and the peak memory of the grader and of all its processes together."""
    command = [sys.executable, "-m", "gpulab", "grade", "inbox", "--out", "out"]
    start, own, together = time.monotonic(), 0, 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as grader:
        while grader.poll() is None:
            with suppress(psutil.Error):
                sizes = [p.memory_info().rss for p in (grader, *grader.children(recursive=True))]
                own, together = max(own, sizes[0]), max(together, sum(sizes))
            time.sleep(0.1)
    if grader.returncode:
        sys.exit(f"gpulab grade ended with status {grader.returncode}.")
    return time.monotonic() - start, own, together


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[40, 400])
    print("| Submissions | Passed | Time | Each | Grader's memory | All processes | A rerun |")
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory(prefix="gpulab-") as name:
            write_class(folder := Path(name), size)
            seconds, own, together = grade(folder)
            verdicts = [path.read_text() for path in folder.glob("out/record/verdicts/*.json")]
            passed = sum('"status": "passed"' in verdict for verdict in verdicts)
            times = map(units.duration, (seconds, seconds / size))
            row = [size, passed, *times, units.size(own), units.size(together)]
            print("|", " | ".join(map(str, [*row, units.duration(grade(folder)[0])])), "|")


if __name__ == "__main__":
    main()
