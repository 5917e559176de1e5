core_sources += files('export.c', 'read.c', 'write.c')
