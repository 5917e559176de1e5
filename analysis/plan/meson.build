core_sources += files('json.c', 'table.c', 'write.c')
