# The Python package takes these in as exectime.torch. The C++ is compiled on first use, against
# the user's PyTorch.
pytorch_package_files = files(
  'exectime_torch/__init__.py',
  'exectime_torch/callback.cc',
  'exectime_torch/compiling.py',
  'exectime_torch/detour.hpp',
  'exectime_torch/ender.hpp',
  'exectime_torch/keys.hpp',
  'exectime_torch/latency.py',
  'exectime_torch/live.py',
  'exectime_torch/modules.py',
  'exectime_torch/nodes.hpp',
  'exectime_torch/profiling.py',
  'exectime_torch/traces.py',
)
