if have_onnx
  print_graph = executable('print-graph', 'print_graph.c', dependencies: core_internal_dep)
  script_tests += {'onnx': {'file': files('test_onnx.py'), 'depends': print_graph}}
  fuzz_targets += {'onnx': {'sources': files('fuzz.c'), 'corpus': meson.current_source_dir() / 'seeds'}}
endif
