bench_sources = files('bench.c', 'import.c', 'main.c', 'model.c', 'store.c')
bench_dependencies = []
foreach name : ['observer', 'opencl', 'plan']
  subdir(name)
endforeach
