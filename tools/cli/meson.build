cli_sources += files('arguments.c', 'help.c', 'inventory.c', 'output.c', 'table.c')
