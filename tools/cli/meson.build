cli_sources += view_sources
cli_sources += files('arguments.c', 'help.c', 'inventory.c', 'output.c', 'ranking.c', 'table.c', 'terminal.c')
