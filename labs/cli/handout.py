"""`gpulab handout` and `gpulab update`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpulab import project, units
from gpulab.errors import GpulabError, UsageError

if TYPE_CHECKING:
    from gpulab.handout.delivery import Changes
    from gpulab.handout.manifest import Handout


def register(commands: Any) -> None:
    handout = commands.add_parser(
        "handout",
        help="write a course folder for students, with no solutions",
        description="Write a course folder for students: the chapters with starter code and empty "
        "answers, and a copy of gpulab. If DIR is a handout already, update it and keep the work "
        "that is in it.",
    )
    handout.add_argument("folder", type=Path, metavar="DIR", help="a new folder, or a handout")
    handout.add_argument("--milestone", metavar="M", help="the last one to include (default: all)")
    handout.add_argument("--course", type=Path, metavar="FILE", help="default: course.toml")
    handout.set_defaults(handler=_handout)

    update = commands.add_parser(
        "update",
        help="take a new handout into your course folder, keeping your work",
        description="Correct this folder's lessons and add the new chapters. Your code, answers, "
        "cells, files and measurements stay. Save and close the notebooks first.",
    )
    update.add_argument("new", type=Path, metavar="NEW_HANDOUT", help="a zip file or a folder")
    update.set_defaults(handler=_update)


def _handout(options: argparse.Namespace) -> int:
    from gpulab.builder.starter import PACKAGE, packaged_course
    from gpulab.cells.starters import in_handout
    from gpulab.handout import manifest
    from gpulab.handout.assembly import assemble

    beside_course = [options.course.absolute().parent] if options.course else []
    candidates = (project.root(), *beside_course, packaged_course())
    root = next(folder for folder in candidates if (folder / "_toc.yml").is_file())
    if in_handout() or (root / manifest.FILE).exists():
        raise UsageError(
            "This is a handout. To take in a newer one, run `gpulab update NEW_HANDOUT`. "
            "To make one, run this in the instructor's course folder."
        )
    for copied in (PACKAGE, project.data_folder(), root / "book"):
        if options.folder.resolve().is_relative_to(copied.resolve()):
            raise UsageError(f"A handout is made from {copied}. Name a folder outside it.")
    here = project.root() / project.COURSE_FILE
    course_file = options.course or (here if here.exists() else root / project.COURSE_FILE)
    handout = assemble(root, course_file, options.milestone)
    status = _deliver(handout, options.folder)
    for note in handout.notes:
        print(f"Note: {note}", file=sys.stderr)
    return status


def _update(options: argparse.Namespace) -> int:
    from gpulab.handout import manifest
    from gpulab.handout.delivery import manifest_of
    from gpulab.handout.reading import read_handout

    root = project.root()
    if (present := manifest_of(root)) is None:
        raise UsageError(
            f"{root} is not a handout: it has no {manifest.FILE}. Run this in the course folder "
            "that you have been working in."
        )
    if options.new.resolve() == root.resolve():
        raise UsageError("That is this folder. Name the new handout's zip file or folder.")
    handout = read_handout(options.new)
    if set(handout.milestones) < set(present.milestones):
        raise UsageError(
            f"{options.new} ends at milestone {handout.milestones[-1]}, and this folder already "
            f"has milestone {present.milestones[-1]}. Run this in the folder that you have been "
            "working in, and name the newer handout."
        )
    return _deliver(handout, root)


def _deliver(handout: "Handout", folder: Path) -> int:
    from gpulab.handout.delivery import deliver
    from gpulab.handout.manifest import is_notebook

    unharmed = "No work is lost. Run the same command again to finish."
    try:
        changes = deliver(handout, folder)
    except OSError as error:
        raise GpulabError(f"Writing {folder} stopped: {error}. {unharmed}") from None
    except KeyboardInterrupt:
        print(unharmed, file=sys.stderr)
        raise
    through = f"through milestone {handout.milestones[-1]}"
    if changes.is_new:
        pages = [Path(path).stem for path in handout.files if "/" in path and is_notebook(path)]
        print(f"Wrote {folder}, {through}: {', '.join(pages)}.")
        print("Give students the whole folder, or a zip of it. They start at its README.md.")
    elif changes.added or changes.replaced or changes.removed:
        print(f"Updated {folder}, {through}. The work that was in it is kept.")
        print(*_account(changes), sep="\n")
        print("If a notebook is open, close it without saving and open it again.")
    elif not changes.unreadable:
        print(f"{folder} is up to date, {through}.")
    for path in changes.unreadable:
        print(
            f"{path} is truncated, or is not a notebook, and was left as it is. Restore it, or "
            "move it away to get a fresh one, and run this again.",
            file=sys.stderr,
        )
    return int(bool(changes.unreadable))


def _account(changes: "Changes") -> list[str]:
    from gpulab.handout.manifest import is_in_package

    lines, in_package = [], 0
    verbs = {"Added": changes.added, "Corrected": changes.replaced, "Removed": changes.removed}
    for verb, paths in verbs.items():
        in_package += sum(map(is_in_package, paths))
        if named := sorted(path for path in paths if not is_in_package(path)):
            lines.append(f"{verb} {units.listing(named)}.")
    if in_package:
        lines.append(f"Renewed {units.count(in_package, 'file')} of the gpulab package.")
    lines += [f"{path}: {note}" for path, notes in changes.notes.items() for note in notes]
    if changes.backed_up:
        names = units.listing(sorted(changes.backed_up))
        lines.append(f"{changes.backups} has your earlier {names}.")
    return [f"    {line}" for line in lines]
