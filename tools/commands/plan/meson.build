command_sources += files('plan.c', 'stored.c')
