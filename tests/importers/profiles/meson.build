foreach name : ['onert', 'onnxruntime']
  fuzz_targets += {
    name: {'sources': files(name + '_fuzz.c'), 'corpus': meson.current_source_dir() / 'seeds' / name},
  }
endforeach

script_tests += {
  'onert': {'file': files('test_onert.py')},
  'onnxruntime': {'file': files('test_onnxruntime.py')},
}
if have_onnx
  script_tests += {'onnxruntime-model': {'file': files('test_onnxruntime_model.py')}}
endif
