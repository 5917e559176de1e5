check_tests += {
  'size-rule': {'sources': files('query_test.c')},
  'devices': {'sources': files('devices_test.c')},
  'stats': {'sources': files('stats_test.c')},
}
check_tests += {'store-runs': {'sources': files('runs_test.c', 'file/fixture.c'), 'suite': 'threadless'}}
