check_tests += {'pytorch-keys': {'sources': files('keys_test.c')}}
