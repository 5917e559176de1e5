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
  'includes': {'file': files('test_includes.py'), 'suite': 'unsanitized'},
  'headers': {'file': files('test_headers.py'), 'depends': libexectime},
}

if add_languages('cpp', native: false, required: false)
  cpp_programs = [
    executable('runtime', '../../examples/runtime.cpp', dependencies: exectime_dep),
    executable('scopes', 'scopes.cpp', dependencies: exectime_dep, cpp_args: ['-std=c++11', '-fno-exceptions']),
  ]
  script_tests += {'cpp': {'file': files('test_cpp.py'), 'depends': [cpp_programs, programs['exectime-dump']]}}
endif

if 'exectime-run' in programs
  script_tests += {
    'manual-examples': {
      'file': files('test_manual.py'),
      'depends': [programs['exectime'], programs['exectime-dump'], programs['exectime-run']],
      'suite': 'unsanitized',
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
