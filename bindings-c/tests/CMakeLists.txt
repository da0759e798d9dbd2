cmake_minimum_required(VERSION 3.16)
project(redkit_tests C CXX)

find_package(redkit REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)
# So that warnings in redkit's own headers count.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -fsanitize=address)
add_link_options(-fsanitize=address)
link_libraries(redkit::redkit)

add_executable(cases main.cpp commands.cpp events.cpp locks.cpp queues.cpp)
add_executable(echo echo.cpp)
add_executable(plain plain.c)

find_package(Python3 REQUIRED)
set(header "${CMAKE_CURRENT_SOURCE_DIR}/../include/redkit.h")
add_custom_command(OUTPUT misuse.c DEPENDS misuse.py "${header}"
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/misuse.py" "${header}" misuse.c)
add_executable(misuse misuse.c)
target_include_directories(misuse PRIVATE .)
