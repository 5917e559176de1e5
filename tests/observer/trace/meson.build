check_tests += {'trace': {'sources': files('fixture.c', 'trace_test.c', '../fake_timer.c')}}
if opencl.found()
  workload = executable('opencl-workload', 'opencl_workload.c', dependencies: opencl_internal_dep)
  script_tests += {
    'timeline': {'file': files('test_timeline.py'), 'depends': workload, 'timeout': 300},
  }
endif
