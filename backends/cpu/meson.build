core_sources += files('cpu_backend.c')
