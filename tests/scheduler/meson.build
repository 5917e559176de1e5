check_tests += {
  'plan-capacity': {
    'sources': [files('capacity_test.c', 'checker.c'), plan_workload_sources],
    'timeout': 300,
  },
  'plan-profiling': {'sources': [files('profiling_test.c'), plan_workload_sources]},
  'plan-quality': {
    'sources': [files('checker.c', 'exhaustive.c', 'quality_test.c'), plan_workload_sources],
    'timeout': 300,
  },
  'plan-rules': {'sources': files('rules_test.c'), 'timeout': 300},
}

scheduler_example = executable(
  'scheduler',
  meson.project_source_root() / 'examples/scheduler.c',
  dependencies: exectime_dep,
)

if have_onnx
  script_tests += {
    'plan-command': {
      'file': files('test_plan.py'),
      'depends': [programs['exectime'], scheduler_example],
    },
  }
endif
