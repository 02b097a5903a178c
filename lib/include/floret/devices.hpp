#pragma once

#include <floret/scan.hpp>

#include <filesystem>
#include <memory>
#include <string>

namespace floret {

/// Opens a V4L2 device, a video, an image or a folder of images in the order of their numbers. Each frame holds the two
/// eyes side by side, the left one first.
std::unique_ptr<Camera> open_camera(const std::filesystem::path& source, cv::Size eye_size,
                                    const CaptureOptions& options = {});

/// Two such sources: one for each eye, or the left eye's and a folder of its depth images.
struct CameraSources {
  std::filesystem::path left, right, depth;
  double mm_per_depth_unit = 1;
};
std::unique_ptr<Camera> open_camera(const CameraSources& sources, cv::Size eye_size,
                                    const CaptureOptions& options = {});

/// Greets a controller that speaks the line protocol of docs/devices.md. It is never sent a position beyond the travel,
/// and is told to stop after any fault.
std::unique_ptr<Rail> open_serial_rail(const std::filesystem::path& port, const RailGeometry& geometry);

/// Binds to a SocketCAN interface, such as "can0".
std::unique_ptr<Bus> open_socket_can(const std::string& interface);

/// Appends to a log in candump's format, which canplayer replays.
std::unique_ptr<Bus> open_can_log(const std::filesystem::path& file);

}  // namespace floret
