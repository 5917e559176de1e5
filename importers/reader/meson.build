core_sources += files('naming.c', 'reader.c', 'text.c')
