package_tests += {}
