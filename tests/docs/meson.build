examples = [programs['exectime-dump']]
foreach name : ['backend', 'executor', 'observer']
  source = meson.project_source_root() / 'examples' / name + '.c'
  examples += executable(name, source, dependencies: [exectime_dep, libm])
endforeach

disabled_executor = executable(
  'disabled-executor',
  'disabled_executor.c',
  c_args: '-DEXECTIME_DISABLE',
  include_directories: public_includes,
)

script_tests += {
  'examples': {'file': files('test_examples.py'), 'depends': examples},
  'headers': {'file': files('test_headers.py'), 'depends': libexectime},
}

if 'exectime-run' in programs
  script_tests += {
    'manual-examples': {
      'file': files('test_manual.py'),
      'depends': [programs['exectime'], programs['exectime-dump'], programs['exectime-run']],
      'timeout': 600,
    },
  }
endif

test(
  'benchmarks-run',
  programs['exectime-bench'],
  args: '--quick',
  env: test_environment,
  timeout: 300,
)
