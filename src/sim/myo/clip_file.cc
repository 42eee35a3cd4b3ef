#include "sim/myo/clip_file.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/npz.h"
#include "core/error.h"
#include "core/text.h"

namespace motoric::sim::myo {
namespace {

using robot::Names;

constexpr double max_position = 1e6;  // m or rad

std::optional<std::size_t> place_of(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

/// The archive, with each array checked as it is read.
class Archive {
 public:
  explicit Archive(const std::filesystem::path& path) : path_(path.string()), npz_(path) {}

  [[noreturn]] void refuse(std::string_view problem) const { fail("{}: {}", path_, problem); }
  const std::string& path() const { return path_; }

  /// The original writes an absent array as an empty one, or as a pickled None.
  bool has(const std::string& key) const {
    if (!place_of(npz_.names(), key)) return false;
    const Leaf leaf = npz_.describe(key);
    return leaf.is_array() && element_count(leaf.shape) > 0;
  }

  Names names(const std::string& key) const {
    return place_of(npz_.names(), key) ? npz_.read_names(key).value_or(Names()) : Names();
  }

  Shape shape(const std::string& key) const {
    if (has(key)) return npz_.describe(key).shape;
    refuse(fmt::format(
        "has no numbers under '{}'; a clip needs qpos, qvel, split_points, frequency, joint_names "
        "and jnt_type",
        key));
  }

  /// With no rounding.
  std::vector<double> list(const std::string& key) const {
    std::vector<double> values(element_count(shape(key)));
    const Array array = npz_.read(key);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = decode_element(array.dtype(), &array.bytes()[i * item_size(array.dtype())]);
    return values;
  }

  Table table(const std::string& key, std::size_t frames, std::size_t width,
              double most = max_position) const {
    const Shape found = shape(key);
    if (found.size() < 2 || found[0] != frames || element_count(found) != frames * width) {
      refuse(fmt::format(
          "{} has the shape {}, but the other arrays and the names imply {} frames of {} numbers; "
          "write the clip again",
          key, format_shape(found), frames, width));
    }
    const Array array = to_float32(npz_.read(key));
    const std::span<const float> values = array.floats();
    const auto bad = std::ranges::find_if(values, [&](float x) { return !(std::abs(x) <= most); });
    if (bad != values.end()) {
      refuse(fmt::format("{}{} is {}; mend that frame, or cut it out", key,
                         format_position(bad - values.begin(), found),
                         std::isnan(*bad) ? "NaN" : fmt::format("{}, beyond ±{}", *bad, most)));
    }
    Table table(frames, width);
    std::ranges::copy(values, table.values.begin());
    return table;
  }

 private:
  std::string path_;
  NpzReader npz_;
};

/// Which columns of the file go where in the body. A joint that the file lacks stays at 0.
struct JointMap {
  struct Columns {
    std::size_t width = 0;  ///< in the file
    std::vector<std::array<std::size_t, 2>> from_to;

    void add(std::size_t count, int to) {
      for (std::size_t i = 0; i < count && to >= 0; ++i) from_to.push_back({width + i, to + i});
      width += count;
    }
    Table gather(const Table& file, std::size_t first, std::size_t end, std::size_t size) const {
      Table table(end - first, size);
      for (std::size_t frame = first; frame < end; ++frame) {
        for (const auto [from, to] : from_to) table[frame - first][to] = file[frame][from];
      }
      return table;
    }
  };

  Columns positions;
  Columns velocities;
};

void check_joint_names(const Archive& file, const Names& names, const Names& known) {
  if (names.empty()) {
    file.refuse(
        "has no joint_names, or has them pickled, which is never run; save them as "
        "numpy.array(names, dtype=str)");
  }
  const auto is_given = [&](const std::string& name) { return place_of(names, name).has_value(); };
  const std::size_t shared = std::ranges::count_if(known, is_given);
  if (shared == 0) {
    file.refuse(fmt::format(
        "the body knows none of its {} joints, such as '{}'; retarget the motion to MyoFullBody, "
        "whose joints are {}, {} and so on",
        names.size(), names.front(), known[0], known[1]));
  }
  if (!is_given(known.front()))
    file.refuse(fmt::format("has no free joint '{}', which places the body; add it", known[0]));
  if (shared < known.size()) {
    note_once(fmt::format("a clip lacks {} of the body's {} joints, such as '{}'; they stay at 0",
                          known.size() - shared, known.size(),
                          *std::ranges::find_if_not(known, is_given)));
  }
}

JointMap match_joints(const Archive& file, const Body& body) {
  const mjModel& model = body.model();
  const Names names = file.names("joint_names");
  check_joint_names(file, names, body.scene().names(mjOBJ_JOINT));
  const std::vector<double> types = file.list("jnt_type");
  if (types.size() != names.size()) {
    file.refuse(fmt::format("has {} joint_names but {} of jnt_type; give one for each",
                            names.size(), types.size()));
  }
  JointMap map;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const int joint = mj_name2id(&model, mjOBJ_JOINT, names[i].c_str());
    if (joint >= 0 && place_of(names, names[i]) != i)
      file.refuse(fmt::format("names the joint '{}' twice; keep one", names[i]));
    if (joint >= 0 && types[i] != model.jnt_type[joint]) {
      file.refuse(fmt::format("the jnt_type of '{}' is {}, but {} in the body; correct it",
                              names[i], types[i], +model.jnt_type[joint]));
    }
    const std::size_t freedoms = types[i] == +mjJNT_FREE ? 6 : types[i] == +mjJNT_BALL ? 3 : 1;
    map.positions.add(freedoms == 1 ? 1 : freedoms + 1, joint < 0 ? -1 : model.jnt_qposadr[joint]);
    map.velocities.add(freedoms, joint < 0 ? -1 : model.jnt_dofadr[joint]);
  }
  return map;
}

std::vector<std::size_t> read_split_points(const Archive& file, std::size_t frames) {
  const std::vector<double> points = file.list("split_points");
  const auto is_short = [](double a, double b) { return !(b - a >= 2) || b != std::floor(b); };
  if (points.front() != 0 || points.back() != static_cast<double>(frames) ||
      std::ranges::adjacent_find(points, is_short) != points.end()) {
    file.refuse(fmt::format(
        "split_points should rise from 0 to the {} frames of qpos, by at least 2 for each clip",
        frames));
  }
  return {points.begin(), points.end()};
}

double read_frequency(const Archive& file) {
  const std::vector<double> values = file.list("frequency");
  if (values.size() != 1 || std::isnan(values[0]) || values[0] < 1 || values[0] > 1e5) {
    file.refuse(fmt::format(
        "its frequency is {}; give one number, the frames in a second, from 1 to 100,000",
        values[0]));
  }
  return values[0];
}

/// The poses and velocities of the sites, as the file stores them.
class StoredSites {
 public:
  /// Nothing unless the file has them all.
  static std::optional<StoredSites> find(const Archive& file, const Body& body,
                                         std::size_t frames) {
    const mjModel& model = body.model();
    const Names sites = file.names("site_names");
    const Names bodies = file.names("body_names");
    // Velocities are stored for each body, or else for each site.
    const bool is_compact = !file.has("cvel") || !file.has("subtree_com");
    const char* const cvel = is_compact ? "cvel_parent" : "cvel";
    const char* const centre = is_compact ? "subtree_com_root" : "subtree_com";
    if (!file.has("site_xpos") || !file.has("site_xmat") || !file.has(cvel) || !file.has(centre))
      return std::nullopt;

    const auto place_of_body = [&](int id) {
      return place_of(bodies, mj_id2name(&model, mjOBJ_BODY, id));
    };
    StoredSites stored;
    for (std::size_t i = 0; i < site_count; ++i) {
      const int carrier = model.site_bodyid[body.site_ids()[i]];
      const auto site = place_of(sites, site_names()[i]);
      const auto mover = is_compact ? site : place_of_body(carrier);
      const auto root = is_compact ? 0 : place_of_body(model.body_rootid[carrier]);
      if (!site || !mover || !root) return std::nullopt;
      stored.places_[i] = {*site, *mover, *root};
    }
    stored.positions_ = file.table("site_xpos", frames, 3 * sites.size());
    stored.rotations_ = file.table("site_xmat", frames, 9 * sites.size());
    stored.velocities_ = file.table(cvel, frames, 6 * (is_compact ? sites : bodies).size());
    stored.centres_ = file.table(centre, frames, 3 * (is_compact ? 1 : bodies.size()));
    return stored;
  }

