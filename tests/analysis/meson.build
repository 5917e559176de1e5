check_tests += {'analysis': {'sources': files('analysis_test.c')}}

# A sanitizer has its own allocator, which this would go around.
if get_option('b_sanitize') == 'none' and cc.has_function('__libc_malloc')
  failing_malloc = shared_module('failing-malloc', 'failing_malloc.c')
  check_tests += {'analysis-memory': {'sources': files('failing_malloc.c', 'memory_test.c')}}
  script_tests += {
    'dump-memory': {
      'file': files('test_memory.py'),
      'env': {'FAILING_MALLOC': failing_malloc.full_path()},
      'depends': [failing_malloc, programs['exectime'], programs['exectime-dump']],
      'timeout': 300,
    },
  }
endif
