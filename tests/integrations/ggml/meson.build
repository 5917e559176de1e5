if llama_prefix == ''
  subdir_done()
endif

script_tests += {'llama-versions': {
  'file': files('test_versions.py'),
  'env': {'LLAMA_PREFIX': llama_prefix},
  'suite': 'unsanitized',
  'timeout': 300,
}}
if not has_ggml_example
  subdir_done()
endif

ggml_generate = executable(
  'ggml-generate',
  '../../../examples/ggml_generate.c',
  include_directories: '../../../integrations/ggml',
  dependencies: [exectime_dep, llama],
)

# A llama.cpp that loads its backends as plug-ins has no such library.
ggml_cpu = cc.find_library('ggml-cpu', dirs: llama_folder, required: false)
if ggml_cpu.found()
  check_tests += {'ggml-adapter': {'sources': files('adapter_test.c'), 'dependencies': [llama, ggml_cpu]}}
endif
script_tests += {'ggml': {
  'file': files('test_generate.py'),
  'depends': [ggml_generate, programs['exectime-dump']],
}}

if not has_exectime_llama
  subdir_done()
endif

llama_models = custom_target(
  output: ['dense.gguf', 'experts.gguf', 'wordy.gguf'],
  command: [find_program('/usr/bin/python3', 'python3'), files('gguf_model.py'), '@OUTPUT@'],
)
# These two run on Mesa's software GPU, whose compiler the sanitizers object to.
check_tests += {'llama-choices': {
  'sources': files('choice_test.c'),
  'dependencies': llama_job,
  'c_args': '-DMODELS="@0@"'.format(meson.current_build_dir()),
  'depends': llama_models,
  'suite': 'unsanitized',
}}
script_tests += {'llama': {
  'file': files('test_llama.py'),
  'depends': [programs['exectime-llama'], programs['exectime-dump']],
  # ggml passes over a software GPU unless it is named.
  'env': {'GGML_VK_VISIBLE_DEVICES': '0', 'LLAMA_PREFIX': llama_prefix},
  'suite': 'unsanitized',
  'timeout': 300,
}}
