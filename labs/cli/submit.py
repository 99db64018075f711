"""The student's last command: `submit`."""

import argparse
from pathlib import Path

from gpulab import units


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    submit = commands.add_parser(
        "submit",
        help="pack your work into one archive to hand in",
        description="List what is unfinished or outdated, and write one zip with the notebooks, "
        "the measurements and the report. It runs no chapter, and needs no GPU.",
    )
    submit.add_argument(
        "--milestone",
        metavar="M",
        help="by name or number; it includes those before it (default: the last in course.toml)",
    )
    submit.add_argument(
        "--out", type=Path, metavar="FILE", help="the zip to write (default: submission-M.zip)"
    )
    submit.set_defaults(handler=_submit)


def _submit(options: argparse.Namespace) -> int:
    from gpulab.submission.submit import submit

    receipt = submit(options.milestone, options.out)
    if receipt.warnings:
        print(f"\n{units.count(len(receipt.warnings), 'warning')}:")
        print("\n".join(f"  - {warning}" for warning in receipt.warnings))
    notebooks = sum(name.endswith(".ipynb") for name in receipt.files)
    measurements = sum(n.startswith("measurements/") and n.endswith(".json") for n in receipt.files)
    held = [units.count(notebooks, "notebook"), units.count(measurements, "measurement")]
    held += ["the HTML report"] * ("html/index.html" in receipt.files)
    held += ["its PDF"] * ("report.pdf" in receipt.files)
    milestone = f" for milestone {receipt.milestone}" * bool(receipt.milestone)
    size = units.size(receipt.path.stat().st_size)
    print(f"\nWrote and verified the archive{milestone} ({size}): {units.listing(held)}.")
    print(f"Hand in: {receipt.path}\nSHA-256: {receipt.sha256}")
    return 0
