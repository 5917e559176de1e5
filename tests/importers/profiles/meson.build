foreach name : ['onert', 'traces']
  fuzz_targets += {
    name: {'sources': files(name + '_fuzz.c'), 'corpus': meson.current_source_dir() / 'seeds' / name},
  }
endforeach

script_tests += {
  'onert': {'file': files('test_onert.py')},
  'onnxruntime': {'file': files('test_onnxruntime.py')},
  'onnxruntime-gpu': {'file': files('test_onnxruntime_gpu.py'), 'suite': 'threadless'},
  'import-workloads': {'file': files('test_workloads.py'), 'suite': 'threadless'},
}
if have_onnx
  script_tests += {'onnxruntime-model': {'file': files('test_onnxruntime_model.py')}}
endif
