program_folder = get_option('prefix') / get_option('bindir')
record_module_folder = get_option('prefix') / get_option('libdir') / 'exectime'

# Modules are loaded into programs that have no sanitizer runtime, and may need tail calls.
unsanitized = cc.get_supported_arguments('-fno-sanitize=all')
record_module_targets = []
record_module_rows = []
foreach name, module : record_modules
  record_module_targets += shared_module(
    name,
    module['sources'],
    recorder_sources,
    include_directories: internal_includes,
    dependencies: [module.get('dependencies', []), threads, dependency('dl')],
    c_args: unsanitized + ['-O2', '-foptimize-sibling-calls'] + module.get('c_args', []),
    link_args: unsanitized + ['-Wl,-z,nodelete', '-Wl,-z,defs'] + module.get('link_args', []),
    override_options: ['b_coverage=false', 'b_lto=false'],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: record_module_folder,
  )
  record_module_rows += '{"lib@0@.so", {"@1@"}, "@2@"},'.format(name, '", "'.join(module['variables']), module['silence'])
endforeach

# The way from the installed program to the modules.
program_steps = program_folder.split('/')
way_up = []
way_down = []
depth = 0
foreach step : record_module_folder.split('/')
  if way_down.length() == 0 and step == program_steps.get(depth, '/')
    depth += 1
  else
    way_down += step
  endif
endforeach
foreach step : range(depth, program_steps.length())
  way_up += '..'
endforeach

configure_file(
  input: 'modules.h.in',
  output: 'record_modules.h',
  configuration: {'rows': ' '.join(record_module_rows), 'folder': '/'.join(way_up + way_down)},
)

command_sources += record_channel_sources
command_sources += files('child.c', 'environment.c', 'groups.c', 'intake.c', 'ranges.c', 'record.c', 'runs.c', 'summary.c', 'workload.c')
