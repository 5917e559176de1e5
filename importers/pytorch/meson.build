core_sources += files('kernels.c', 'ops.c', 'trace.c')
subdir('describe')
