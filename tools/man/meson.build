foreach name : ['exectime', 'exectime-dump', 'exectime-run']
  if name in programs
    install_man(name + '.1')
  endif
endforeach
foreach name : ['diff', 'doctor', 'forget', 'import', 'plan', 'query', 'record', 'report']
  install_man('exectime-@0@.1'.format(name))
endforeach
