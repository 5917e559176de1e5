if opencl.found()
  bench_sources += files('tiny_kernel.c')
  bench_dependencies += dependency('dl')
  bench_tiny_kernels = executable('tiny-kernels', 'tiny_kernels.c', dependencies: opencl_tools_dep)
endif
