core_sources += files('stores.c')
