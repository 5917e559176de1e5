"""Puts the Python package together in the build folder.

Usage: stage.py STAMP FOLDER [--copy PLACE SOURCE...]...
A PLACE is a folder of the package. It gets each file, and what is in each folder.
"""

import re
import shutil
import sys
from pathlib import Path


def main() -> None:
    stamp, folder, *words = sys.argv[1:]
    package = place = Path(folder)
    shutil.rmtree(package, ignore_errors=True)
    for before, word in zip(["", *words], words, strict=False):
        if before == "--copy":
            place = package / word
            place.mkdir(parents=True, exist_ok=True)
        elif Path(word).is_dir():
            shutil.copytree(
                word, place, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
            )
        elif word != "--copy":
            # A wheel holds no links, so a library goes by the name that the loader looks for.
            shutil.copy(word, place / re.sub(r"(\.so\.\d+)[.\d]*$", r"\1", Path(word).name))
    Path(stamp).touch()


if __name__ == "__main__":
    main()
