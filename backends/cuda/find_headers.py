#!/usr/bin/env python3
"""Prints the folders that may hold CUDA's headers: NVIDIA's wheels first, then a toolkit."""

import os
import sys
from pathlib import Path

toolkits = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
candidates = [sorted(Path(entry).glob("nvidia/*/include")) for entry in sys.path if entry]
candidates += [
    [Path(root, "include"), Path(root, "extras/CUPTI/include")] for root in toolkits if root
]
for folders in candidates:
    needed = ["cuda.h", "cupti_activity.h", "crt/host_defines.h", "nvtx3/nvToolsExt.h"]
    if all(any((folder / name).is_file() for folder in folders) for name in needed):
        print("\n".join(str(folder) for folder in folders if folder.is_dir()))
        break
