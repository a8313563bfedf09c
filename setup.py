"""Hand the dependency lists in settings.ini to setuptools, and put the course into the wheel."""

import shutil
from configparser import ConfigParser
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
settings = ConfigParser()
settings.read_string((ROOT / "settings.ini").read_text(encoding="utf-8"))


class BuildWithCourse(build_py):
    """Adds what `shiftnb lab` hands out. nbs/assignments holds the solutions, and stays behind."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        course = Path(self.build_lib, "shiftnb", "course_files")
        shutil.rmtree(course, ignore_errors=True)
        left_out = shutil.ignore_patterns(".*", "_*", "*.yml", "assignments", "grading.md")
        for part in ("nbs", "docs", "assignments", "results"):
            shutil.copytree(ROOT / part, course / part, ignore=left_out)
        for name in ("README.md", "CHANGELOG.md", "LICENSE"):
            shutil.copy(ROOT / name, course)


setup(
    install_requires=settings["dependencies"]["core"].split(),
    extras_require={name: packages.split() for name, packages in settings["extras"].items()},
    cmdclass={"build_py": BuildWithCourse},
)
