core_sources += files('database.c', 'histogram.c', 'read.c', 'recover.c', 'rows.c', 'write.c')
