if 'exectime-run' in programs
  foreach name : ['ops', 'networks', 'errors']
    script_tests += {
      'run-' + name: {
        'file': files('test_' + name + '.py'),
        'depends': [programs['exectime-run'], programs['exectime'], programs['exectime-dump']],
        'timeout': 600,
      },
    }
  endforeach
endif
