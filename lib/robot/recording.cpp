#include <floret/recording.hpp>

#include <opencv2/imgcodecs.hpp>

#include <deque>

#include "core/error.hpp"
#include "image/image.hpp"
#include "robot/fault.hpp"
#include "stereo/boxes_file.hpp"
#include "stereo/depth_maps.hpp"
#include "stereo/rig_file.hpp"

namespace floret {
namespace {

constexpr int recording_version = 1;
constexpr const char* recording_file = "recording.json";
constexpr const char* cycle_file = "cycle.json";

std::string left_file(std::size_t stop) { return fmt::format("stop{:02}-left.png", stop); }
std::string right_file(std::size_t stop) { return fmt::format("stop{:02}-right.png", stop); }
std::string depth_file(std::size_t stop) { return fmt::format("stop{:02}-depth.pfm", stop); }

/// A replay finds the other faults again in the frames, and has its own bus.
bool leaves_no_trace_in_frames(Fault fault) {
  return fault == Fault::rail || fault == Fault::camera || fault == Fault::cancelled;
}

/// Unlike a user's file of boxes, this takes whatever the detector gave, even an empty box.
std::vector<Detection> recorded_boxes(const Json& stop) {
  std::vector<Detection> detections;
  for (const Json& entry : stop.at("detections")) {
    const Json& box = entry.at("box");
    detections.push_back({{box.at(0), box.at(1), box.at(2), box.at(3)}, entry.at("score"), entry.value("class", -1)});
  }
  return detections;
}

class ReplayCamera : public Camera {
 public:
  ReplayCamera(std::vector<fs::path> cycles, std::size_t stops, std::shared_ptr<std::vector<Detection>> boxes)
      : cycles_(std::move(cycles)), stops_(stops), boxes_(std::move(boxes)) {}

  void begin_cycle() override {
    stop_ = 0;
    has_ended_ = next_cycle_ == cycles_.size();
    if (!has_ended_) {
      const std::size_t cycle = next_cycle_++;
      open_cycle(cycles_[cycle]);
    }
  }

  std::optional<StereoPair> capture() override {
    if (has_ended_) return std::nullopt;
    const std::size_t stop = stop_++;
    if (stop >= detections_.size() || (stop + 1 == stops_ && leaves_no_trace_in_frames(fault_)))
      robot::withhold(fault_, "as recorded in {}: {}", folder_.string(), message_);
    *boxes_ = detections_[stop];
    StereoPair pair{image::read_image(folder_ / left_file(stop))};
    if (fs::exists(folder_ / depth_file(stop)))
      pair.depth_mm = stereo::read_depth_image(folder_ / depth_file(stop));
    else
      pair.right = image::read_image(folder_ / right_file(stop));
    return pair;
  }

 private:
  void open_cycle(const fs::path& folder) {
    folder_ = folder;
    const std::string origin = (folder / cycle_file).string();
    const Json cycle = read_json(origin);
    try {
      detections_.clear();
      for (const Json& stop : cycle.at("stops")) detections_.push_back(recorded_boxes(stop));
      fault_ = robot::fault_named(cycle.at("fault").get<std::string>());
      message_ = cycle.at("message");
    } catch (const Json::exception& error) {
      reject("{}: not a recorded cycle: {}", origin, error.what());
    }
  }

  std::vector<fs::path> cycles_;
  std::size_t stops_;
  std::shared_ptr<std::vector<Detection>> boxes_;
  std::size_t next_cycle_ = 0, stop_ = 0;
  bool has_ended_ = false;
  // Of the cycle under way:
  fs::path folder_;
  std::vector<std::vector<Detection>> detections_;
  Fault fault_ = Fault::none;
  std::string message_;
};

}  // namespace

struct Recorder::State {
  struct Cycle {
    fs::path folder;
    std::size_t bytes = 0;
  };

  /// Deletes the oldest cycles until `bytes` more fit.
  void make_room(std::size_t bytes) {
    while (used_bytes + bytes > budget_bytes && cycles.size() > 1) {
      fs::remove_all(cycles.front().folder);
      used_bytes -= cycles.front().bytes;
      cycles.pop_front();
    }
    if (used_bytes + bytes > budget_bytes)
      reject("one cycle takes more than the recording's budget of {:.3g} GB", budget_bytes / 1e9);
  }

