command_sources += files('json.c', 'plan.c', 'table.c')
