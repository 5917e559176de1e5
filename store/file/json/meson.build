core_sources += files('encode.c', 'read.c', 'write.c')
