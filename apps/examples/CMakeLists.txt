# A project of its own, built against an installed floret:
#   cmake -S apps/examples -B /tmp/examples -DCMAKE_PREFIX_PATH=INSTALL_PREFIX
cmake_minimum_required(VERSION 3.22)
project(floret_examples LANGUAGES CXX)

find_package(floret REQUIRED)

add_executable(robot robot.cpp)
target_link_libraries(robot PRIVATE floret::floret opencv_imgcodecs)

add_executable(custom_attention custom_attention.cpp)
target_link_libraries(custom_attention PRIVATE floret::extend)

add_executable(custom_cli custom_cli.cpp)
target_link_libraries(custom_cli PRIVATE floret::extend)

add_executable(train_until train_until.cpp)
target_link_libraries(train_until PRIVATE floret::train)
