# Man pages and completion both come from --help, so only a native build has man pages.
installed_programs = []
foreach name, program : programs
  if name != 'exectime-bench'
    installed_programs += program
    # bash-completion loads the file that has the command's name.
    install_data('exectime.bash', rename: name, install_dir: get_option('datadir') / 'bash-completion/completions')
  endif
endforeach

man_pages = []
if not meson.is_cross_build() and not get_option('wheel')
  man_pages = custom_target(
    'man-pages',
    output: 'man1',
    command: [find_program('python3'), files('pages.py'), '@OUTPUT@', installed_programs],
    depends: get_variable('python_package', []),
    install: true,
    install_dir: get_option('mandir'),
  )
endif
