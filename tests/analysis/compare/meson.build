check_tests += {
  'diff-real-runs': {
    'sources': files('real_runs_test.c'),
    'c_args': '-DHAVE_ONNX=@0@'.format(have_onnx.to_int()),
    'timeout': 600,
  },
}
script_tests += {
  'diff': {'file': files('test_diff.py')},
  'diff-runs': {
    'file': files('test_runs.py'),
    'env': {'PYTHONPATH': meson.project_source_root() / 'tests/tools/cli'},
    'timeout': 600,
  },
}
script_tests += {
  'diff-noise': {
    'file': files('test_noise.py'),
    'depends': programs['exectime'],
    'env': script_tests['diff-runs'].get('env', {}),
    'suite': 'threadless',
  },
}
