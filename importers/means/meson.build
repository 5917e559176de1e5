core_sources += files('means.c')
