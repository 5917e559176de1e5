package_tests += {
  'python-compare': files('test_compare.py'),
  'python-compare-parts': files('test_parts.py'),
}
