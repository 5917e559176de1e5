command_sources += files('json.c', 'predict.c', 'table.c')
install_man('../../man/exectime-predict.1')
