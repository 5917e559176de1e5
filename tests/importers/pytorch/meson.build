check_tests += {'pytorch-rates': {'sources': files('rates_test.c')}}
script_tests += {
  'pytorch-import': {'file': files('test_import_pytorch.py')},
  'pytorch-devices': {'file': files('test_devices.py'), 'suite': 'threadless'},
  'pytorch-runs': {'file': files('test_runs.py'), 'suite': 'threadless'},
}
