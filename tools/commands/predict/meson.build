command_sources += files('json.c', 'predict.c', 'table.c')
command_dependencies += declare_dependency(compile_args: '-DXT_HAVE_PREDICT')
install_man('../../man/exectime-predict.1')
