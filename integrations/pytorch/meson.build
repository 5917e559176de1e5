# The Python package takes these in as exectime.torch. The C++ is compiled on first use, against
# the user's PyTorch.
pytorch_package_files = files(
  'torch/__init__.py',
  'torch/callback.cc',
  'torch/compiling.py',
  'torch/keys.hpp',
  'torch/live.py',
  'torch/modules.py',
  'torch/nodes.hpp',
  'torch/profiling.py',
  'torch/traces.py',
)
