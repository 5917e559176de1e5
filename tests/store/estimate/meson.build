check_tests += {
  'drift': {'sources': files('drift_test.c')},
  'estimate-real-data': {'sources': files('real_data_test.c')},
  'other-ops': {'sources': files('other_ops_test.c')},
  'shape-model': {'sources': files('shape_model_test.c')},
  'size-bounds': {'sources': files('size_rule_test.c')},
}
if have_onnx
  script_tests += {'shape-model-accuracy': {'file': files('test_accuracy.py'), 'timeout': 300}}
endif
