"""Puts the Python package together in the build folder.

Usage: stage.py STAMP FOLDER [--bundle] [--into PLACE FILE...]...
A PLACE is a folder of the package. With --bundle, the libraries that the programs need, apart from
the C library's, are copied into lib/.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

C_LIBRARY = re.compile(r"ld-|lib(c|m|dl|rt|pthread|gcc_s)\.")


def needed_libraries(program: Path) -> dict[str, str]:
    listing = subprocess.check_output(["ldd", program], text=True)
    found = re.findall(r"(\S+) => (/.*) \(0x", listing)
    return {name: path for name, path in found if not C_LIBRARY.match(name)}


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
        elif not word.startswith("--"):
            # A wheel holds no links, so a library goes by the name that the loader looks for.
            shutil.copy(word, place / re.sub(r"(\.so\.\d+)[.\d]*$", r"\1", Path(word).name))
    if "--bundle" in words:
        for name, path in needed_libraries(package / "bin/exectime").items():
            shutil.copy(path, package / "lib" / name)
    Path(stamp).touch()


if __name__ == "__main__":
    main()
