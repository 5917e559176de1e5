"""Puts the Python package together in the build folder.

Usage: stage.py STAMP FOLDER [--into PLACE FILE...]...
A PLACE is a folder of the package.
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
        if before == "--into":
            place = package / word
            place.mkdir(parents=True, exist_ok=True)
        elif Path(word).is_dir():
            shutil.copytree(word, place / Path(word).name)
        elif word != "--into":
            # A wheel holds no links, so a library goes by the name that the loader looks for.
            shutil.copy(word, place / re.sub(r"(\.so\.\d+)[.\d]*$", r"\1", Path(word).name))
    Path(stamp).touch()


if __name__ == "__main__":
    main()
