# The robot's program without LibTorch, against an installed floret or its Debian package:
#   cmake -S apps/examples/edge -B /tmp/robot && cmake --build /tmp/robot
cmake_minimum_required(VERSION 3.22)
project(floret_robot LANGUAGES CXX)

find_package(floret REQUIRED COMPONENTS edge)

add_executable(robot ../robot.cpp)
target_link_libraries(robot PRIVATE floret::edge opencv_imgcodecs)
