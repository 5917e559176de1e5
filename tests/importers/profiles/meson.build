foreach name : ['onert', 'traces']
  fuzz_targets += {
    name: {'sources': files(name + '_fuzz.c'), 'corpus': meson.current_source_dir() / 'seeds' / name},
  }
endforeach

check_tests += {'import-api': {'sources': files('import_test.c')}}
script_tests += {
  'onert-loop': {'file': files('test_onert_loop.py'), 'suite': 'unsanitized'},
  'onert': {'file': files('test_onert.py')},
  'onnxruntime': {'file': files('test_onnxruntime.py')},
  'onnxruntime-gpu': {'file': files('test_onnxruntime_gpu.py')},
  'import-workloads': {'file': files('test_workloads.py'), 'suite': 'libraries'},
}
if have_onnx
  script_tests += {'onnxruntime-model': {'file': files('test_onnxruntime_model.py')}}
endif

# A sanitizer has its own allocator, which this would go around.
if get_option('b_sanitize') == 'none' and cc.has_function('__libc_malloc')
  import_malloc = shared_module('failing-import-malloc', '../../analysis/failing_malloc.c')
  script_tests += {
    'import-memory': {
      'file': files('test_memory_failures.py'),
      'env': {'FAILING_MALLOC': import_malloc.full_path()},
      'depends': [import_malloc, programs['exectime']],
      'timeout': 300,
    },
  }
endif

subdir('means')
