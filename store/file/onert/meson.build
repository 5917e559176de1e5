core_sources += files('read.c')
