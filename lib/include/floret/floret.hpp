#pragma once

// Everything that a robot program needs. These headers use only OpenCV's and the standard library's types.

#include <floret/calibration.hpp>
#include <floret/detection.hpp>
#include <floret/detector.hpp>
#include <floret/devices.hpp>
#include <floret/error.hpp>
#include <floret/fault.hpp>
#include <floret/locator.hpp>
#include <floret/recording.hpp>
#include <floret/rig.hpp>
#include <floret/scan.hpp>
