foreach name : ['litert', 'openvino', 'across']
  script_tests += {
    'runtimes-' + name: {
      'file': files('test_' + name + '.py'),
      'python': find_program('./python'),
      'depends': [python_package, programs['exectime'], programs['exectime-dump']],
      'env': {'PYTHONPATH': meson.project_build_root() / 'integrations/python:' + meson.current_source_dir()},
      'timeout': 300,
    },
  }
endforeach
