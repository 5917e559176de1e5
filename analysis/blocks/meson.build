core_sources += files('blocks.c', 'twins.c')
