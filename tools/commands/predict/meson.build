command_sources += files('json.c', 'predict.c', 'table.c')
