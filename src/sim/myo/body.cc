#include "sim/myo/body.h"

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace motoric::sim::myo {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view wanted_version = "1.0.5";
constexpr std::string_view scene_in_package = "musclemimic_models/model/body/myofullbody.xml";
/// The scene's own limits would reserve 1.4 GB for each state, of which a step uses 0.2 MB.
constexpr std::size_t arena_bytes = 16 << 20;

/// Each site's name without "_mimic", and its body.
constexpr std::array<std::array<const char*, 2>, site_count> mimic_sites{{
    {"pelvis", "pelvis"},
    {"upper_body", "lumbar1"},
    {"head", "head"},
    {"left_shoulder", "humerus_l"},
    {"left_elbow", "ulna_l"},
    {"left_hand", "lunate_l"},
    {"right_shoulder", "humerus_r"},
    {"right_elbow", "ulna_r"},
    {"right_hand", "lunate_r"},
    {"left_hip", "femur_l"},
    {"left_knee", "tibia_l"},
    {"left_ankle", "talus_l"},
    {"left_toes", "toes_l"},
    {"right_hip", "femur_r"},
    {"right_knee", "tibia_r"},
    {"right_ankle", "talus_r"},
    {"right_toes", "toes_r"},
}};

fs::path environment_path(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// MuJoCo finds the scene's nested includes only from an absolute path.
fs::path find_scene(fs::path named) {
  fs::path cache = environment_path("XDG_CACHE_HOME");
  if (cache.empty()) cache = environment_path("HOME") / ".cache";
  const fs::path installed = cache / fmt::format("motoric/musclemimic-models-{}", wanted_version);
  if (named.empty()) named = environment_path("MOTORIC_MYOFULLBODY");
  if (named.empty()) named = installed;

  std::error_code absent;
  const fs::path scene = fs::is_directory(named, absent) ? named / scene_in_package : named;
  if (fs::exists(scene, absent)) return fs::absolute(scene).lexically_normal();
  fail(
      "{}: the body of myofullbody is not there; install it with `make`, or with `pip install "
      "--no-deps --target {} musclemimic-models=={}`, or name a copy of myofullbody.xml with "
      "--scene or MOTORIC_MYOFULLBODY",
      scene.string(), installed.string(), wanted_version);
}

/// From the name of the folder that pip leaves beside a package.
std::string find_version(const fs::path& scene) {
  constexpr std::string_view prefix = "musclemimic_models-";
  const fs::path packages = scene.parent_path().parent_path().parent_path().parent_path();
  std::error_code unreadable;
  for (const fs::directory_entry& found : fs::directory_iterator(packages, unreadable)) {
    const fs::path& entry = found.path();
    if (entry.extension() == ".dist-info" && entry.stem().string().starts_with(prefix))
      return entry.stem().string().substr(prefix.size());
  }
  return "unknown";
}

class Editor {
 public:
  explicit Editor(const fs::path& scene) : path_(scene), spec_(parse_scene(scene)) {}

  mjSpec* edit(const BodyConfig& config) && {
    if (!config.has_fingers) remove_fingers();
    if (config.corrects_muscle_paths) correct_muscle_paths();
    add_mimic_sites();
    for (mjsElement* element = mjs_firstElement(spec_.get(), mjOBJ_ACTUATOR); element != nullptr;
         element = mjs_nextElement(spec_.get(), element)) {
      mjsActuator& muscle = *mjs_asActuator(element);
      muscle.ctrllimited = mjLIMITED_TRUE;
      muscle.ctrlrange[0] = -1;
      muscle.ctrlrange[1] = 1;
    }
    spec_->njmax = spec_->nconmax = -1;
    spec_->memory = arena_bytes;
    return spec_.release();
  }

 private:
  mjsElement* find(mjtObj type, const std::string& name) const {
    if (mjsElement* found = mjs_findElement(spec_.get(), type, name.c_str())) return found;
    fail("{}: has no {} '{}'; give the myofullbody.xml of musclemimic-models {}", path_.string(),
         mju_type2Str(type), name, wanted_version);
  }

  /// Their bones stay, and are now rigid.
  void remove_fingers() {
    robot::Names joints{"cmc_flexion", "cmc_abduction", "mp_flexion", "ip_flexion"};
    robot::Names muscles{"EDM", "EIP", "EPL", "EPB", "FPL", "APL", "OP"};
    for (const char finger : {'2', '3', '4', '5'}) {
      for (const std::string joint : {"mcp", "md", "pm"})
        joints.push_back(joint + finger + "_flexion");
      joints.push_back(fmt::format("mcp{}_abduction", finger));
      for (const std::string muscle : {"FDS", "FDP", "EDC", "RI", "LU_RB", "UI_UB"})
        muscles.push_back(muscle + finger);
    }
    // Every deletion makes MuJoCo index the names anew, so all are found first.
    std::vector<mjsElement*> doomed;
    for (const std::string& joint : joints) {
      for (const char* side : {"_r", "_l"}) doomed.push_back(find(mjOBJ_JOINT, joint + side));
    }
    for (const std::string& muscle : muscles) {
      for (const char* side : {"", "_left"}) {
        doomed.push_back(find(mjOBJ_ACTUATOR, muscle + side));
        doomed.push_back(find(mjOBJ_TENDON, muscle + "_tendon" + side));
      }
    }
    for (mjsElement* element : doomed) mjs_delete(spec_.get(), element);
  }

  /// Where the long head of each biceps and each lateral gastrocnemius wrap.
  void correct_muscle_paths() {
    for (const std::string side : {"", "_left"})
      mjs_asSite(find(mjOBJ_SITE, "BIClong_ellipsoid_BIClong_2_sidesite" + side))->pos[1] = 0.020;
    for (const std::string side : {"r", "l"})
      mjs_asGeom(find(mjOBJ_GEOM, "GasLat_at_shank_" + side + "_wrap"))->size[0] = 0.052;
  }

  void add_mimic_sites() {
    for (std::size_t i = 0; i < site_count; ++i) {
      mjsSite* site = mjs_addSite(mjs_asBody(find(mjOBJ_BODY, mimic_sites[i][1])), nullptr);
      mjs_setName(site->element, site_names()[i].c_str());
    }
  }

  fs::path path_;
  std::unique_ptr<mjSpec, Release> spec_;
};

}  // namespace

const robot::Names& site_names() {
  static const robot::Names names = [] {
    robot::Names list;
    for (const auto& [site, body] : mimic_sites) list.push_back(fmt::format("{}_mimic", site));
    return list;
  }();
  return names;
}

Body::Body(const BodyConfig& config, const fs::path& scene)
    : path_(find_scene(scene)),
      version_(find_version(path_)),
      scene_(Editor(path_).edit(config), path_.string()) {
  const auto id = [&](mjtObj type, const char* name) {
    const int found = mj_name2id(&model(), type, name);
    if (found >= 0) return found;
    fail("{}: has no {} '{}'; give the myofullbody.xml of musclemimic-models {}", path_.string(),
         mju_type2Str(type), name, wanted_version);
  };
  const auto is_hinge_or_slide = [](int type) { return type >= mjJNT_SLIDE; };
  if (scene_.free_joint() != 0 || model().na != model().nu ||
      !std::all_of(model().jnt_type + 1, model().jnt_type + model().njnt, is_hinge_or_slide)) {
    fail(
        "{}: myofullbody needs one free joint, which comes first, no ball joint, and no actuators "
        "but muscles; remove what was added",
        path_.string());
  }
  std::ranges::copy(scene_.ids(mjOBJ_SITE, site_names()), site_ids_.begin());
  std::ranges::transform(
      std::array{"r_foot", "r_toes", "l_foot", "l_toes"}, touch_addresses_.begin(),
      [&](const char* name) { return model().sensor_adr[id(mjOBJ_SENSOR, name)]; });

  for (const char* coupling :
       {"knee_angle_translation2_constraint_l", "knee_angle_rotation3_constraint_l"}) {
    const mjtNum slope = model().eq_data[mjNEQDATA * id(mjOBJ_EQUALITY, coupling) + 1];
    has_other_knee_signs_ = has_other_knee_signs_ || slope > 0;
  }
  if (has_other_knee_signs_) {
    print_note(fmt::format(
        "warning: {}: the left knee's couplings have the signs of musclemimic-models 1.0.6, on "
        "which policies that learned on {} are reported to fall; use the version that the policy "
        "learned on",
        path_.string(), wanted_version));
  }
}

mjOption Body::options(const PhysicsConfig& physics, Purpose purpose) const {
  mjOption options = model().opt;
  options.timestep = physics.timestep;
  for (const auto& set : physics.options) set(options);
  if (physics.options.empty() &&
      (purpose == Purpose::training || physics.evaluates_with_training_solver)) {
    options.iterations = 4;
    options.ls_iterations = 8;
    options.disableflags = mjDSBL_EULERDAMP;
  }
  return options;
}

}  // namespace motoric::sim::myo
