package_tests += {
  'python-profile': files('test_profile.py'),
  'python-onnxruntime': files('test_onnxruntime.py'),
  'python-runner': files('test_runner.py'),
  'python-explain': files('test_explain.py'),
  'python-shapes': files('test_shapes.py'),
}