  Sites at(std::size_t frame) const {
    Sites sites;
    for (std::size_t i = 0; i < site_count; ++i) {
      const auto [site, mover, root] = places_[i];
      sites[i] = Site::from(&positions_[frame][3 * site], &rotations_[frame][9 * site],
                            &velocities_[frame][6 * mover], &centres_[frame][3 * root]);
    }
    return sites;
  }

 private:
  std::array<std::array<std::size_t, 3>, site_count> places_{};
  Table positions_, rotations_, velocities_, centres_;
};

void check_orientations(const Archive& file, const Clip& clip, std::size_t first) {
  for (std::size_t frame = 0; frame < clip.length(); ++frame) {
    const std::span<const float> q = clip.qpos[frame].subspan(3, 4);
    const double length = std::hypot(std::hypot(q[0], q[1]), std::hypot(q[2], q[3]));
    if (std::abs(length - 1) > 0.01) {
      file.refuse(fmt::format(
          "the root's quaternion in frame {} has the length {:.3g}; give a unit one, as w x y z",
          first + frame, length));
    }
  }
}

}  // namespace

std::vector<Clip> read_clip_file(const std::filesystem::path& path, const std::string& name,
                                 const Body& body) {
  const Archive file(path);
  const Shape shape = file.shape("qpos");
  const std::size_t frames = shape.empty() ? 1 : shape.front();
  const JointMap joints = match_joints(file, body);
  const Table qpos = file.table("qpos", frames, joints.positions.width);
  const Table qvel = file.table("qvel", frames, joints.velocities.width, max_joint_speed);
  const std::vector<std::size_t> points = read_split_points(file, frames);
  const double frequency = read_frequency(file);
  const std::optional<StoredSites> sites = StoredSites::find(file, body, frames);

  std::vector<Clip> clips;
  for (std::size_t c = 0; c + 1 < points.size(); ++c) {
    const std::size_t first = points[c];
    const std::size_t end = points[c + 1];
    Clip clip{points.size() == 2 ? name : fmt::format("{}#{}", name, c), frequency,
              joints.positions.gather(qpos, first, end, body.model().nq),
              joints.velocities.gather(qvel, first, end, body.model().nv)};
    check_orientations(file, clip, first);
    for (std::size_t frame = first; sites && frame < end; ++frame) clip.append(sites->at(frame));
    clips.push_back(std::move(clip));
  }
  return clips;
}

}  // namespace motoric::sim::myo
