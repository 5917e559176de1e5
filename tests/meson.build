# Each folder adds to these, by name:
#   check_tests:  sources, and optionally dependencies, c_args, depends, timeout and suite
#   script_tests: file (for pytest), and optionally depends, timeout, suite, env and python
#   fuzz_targets: sources that define LLVMFuzzerTestOneInput, and corpus, a folder of seeds
check_tests = {}
script_tests = {}
fuzz_targets = {}

# Tests of OpenCL call it through the loader.
opencl = opencl_loader

test_support = static_library(
  'test-support',
  'support/main.c',
  'support/support.c',
  dependencies: [check, core_internal_dep],
)
test_support_dep = declare_dependency(
  link_with: test_support,
  dependencies: [check, core_internal_dep],
  # Check's macros trip these.
  compile_args: cc.get_supported_arguments(
    '-Wno-format-extra-args',
    '-Wno-gnu-zero-variadic-macro-arguments',
  ),
)

test_environment = {
  'EXECTIME_BUILD': meson.project_build_root(),
  'EXECTIME_CC': ' '.join(cc.cmd_array()),
  'EXECTIME_SOURCE': meson.project_source_root(),
  'EXECTIME_SANITIZE': get_option('b_sanitize'),
  # GCC 12's leak check can misread a loaded library's thread-local block, and crash at exit.
  'ASAN_OPTIONS': 'intercept_tls_get_addr=0',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'support/lsan.supp',
  'TSAN_OPTIONS': 'halt_on_error=1:suppressions=' + meson.current_source_dir() / 'support/tsan.supp',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  'PYTHONDONTWRITEBYTECODE': '1',
}
if get_option('b_sanitize') == 'thread'
  # OpenBLAS's workers synchronise in code that the sanitizer cannot see, and look like races.
  test_environment += {'OPENBLAS_NUM_THREADS': '1'}
endif

timer_conformance = files('backends/timer_conformance.c')

subdir('libprofiler')
subdir('libprofiler/measure')
subdir('backends/cpu')
subdir('store')
subdir('store/estimate')
subdir('store/file')
subdir('importers/onnx')
subdir('importers/profiles')
subdir('importers/pytorch')
subdir('analysis')
subdir('analysis/compare')
subdir('analysis/predict')
subdir('observer')
subdir('observer/trace')
subdir('scheduler')
subdir('docs')
subdir('tools/cli')
subdir('examples/run')
subdir('integrations/ggml')
if opencl.found()
  subdir('backends/opencl')
endif
subdir('backends/cuda')
subdir('tools/record')
subdir('integrations/python')
subdir('integrations/pytorch')

# Tests of code that starts no thread, in which ThreadSanitizer has nothing to find.
threadless = [
  'diff',
  'diff-real-runs',
  'diff-runs',
  'dump',
  'estimate-real-data',
  'headers',
  'import-workloads',
  'layers',
  'manual',
  'onert',
  'onnx',
  'onnxruntime',
  'onnxruntime-gpu',
  'onnxruntime-model',
  'plan-capacity',
  'plan-command',
  'plan-profiling',
  'plan-quality',
  'plan-rules',
  'predict',
  'prometheus',
  'pytorch-import',
  'query',
  'report',
  'store-durability',
  'store-files',
  'store-formats',
  'store-import',
  'store-migration',
  'store-workloads',
]

# What .ci/port runs on other systems: all that needs no driver, and is quick under an emulator.
portable = [
  'analysis',
  'cpu',
  'descriptions',
  'devices',
  'drift',
  'headers',
  'import-api',
  'measure',
  'nesting',
  'observer',
  'plan-profiling',
  'prediction',
  'profiler',
  'profiler-bodies',
  'profiler-counter',
  'profiler-workload',
  'query',
  'shape-model',
  'size-bounds',
  'size-rule',
  'stats',
  'store-formats',
  'store-portability',
  'text',
  'trace',
]

suites = {}
foreach name, spec : check_tests + script_tests
  suites += {
    name: [spec.get('suite', []), name in threadless ? 'threadless' : [], name in portable ? 'portable' : []],
  }
endforeach

foreach name, spec : check_tests
  program = executable(
    name + '-test',
    spec['sources'],
    c_args: spec.get('c_args', []),
    dependencies: [test_support_dep, spec.get('dependencies', [])],
  )
  test(
    name,
    program,
    env: test_environment,
    depends: spec.get('depends', []),
    suite: suites[name],
    timeout: spec.get('timeout', 120),
  )
endforeach

foreach name, spec : fuzz_targets
  if get_option('fuzzers')
    executable(name + '-fuzz', spec['sources'], dependencies: core_internal_dep, link_args: '-fsanitize=fuzzer')
  else
    program = executable(name + '-fuzz', spec['sources'], 'support/replay.c', dependencies: core_internal_dep)
    test(name + '-fuzz-seeds', program, args: spec['corpus'], env: test_environment)
  endif
endforeach

# The system's own Python, which sees the distribution's packages.
python = find_program('/usr/bin/python3', 'python3')
foreach name, spec : script_tests
  test(
    name,
    spec.get('python', python),
    args: ['-m', 'pytest', '-q', '-rs', '-p', 'no:cacheprovider', spec['file']],
    env: test_environment + spec.get('env', {}),
    depends: spec.get('depends', []),
    suite: suites[name],
    timeout: spec.get('timeout', 120),
  )
endforeach
