core_sources += files('naming.c', 'reader.c')
