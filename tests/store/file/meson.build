check_tests += {
  'store-formats': {'sources': files('conformance_test.c', 'fixture.c')},
  'store-durability': {
    'sources': files('durability_test.c', 'faults.c', 'fixture.c'),
    'dependencies': dependency('dl'),
  },
  'store-workloads': {'sources': files('workloads_test.c', 'fixture.c')},
  'store-writers': {'sources': files('writers_test.c', 'fixture.c')},
}
foreach format : ['json', 'sqlite']
  fuzz_targets += {
    format + '-store': {'sources': files('store_fuzz.c'), 'corpus': meson.current_source_dir() / format},
  }
endforeach
foreach name : ['files', 'import', 'migration'] + (meson.is_cross_build() ? ['portability'] : [])
  script_tests += {
    'store-' + name: {
      'file': files('test_' + name + '.py'),
      'depends': [programs['exectime'], programs['exectime-dump']],
    },
  }
endforeach
