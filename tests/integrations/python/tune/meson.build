package_tests += {
  'python-tune': files('test_tune.py'),
  'python-tune-forms': files('test_forms.py'),
}
