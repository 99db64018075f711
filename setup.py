"""What pyproject.toml cannot say: find packages under renamed folders, and carry the book."""

import shutil
from pathlib import Path

from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

FOLDERS = {"gpulab": "labs", "gpulab.kernels": "kernels", "gpulab.data": "data"}


class BuildWithCourse(build_py):
    """Puts the book in gpulab/course, from where `gpulab build` fills an empty folder."""

    def run(self) -> None:
        if self.editable_mode:
            return
        package = Path(self.build_lib, "gpulab")
        shutil.rmtree(package, ignore_errors=True)  # or files deleted since the last build ship
        super().run()
        unwanted = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree("book", package / "course" / "book", ignore=unwanted)
        for name in ("_config.yml", "_toc.yml"):
            shutil.copyfile(name, package / "course" / name)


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
