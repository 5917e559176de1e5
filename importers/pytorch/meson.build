core_sources += files('devices.c', 'kernels.c', 'ops.c', 'trace.c')
subdir('describe')
