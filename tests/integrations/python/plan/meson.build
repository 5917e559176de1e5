package_tests += {
  'python-name-rules': files('test_name_rules.py'),
  'python-placement': files('test_placement.py'),
}
