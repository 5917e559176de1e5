core_sources += files('export.c', 'import.c')
