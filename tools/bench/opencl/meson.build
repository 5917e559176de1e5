if opencl.found()
  bench_sources += files('recording.c', 'tiny_kernel.c')
  bench_dependencies += dependency('dl')
  bench_tiny_kernels = executable('tiny-kernels', 'recorded_program.c', dependencies: opencl_tools_dep)
endif