  void write(const std::string& name, std::string_view bytes) {
    const fs::path file = cycles.back().folder / name;
    make_room(bytes.size());
    const std::size_t replaced_bytes = fs::exists(file) ? fs::file_size(file) : 0;
    fs::create_directories(file.parent_path());
    write_file(file, bytes);
    cycles.back().bytes += bytes.size() - replaced_bytes;
    used_bytes += bytes.size() - replaced_bytes;
  }

  void write(const std::string& name, const cv::Mat& image) {
    std::vector<uchar> bytes;
    cv::imencode(fs::path(name).extension().string(), image, bytes);
    write(name, std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }

  fs::path folder;
  double budget_bytes = 0;
  std::size_t used_bytes = 0;
  int begun_cycles = 0;
  std::deque<Cycle> cycles;
  Json cycle;  ///< The one under way.
};

Recorder::Recorder(const fs::path& folder, const Rig& rig, const std::vector<std::string>& class_names,
                   double budget_gb)
    : state_(std::make_unique<State>(State{folder, budget_gb * 1e9})) {
  if (!(budget_gb > 0)) reject("the recording's budget is {} GB; it must be above 0", budget_gb);
  create_output_folder(folder);
  const std::string text =
      to_text({{"format_version", recording_version}, {"rig", stereo::rig_json(rig)}, {"names", class_names}}, 2) +
      '\n';
  write_file(folder / recording_file, text);
  state_->used_bytes = text.size();
}

Recorder::~Recorder() = default;

void Recorder::begin_cycle() {
  state_->cycles.push_back({state_->folder / fmt::format("cycle{:08}", state_->begun_cycles)});
  ++state_->begun_cycles;
  // This stands if the program is killed.
  state_->cycle = {{"stops", Json::array()}, {"fault", to_string(Fault::cancelled)}, {"message", "the scan broke off"}};
}

void Recorder::add_stop(const StereoPair& pair, long rail_pulses, double time_s,
                        const std::vector<Detection>& detections) {
  Json& stops = state_->cycle["stops"];
  state_->write(left_file(stops.size()), pair.left);
  if (pair.depth_mm.empty())
    state_->write(right_file(stops.size()), pair.right);
  else
    state_->write(depth_file(stops.size()), cv::Mat1f(pair.depth_mm));
  Json boxes = Json::array();
  for (const Detection& detection : detections) boxes.push_back(stereo::to_json(detection));
  stops.push_back({{"rail_pulses", rail_pulses}, {"time_s", time_s}, {"detections", boxes}});
  state_->write(cycle_file, to_text(state_->cycle) + '\n');
}

void Recorder::end_cycle(const std::vector<RailLine>& rail_lines, Fault fault, const std::string& message) {
  Json& cycle = state_->cycle;
  if (cycle["stops"].empty() && fault == Fault::none) return;  // the source had ended
  cycle.update({{"fault", to_string(fault)}, {"message", message}, {"rail", Json::array()}});
  for (const RailLine& line : rail_lines)
    cycle["rail"].push_back({{"time_s", line.time_s}, {line.is_answer ? "heard" : "sent", line.text}});
  state_->write(cycle_file, to_text(cycle) + '\n');
}

bool Recording::is_in(const fs::path& folder) { return fs::exists(folder / recording_file); }

Recording Recording::open(const fs::path& folder) {
  const std::string origin = (folder / recording_file).string();
  const Json file = read_json(origin);
  require_version(file, recording_version, origin);
  Recording recording{stereo::parse_rig(file.value("rig", Json()), origin, folder)};
  for (const Json& name : file.value("names", Json::array()))
    recording.class_names.push_back(name.is_string() ? name.get<std::string>() : to_text(name));

  std::vector<fs::path> cycles;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    if (entry.is_directory() && fs::exists(entry.path() / cycle_file)) cycles.push_back(entry.path());
  if (cycles.empty()) reject("{} holds no recorded cycle", folder.string());
  std::ranges::sort(cycles);
  const auto boxes = std::make_shared<std::vector<Detection>>();
  recording.camera = std::make_unique<ReplayCamera>(std::move(cycles), recording.rig.rail.stops_mm.size(), boxes);
  recording.detect = [boxes](const cv::Mat&) { return *boxes; };
  return recording;
}

}  // namespace floret
