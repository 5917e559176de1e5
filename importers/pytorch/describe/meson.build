core_sources += files('arguments.c', 'describe.c', 'elementwise.c', 'products.c', 'rules.c', 'windows.c')
