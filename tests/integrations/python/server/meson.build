package_tests += {
  'python-saving': files('test_saving.py'),
  'python-session': files('test_session.py'),
}

# The library as a wheel has it, with a SQLite of its own.
static_sqlite = meson.get_compiler('c').find_library('sqlite3', static: true, required: false)
if sqlite.found() and static_sqlite.found()
  own_dependencies = [dependency('dl')]
  foreach each : core_dependencies
    is_sqlite = each.type_name() == sqlite.type_name() and each.name() == sqlite.name()
    own_dependencies += is_sqlite ? static_sqlite : each
  endforeach
  with_own_sqlite = shared_module(
    'exectime-own-sqlite',
    objects: core_internal.extract_all_objects(recursive: false),
    dependencies: own_dependencies,
    link_args: ['-Wl,--version-script=' + version_script, '-Wl,--exclude-libs,ALL'],
    link_depends: version_script,
  )
  script_tests += {
    'python-two-sqlites': {
      'file': files('test_two_sqlites.py'),
      'python': package_python,
      'depends': [python_package, with_own_sqlite],
      'env': {'EXECTIME_OWN_SQLITE': with_own_sqlite.full_path()},
    },
  }
endif
