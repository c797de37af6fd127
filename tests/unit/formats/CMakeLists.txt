rgraph_unit_tests(rgraphd_analysis PkgConfig::GIO m)
