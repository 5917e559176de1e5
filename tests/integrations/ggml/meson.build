llama_prefix = get_option('llama_prefix')
if llama_prefix == ''
  subdir_done()
endif

llama_libraries = []
foreach name : ['llama', 'ggml', 'ggml-base', 'ggml-cpu']
  llama_libraries += cc.find_library(name, dirs: llama_prefix / 'lib')
endforeach
# Last in the search, so that the prefix's other headers do not shadow the system's.
llama = declare_dependency(
  compile_args: ['-idirafter', llama_prefix / 'include'],
  dependencies: llama_libraries,
)

ggml_generate = executable(
  'ggml-generate',
  '../../../examples/ggml_generate.c',
  include_directories: '../../../integrations/ggml',
  dependencies: [exectime_dep, llama],
)

check_tests += {'ggml-adapter': {'sources': files('adapter_test.c'), 'dependencies': llama}}
script_tests += {'ggml': {
  'file': files('test_generate.py'),
  'depends': [ggml_generate, programs['exectime-dump']],
}}
