# bash-completion loads the file that has the command's name.
foreach name : ['exectime', 'exectime-dump', 'exectime-llama', 'exectime-run']
  if name in programs or (name == 'exectime-llama' and get_option('llama_prefix') != '')
    install_data('exectime.bash', rename: name, install_dir: get_option('datadir') / 'bash-completion/completions')
  endif
endforeach
