#include "sim/scene.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <set>

#include "core/error.h"
#include "core/file.h"
#include "core/text.h"
#include "sim/task.h"

namespace motoric::sim {
namespace {

/// MuJoCo forbids a handler to return from an error, so the exception unwinds its C frames.
void on_message(const mjLogMessage* message) {
  const std::string_view text = trim(message->subject);
  if (message->level == mjLOG_ERROR) fail("MuJoCo: {}", text);
  // Scene::step reports divergence itself.
  if (message->level != mjLOG_WARNING || text.starts_with("Nan, Inf or huge value")) return;
  note_once(fmt::format("MuJoCo: {}", text.substr(0, text.find(" Time = "))));
}

void take_over_messages() {
  static std::once_flag once;
  std::call_once(once, [] { mju_setLogHandler(on_message); });
}

mjtSize count_objects(const mjModel& model, mjtObj type) {
  switch (type) {
    case mjOBJ_JOINT: return model.njnt;
    case mjOBJ_BODY: return model.nbody;
    case mjOBJ_GEOM: return model.ngeom;
    case mjOBJ_SITE: return model.nsite;
    case mjOBJ_SENSOR: return model.nsensor;
    case mjOBJ_CAMERA: return model.ncam;
    case mjOBJ_ACTUATOR: return model.nactuator;
    case mjOBJ_KEY: return model.nkey;
    default: fail("cannot list MuJoCo's objects of type {}", static_cast<int>(type));
  }
}

}  // namespace

void note_once(const std::string& note) {
  static std::mutex mutex;
  static std::set<std::string> printed;
  const std::scoped_lock lock(mutex);
  if (printed.insert(note).second) print_note(note);
}

std::unique_ptr<mjSpec, Release> parse_scene(const std::filesystem::path& xml) {
  take_over_messages();
  // Our reader explains a missing file or a Git LFS pointer better than MuJoCo's does.
  read_text_file(xml, max_scene_bytes);
  // Given a relative path, MuJoCo 3.12 does not find an include within an include.
  const std::filesystem::path whole = std::filesystem::absolute(xml);
  std::array<char, 1024> error{};
  std::unique_ptr<mjSpec, Release> spec(
      mj_parseXML(whole.c_str(), nullptr, error.data(), error.size()));
  if (spec == nullptr) {
    fail("{}: is not a scene that MuJoCo can read: {}", xml.string(), trim(error.data()));
  }
  return spec;
}

Scene::Scene(const std::filesystem::path& xml) : Scene(parse_scene(xml).release(), xml.string()) {}

Scene::Scene(mjSpec* spec, std::string name) : name_(std::move(name)), spec_(spec, Release()) {
  take_over_messages();
  model_.reset(mj_compile(spec, nullptr), Release());
  if (!model_) fail("{}: MuJoCo cannot compile the scene: {}", name_, trim(mjs_getError(spec)));
  model_->opt.disableflags |= mjDSBL_AUTORESET;
  data_.reset(mj_makeData(model_.get()));
  state_.resize(mj_stateSize(model_.get(), mjSTATE_INTEGRATION));
}

Scene::Scene(const Scene& original, const mjOption& options)
    : name_(original.name_),
      spec_(original.spec_),
      // An mjModel is its sizes and options, and pointers into one buffer.
      model_(new mjModel(original.model()),
             [owner = original.model_](const mjModel* copy) { delete copy; }),
      state_(original.state_.size()) {
  model_->opt = options;
  model_->opt.disableflags |= mjDSBL_AUTORESET;
  data_.reset(mj_makeData(model_.get()));
}

std::vector<std::string> Scene::names(mjtObj type) const {
  std::vector<std::string> names;
  for (int id = 0; id < count_objects(*model_, type); ++id) {
    if (const char* name = mj_id2name(model_.get(), type, id)) names.emplace_back(name);
  }
  return names;
}

std::vector<int> Scene::ids(mjtObj type, const std::vector<std::string>& names) const {
  std::vector<int> ids(names.size());
  std::ranges::transform(names, ids.begin(), [&](const std::string& name) {
    return mj_name2id(model_.get(), type, name.c_str());
  });
  return ids;
}

std::optional<int> Scene::free_joint() const {
  for (int joint = 0; joint < model_->njnt; ++joint) {
    if (model_->jnt_type[joint] == mjJNT_FREE) return joint;
  }
  return std::nullopt;
}

void Scene::step() {
  // The counts may be those of another state that was stepped here.
  std::ranges::fill(data_->warning, mjWarningStat{});
  const auto warned = [&](auto... kinds) { return ((data_->warning[kinds].number > 0) || ...); };
  const auto has_bad_numbers = [&] {
    return warned(mjWARN_BADQPOS, mjWARN_BADQVEL, mjWARN_BADQACC, mjWARN_BADCTRL);
  };
  bool has_diverged = false;
  try {
    mj_step(model_.get(), data_.get());
    has_diverged = has_bad_numbers();
  } catch (const Error& error) {
    // Huge numbers can break the solver's factorisation before MuJoCo counts them as bad.
    has_diverged = has_bad_numbers() || std::strstr(error.what(), "rank-deficient") != nullptr;
    if (!has_diverged) throw;
  }
  if (has_diverged) {
    throw Divergence(fmt::format(
        "{}: the physics diverged at {:.3f} s; try a smaller physics_step, lower gains or a "
        "smaller action.scale",
        name_, data_->time));
  }
  if (warned(mjWARN_CONTACTFULL, mjWARN_CNSTRFULL)) {
    fail("{}: MuJoCo ran out of room for contacts at {:.3f} s; raise <size memory> in the scene",
         name_, data_->time);
  }
}

void Scene::exchange_state(robot::StateExchange& state) noexcept {
  if (!state.is_loading()) mj_getState(&model(), &data(), state_.data(), mjSTATE_INTEGRATION);
  state(state_);
  if (state.is_loading()) mj_setState(&model(), &data(), state_.data(), mjSTATE_INTEGRATION);
}

void Scene::check_exchangeable() const {
  if ((model_->opt.enableflags & mjENBL_SLEEP) == 0) return;
  fail(
      "{}: MuJoCo cannot save the state of sleeping bodies, as training must; remove "
      "sleep=\"enable\" from the scene's <flag>",
      name_);
}

}  // namespace motoric::sim
