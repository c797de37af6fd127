# CPack runs this script after staging, to add the programs' libraries to the package's Depends.
# CPACK_DEBIAN_PACKAGE_SHLIBDEPS would also scan the bundled libraries, which takes most of the
# packaging time. They need only each other, the C library and libgcc_s.

set(directory ${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps)
file(WRITE ${directory}/debian/control "") # dpkg-shlibdeps requires one
file(GLOB programs ${CPACK_TEMPORARY_DIRECTORY}/usr/bin/*)
execute_process(COMMAND dpkg-shlibdeps --ignore-missing-info -O ${programs}
                WORKING_DIRECTORY ${directory} OUTPUT_VARIABLE output ERROR_QUIET
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" libraries "${output}")
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${libraries}")
