core_sources += files('read.c', 'write.c')
