check_tests += {
  'size-rule': {'sources': files('query_test.c')},
  'devices': {'sources': files('devices_test.c')},
  'stats': {'sources': files('stats_test.c')},
}
