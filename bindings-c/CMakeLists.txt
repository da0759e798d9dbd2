# Builds the library with Cargo, and installs it with its headers and its CMake and pkg-config files.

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
set(built "${REDKIT_TARGET_DIR}/release/${CMAKE_STATIC_LIBRARY_PREFIX}redkit_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
add_custom_target(redkit_library ALL
  COMMAND "${CARGO}" build --release --locked --target-dir "${REDKIT_TARGET_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  USES_TERMINAL)

set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/redkit")
configure_package_config_file(cmake/redkitConfig.cmake.in redkitConfig.cmake
  INSTALL_DESTINATION "${config_dir}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(redkitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
file(RELATIVE_PATH pc_to_includes "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/redkit.pc.in redkit.pc @ONLY)

install(FILES "${built}" TYPE LIB RENAME "${library}")
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/redkitConfig.cmake" "${PROJECT_BINARY_DIR}/redkitConfigVersion.cmake"
  DESTINATION "${config_dir}")
install(FILES "${PROJECT_BINARY_DIR}/redkit.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
