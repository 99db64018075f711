"""The cells with which a handout works on Google Colab."""

from nbformat import NotebookNode, v4

from gpulab.builder.notebooks import SET_UP_OPENING

NOTEBOOK = "colab.ipynb"
# A build's kernels inherit the set-up, and have nobody to ask for access to Drive.
SET_UP = f"""{SET_UP_OPENING} Run it first. Anywhere else it does nothing.
import os
import sys

COURSE_FOLDER = ""  # only if it is not found: its path within My Drive, such as "courses/gpu"

if "google.colab" in sys.modules and "GPULAB_JOURNAL" not in os.environ:
    import runpy
    from pathlib import Path

    from google.colab import drive

    drive.mount("/content/drive")
    top = Path("/content/drive/MyDrive")
    places = [COURSE_FOLDER] if COURSE_FOLDER else ["*", "*/*"]
    found = [file.parent for place in places for file in top.glob(f"{{place}}/handout.json")]
    if len(found) != 1:
        names = ", ".join(str(folder.relative_to(top)) for folder in found) or "none"
        raise RuntimeError(f"Set COURSE_FOLDER, above. Course folders in My Drive: {{names}}.")
    runpy.run_path(str(found[0] / "labs/handout/colab.py"))["set_up"](found[0])"""

INTRODUCTION = """# Submitting from Colab

Save every chapter, choose a GPU under *Runtime > Change runtime type*, and run the next three \
cells. The second builds your report. The third writes the file that you hand in into the course \
folder on Drive, and works even if the build failed or you left it out."""
UPDATING = """## When a new handout comes

Upload its zip file, unopened, into your course folder on Drive, and close your chapters. Put the \
file's name below and run the cell. Your work stays."""
UPDATE = """NEW_HANDOUT = ""  # such as "milestone-2.zip"

if NEW_HANDOUT:
    !cd .. && gpulab update "{NEW_HANDOUT}\""""


def set_up() -> NotebookNode:
    metadata = {"tags": ["remove-cell"], "jupyter": {"source_hidden": True}}
    cell: NotebookNode = v4.new_code_cell(SET_UP, metadata=metadata)
    return cell


def commands() -> list[NotebookNode]:
    """They cannot be in a chapter, since the build would run them."""
    return [
        v4.new_markdown_cell(INTRODUCTION),
        set_up(),
        v4.new_code_cell("!cd .. && gpulab build"),
        v4.new_code_cell("!cd .. && gpulab submit"),
        v4.new_markdown_cell(UPDATING),
        v4.new_code_cell(UPDATE),
    ]
