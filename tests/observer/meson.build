observer_fixture = static_library(
  'observer-fixture',
  'fake_timer.c',
  'fixture.c',
  dependencies: test_support_dep,
)
wrap_allocations = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=realloc'
foreach name, link_args : {'allocation': wrap_allocations, 'nesting': [], 'observer': [], 'profiler': []}
  check_tests += {
    name: {
      'sources': files(name + '_test.c'),
      'dependencies': declare_dependency(link_with: observer_fixture, link_args: link_args),
    },
  }
endforeach
