package_tests += {
  'python-profile': files('test_profile.py'),
  'python-shapes': files('test_shapes.py'),
}
