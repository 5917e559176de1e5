command_sources += files('json.c', 'plan.c', 'stored.c', 'table.c')
