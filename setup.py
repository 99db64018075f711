"""What pyproject.toml cannot say: find packages under renamed folders, and carry the book."""

import shutil
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

FOLDERS = {"gpulab": "labs", "gpulab.kernels": "kernels", "gpulab.data": "data"}
# Beside the book: its settings, and what a handout needs in order to be shaped like a checkout.
COURSE_FILES = (
    *("_config.yml", "_toc.yml", "course.toml", "docs/*.md", "requirements*.txt"),
    *("LICENSE", "Makefile", "MANIFEST.in", "pyproject.toml", "setup.py"),
)


class BuildWithCourse(build_py):
    """Puts the book in gpulab/course, for `gpulab build` and `gpulab handout` to copy."""

    def run(self) -> None:
        if self.editable_mode:
            return
        package = Path(self.build_lib, "gpulab")
        shutil.rmtree(package, ignore_errors=True)  # or files deleted since the last build ship
        super().run()
        unwanted = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree("book", package / "course" / "book", ignore=unwanted)
        (package / "course" / "docs").mkdir()
        for path in (path for pattern in COURSE_FILES for path in Path().glob(pattern)):
            shutil.copyfile(path, package / "course" / path)


def packages() -> list[str]:
    found = list(FOLDERS)
    for package in ("gpulab", "gpulab.kernels"):  # the folders in data/ hold no code
        inside = find_namespace_packages(FOLDERS[package], exclude=["*__pycache__"])
        found += [f"{package}.{name}" for name in inside]
    return found


setup(
    packages=packages(),
    package_dir=FOLDERS,
    include_package_data=False,
    package_data={"": ["*.*"], "gpulab.data": ["**/*"]},
    exclude_package_data={"": ["*.pyc"]},
    cmdclass={"build_py": BuildWithCourse},
)
