package_tests += {'python-saving': files('test_saving.py')}
