core_sources += files('log.c', 'row.c')
