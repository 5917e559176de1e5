check_tests += {'measure': {'sources': files('../../observer/fake_timer.c', 'loop_test.c')}}
check_tests += {
  'race': {'sources': files('../../observer/fake_timer.c', 'race_test.c'), 'suite': 'threadless'},
}
if opencl.found()
  check_tests += {
    'measure-opencl': {'sources': files('opencl_test.c'), 'dependencies': opencl_internal_dep},
  }
endif

sweep = executable('sweep', '../../../examples/sweep.c', dependencies: exectime_dep)
inference = executable('inference', '../../../examples/inference.c', dependencies: exectime_dep)
race = executable('race', '../../../examples/race.c', dependencies: exectime_dep)
faults = shared_module(
  'faults',
  'faults.c',
  c_args: opencl.found() ? '-DXT_HAVE_OPENCL' : [],
  dependencies: [opencl.partial_dependency(compile_args: true), dependency('dl')],
)
script_tests += {
  'measure-programs': {
    'file': files('test_programs.py'),
    'depends': [sweep, inference, race, programs['exectime-dump']],
  },
  'doctor': {'file': files('test_doctor.py'), 'depends': [faults, programs['exectime']]},
}
