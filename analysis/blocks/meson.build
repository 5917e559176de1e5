core_sources += files('blocks.c')
