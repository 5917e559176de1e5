observer_fixture = static_library(
  'observer-fixture',
  'fake_timer.c',
  'fixture.c',
  dependencies: test_support_dep,
)
wrap_allocations = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=realloc'
foreach name : ['allocation', 'bodies', 'counter', 'fork', 'limits', 'nesting', 'observer', 'profiler', 'workload']
  link_args = name == 'allocation' ? wrap_allocations : []
  prefix = name in ['bodies', 'counter', 'fork', 'limits', 'workload'] ? 'profiler-' : ''
  check_tests += {
    prefix + name: {
      'sources': files(name + '_test.c'),
      'dependencies': declare_dependency(link_with: observer_fixture, link_args: link_args),
    },
  }
endforeach
