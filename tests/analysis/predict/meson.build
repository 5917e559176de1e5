check_tests += {'prediction': {'sources': files('prediction_test.c')}}
script_tests += {'predict': {'file': files('test_predict.py')}}
