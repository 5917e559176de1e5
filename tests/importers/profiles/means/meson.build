foreach name : ['litert', 'openvino', 'tensorrt']
  fuzz_targets += {name: {'sources': files('fuzz.c'), 'corpus': meson.current_source_dir() / 'seeds' / name}}
endforeach

script_tests += {'import-means': {'file': files('test_means.py'), 'suite': 'threadless'}}
