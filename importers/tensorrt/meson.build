core_sources += files('layers.c', 'times.c')
