# Builds the libraries with Cargo, and installs them with the headers and the CMake and pkg-config files.

cmake_minimum_required(VERSION 3.16)
file(STRINGS ../Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(redkit VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_program(CARGO cargo HINTS "$ENV{HOME}/.cargo/bin")
if(NOT CARGO)
  message(FATAL_ERROR "redkit is written in Rust, and building it needs cargo on the PATH")
endif()

if(DEFINED ENV{CARGO_TARGET_DIR})
  set(default_target_dir "$ENV{CARGO_TARGET_DIR}")
else()
  set(default_target_dir "${CMAKE_CURRENT_BINARY_DIR}/cargo")
endif()
set(REDKIT_TARGET_DIR "${default_target_dir}" CACHE PATH "Where Cargo builds")

set(library "${CMAKE_STATIC_LIBRARY_PREFIX}redkit${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(built "${REDKIT_TARGET_DIR}/release")
add_custom_target(redkit_library ALL
  COMMAND "${CARGO}" build --release --locked --target-dir "${REDKIT_TARGET_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  USES_TERMINAL)

# The shared library has a name of its own, so that -lredkit always means the static one.
set(abi "${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
set(shared_dir "${CMAKE_INSTALL_LIBDIR}")
if(WIN32)
  set(shared_dir "${CMAKE_INSTALL_BINDIR}")
  set(shared redkit_c.dll)
  set(link_name "${CMAKE_STATIC_LIBRARY_PREFIX}redkit_c.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
  set(system_libraries -ladvapi32 -lbcrypt -lcrypt32 -ldbghelp -lntdll -luserenv -lws2_32)
elseif(APPLE)
  set(shared libredkit_c.${abi}.dylib)
  set(link_name libredkit_c.dylib)
  set(system_libraries "-framework Security" "-framework CoreFoundation" -liconv)
else()
  set(shared libredkit_c.so.${abi})
  set(link_name libredkit_c.so)
  set(system_libraries -pthread -ldl -lm)
endif()

set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/redkit")
configure_package_config_file(cmake/redkitConfig.cmake.in redkitConfig.cmake
  INSTALL_DESTINATION "${config_dir}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_dir)
write_basic_package_version_file(redkitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
file(RELATIVE_PATH pc_to_includes "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
function(install_pc pc_name)
  list(JOIN ARGN " " pc_libraries)
  configure_file(cmake/redkit.pc.in ${pc_name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${pc_name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

install_pc(redkit -lredkit ${system_libraries})
install(FILES "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}redkit_c${CMAKE_STATIC_LIBRARY_SUFFIX}"
  TYPE LIB RENAME "${library}")
if(WIN32)
  install_pc(redkit-shared -lredkit_c.dll)
  install(PROGRAMS "${built}/${shared}" TYPE BIN)
  install(FILES "${built}/${link_name}" TYPE LIB)
else()
  install_pc(redkit-shared -lredkit_c -pthread)
  install(PROGRAMS "${built}/${link_name}" TYPE LIB RENAME "${shared}")
  file(CREATE_LINK "${shared}" "${PROJECT_BINARY_DIR}/${link_name}" SYMBOLIC)
  install(FILES "${PROJECT_BINARY_DIR}/${link_name}" TYPE LIB)
endif()
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/redkitConfig.cmake" "${PROJECT_BINARY_DIR}/redkitConfigVersion.cmake"
  DESTINATION "${config_dir}")
