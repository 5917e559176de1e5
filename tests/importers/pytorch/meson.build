script_tests += {'pytorch-import': {'file': files('test_import_pytorch.py')}}
