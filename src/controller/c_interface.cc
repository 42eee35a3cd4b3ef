#include "motoric/c.h"

#include <array>
#include <cstdio>

#include "core/error.h"
#include "motoric/motoric.h"

// NOLINTBEGIN(readability-identifier-naming): the header names these.
struct motoric_options {
  motoric::ControllerOptions controller;
  std::map<std::string, std::size_t> max_sizes;
  motoric::LoopOptions loop;
  std::exception_ptr failure;  ///< of the first setter that failed
};

struct motoric_policy {
  motoric::Policy it;
};

struct motoric_runner {
  motoric::Runner it;
};

struct motoric_controller {
  motoric::Controller it;
  motoric_control_status status{};
};

struct motoric_loop {
  motoric::Loop it;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using motoric::Controller;
using motoric::Fault;
using motoric::Mode;
using motoric::Status;

constexpr bool is_same(auto enumerator, int number) {
  return static_cast<int>(enumerator) == number;
}
static_assert(is_same(Status::ok, MOTORIC_OK));
static_assert(is_same(Status::wrong_size, MOTORIC_WRONG_SIZE));
static_assert(is_same(Status::unknown_name, MOTORIC_UNKNOWN_NAME));
static_assert(is_same(Status::missing_input, MOTORIC_MISSING_INPUT));
static_assert(is_same(Status::non_finite_input, MOTORIC_NON_FINITE_INPUT));
static_assert(is_same(Status::invalid_mask, MOTORIC_INVALID_MASK));
static_assert(is_same(Status::non_finite_output, MOTORIC_NON_FINITE_OUTPUT));
static_assert(is_same(Status::invalid_token, MOTORIC_INVALID_TOKEN));
static_assert(is_same(Mode::damping, MOTORIC_MODE_DAMPING));
static_assert(is_same(Mode::ramping, MOTORIC_MODE_RAMPING));
static_assert(is_same(Mode::standing, MOTORIC_MODE_STANDING));
static_assert(is_same(Mode::running, MOTORIC_MODE_RUNNING));
static_assert(is_same(Mode::fallback, MOTORIC_MODE_FALLBACK));
static_assert(is_same(Fault::none, MOTORIC_FAULT_NONE));
static_assert(is_same(Fault::invalid_reading, MOTORIC_FAULT_INVALID_READING));
static_assert(is_same(Fault::stale_reading, MOTORIC_FAULT_STALE_READING));
static_assert(is_same(Fault::invalid_time, MOTORIC_FAULT_INVALID_TIME));
static_assert(is_same(Fault::missed_deadline, MOTORIC_FAULT_MISSED_DEADLINE));
static_assert(is_same(Fault::position, MOTORIC_FAULT_POSITION));
static_assert(is_same(Fault::velocity, MOTORIC_FAULT_VELOCITY));
static_assert(is_same(Fault::tilt, MOTORIC_FAULT_TILT));
static_assert(is_same(Fault::unfamiliar, MOTORIC_FAULT_UNFAMILIAR));
static_assert(is_same(Fault::policy, MOTORIC_FAULT_POLICY));
static_assert(is_same(Controller::Need::Kind::reading, MOTORIC_NEED_READING));
static_assert(is_same(Controller::Need::Kind::sensor, MOTORIC_NEED_SENSOR));
static_assert(is_same(Controller::Need::Kind::image, MOTORIC_NEED_IMAGE));
static_assert(sizeof(motoric_joint_target) == sizeof(motoric::JointTarget) &&
              offsetof(motoric_joint_target, effort) == offsetof(motoric::JointTarget, effort));

/// Of a fixed size, so that even a lack of memory can be told.
thread_local std::array<char, 4096> last_error;

/// What `work` gives, or else null, false or 0.
template <class Work>
auto guarded(const Work& work) noexcept -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
  } catch (...) {
    std::snprintf(last_error.data(), last_error.size(), "a callback threw an exception");
  }
  return {};
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) motoric::fail("the argument '{}' is NULL", name);
  return pointer;
}

void change(motoric_options* options, const auto& set) noexcept {
  if (options == nullptr || options->failure) return;
  try {
    set(*options);
  } catch (...) {
    options->failure = std::current_exception();
  }
}

motoric_options settled(const motoric_options* options) {
  if (options == nullptr) return {};
  if (options->failure) std::rethrow_exception(options->failure);
  return *options;
}

template <class T>
T* hand_out(std::span<T> buffer, size_t* size) noexcept {
  if (size != nullptr) *size = buffer.size();
  return buffer.data();
}

/// The buffer that a handle's `find` has by that name.
auto* find_buffer(auto* handle, auto find, const char* name, size_t* size) noexcept {
  if (size != nullptr) *size = 0;
  return guarded(
      [&] { return hand_out((given(handle, "handle")->it.*find)(given(name, "name")), size); });
}

}  // namespace

const char* motoric_version() { return MOTORIC_VERSION; }
const char* motoric_error() { return last_error.data(); }

// Options

motoric_options* motoric_options_create() {
  return guarded([] { return new motoric_options; });
}
void motoric_options_destroy(motoric_options* options) { delete options; }

void motoric_options_set(motoric_options* options, const char* key, const char* value) {
  change(options, [&](motoric_options& it) {
    it.controller.policy.settings[given(key, "key")] = given(value, "value");
  });
}
void motoric_options_set_entry(motoric_options* options, const char* entry) {
  change(options, [&](motoric_options& it) { it.controller.policy.entry = given(entry, "entry"); });
}
void motoric_options_set_expect(motoric_options* options, const char* digest) {
  change(options,
         [&](motoric_options& it) { it.controller.policy.expect = given(digest, "digest"); });
}
void motoric_options_set_notes(motoric_options* options,
                               void (*hear)(const char* note, void* context), void* context) {
  change(options, [&](motoric_options& it) {
    it.controller.policy.on_note = it.loop.on_note = nullptr;
    if (hear == nullptr) return;
    it.controller.policy.on_note =
        it.loop.on_note = [=](std::string_view note) { hear(std::string(note).c_str(), context); };
  });
}
void motoric_options_set_threads(motoric_options* options, size_t threads) {
  change(options, [&](motoric_options& it) { it.controller.threads = threads; });
}
void motoric_options_set_sample(motoric_options* options, bool sample) {
  change(options, [&](motoric_options& it) { it.controller.sample = sample; });
}
void motoric_options_set_seed(motoric_options* options, uint64_t seed) {
  change(options, [&](motoric_options& it) { it.controller.seed = seed; });
}
void motoric_options_set_max_size(motoric_options* options, const char* axis, size_t size) {
  change(options, [&](motoric_options& it) { it.max_sizes[given(axis, "axis")] = size; });
}
void motoric_options_set_robot_file(motoric_options* options, const char* path) {
  change(options, [&](motoric_options& it) { it.controller.robot_file = given(path, "path"); });
}
void motoric_options_set_log(motoric_options* options, const char* path) {
  change(options, [&](motoric_options& it) { it.controller.log = given(path, "path"); });
}
void motoric_options_set_api_key(motoric_options* options, const char* key) {
  change(options, [&](motoric_options& it) { it.controller.api_key = given(key, "key"); });
}
void motoric_options_add_joint(motoric_options* options, const char* name) {
  change(options,
         [&](motoric_options& it) { it.controller.joints.emplace_back(given(name, "name")); });
}
void motoric_options_add_sensor(motoric_options* options, const char* name, size_t size) {
  change(options, [&](motoric_options& it) { it.controller.sensors[given(name, "name")] = size; });
}
void motoric_options_set_priority(motoric_options* options, int priority) {
  change(options, [&](motoric_options& it) { it.loop.priority = priority; });
}
void motoric_options_set_core(motoric_options* options, int core) {
  change(options, [&](motoric_options& it) { it.loop.core = core; });
}
void motoric_options_set_lock_memory(motoric_options* options, bool lock) {
  change(options, [&](motoric_options& it) { it.loop.lock_memory = lock; });
}

// Policies and runners

motoric_policy* motoric_policy_open(const char* path, const motoric_options* options) {
  return guarded([&] {
    return new motoric_policy{
        motoric::Policy::open(given(path, "path"), settled(options).controller.policy)};
  });
}
void motoric_policy_destroy(motoric_policy* policy) { delete policy; }
size_t motoric_policy_observation_size(const motoric_policy* policy) {
  return policy == nullptr ? 0 : policy->it.observation_size();
}
size_t motoric_policy_action_size(const motoric_policy* policy) {
  return policy == nullptr ? 0 : policy->it.action_size();
}

motoric_runner* motoric_runner_create(const motoric_policy* policy,
                                      const motoric_options* options) {
  return guarded([&] {
    const motoric_options all = settled(options);
    const motoric::RunnerOptions chosen{all.max_sizes, all.controller.threads,
                                        all.controller.sample, all.controller.seed};
    return new motoric_runner{motoric::Runner(given(policy, "policy")->it, chosen)};
  });
}
void motoric_runner_destroy(motoric_runner* runner) { delete runner; }

float* motoric_runner_input(motoric_runner* runner, const char* name, size_t* size) {
  return find_buffer(runner, &motoric::Runner::input, name, size);
}
uint8_t* motoric_runner_input_bytes(motoric_runner* runner, const char* name, size_t* size) {
  return find_buffer(runner, &motoric::Runner::input_bytes, name, size);
}
const float* motoric_runner_output(const motoric_runner* runner, const char* name, size_t* size) {
  return find_buffer(runner, &motoric::Runner::output, name, size);
}

const char* motoric_describe_status(int status) { return describe(static_cast<Status>(status)); }
int motoric_runner_act(motoric_runner* runner, const float* observation, size_t observation_size,
                       float* action, size_t action_size) {
  return static_cast<int>(runner->it.step({observation, observation_size}, {action, action_size}));
}
int motoric_runner_step(motoric_runner* runner) { return static_cast<int>(runner->it.step()); }
int motoric_runner_resize(motoric_runner* runner, const char* axis, size_t size) {
  return static_cast<int>(runner->it.resize(axis == nullptr ? "" : axis, size));
}
void motoric_runner_reset(motoric_runner* runner) { runner->it.reset(); }
void motoric_runner_warm(motoric_runner* runner) { runner->it.warm(); }

// Controllers

motoric_controller* motoric_controller_open(const char* policy, const motoric_options* options) {
  return guarded([&] {
    return new motoric_controller{Controller(given(policy, "policy"), settled(options).controller)};
  });
}
void motoric_controller_destroy(motoric_controller* controller) { delete controller; }

bool motoric_controller_close_log(motoric_controller* controller) {
  return guarded([&] {
    given(controller, "controller")->it.close_log();
    return true;
  });
}

uint64_t motoric_controller_swap(motoric_controller* controller, const char* policy,
                                 const motoric_options* options) {
  return guarded([&] {
    Controller& it = given(controller, "controller")->it;
    const std::filesystem::path path = given(policy, "policy");
    return options == nullptr ? it.swap(path) : it.swap(path, settled(options).controller.policy);
  });
}

double* motoric_controller_reading(motoric_controller* controller, const char* name, size_t* size) {
  return find_buffer(controller, &Controller::reading, name, size);
}
double* motoric_controller_sensor(motoric_controller* controller, const char* name, size_t* size) {
  return find_buffer(controller, &Controller::sensor, name, size);
}
float* motoric_controller_image(motoric_controller* controller, const char* name, size_t* size) {
  return find_buffer(controller, &Controller::image, name, size);
}

double motoric_controller_period(const motoric_controller* controller) {
  return controller->it.period();
}

const char* motoric_controller_joint(const motoric_controller* controller, size_t index) {
  const std::vector<std::string>& joints = controller->it.joints();
  return index < joints.size() ? joints[index].c_str() : nullptr;
}

const char* motoric_controller_need(const motoric_controller* controller, size_t index, int* kind,
                                    size_t* size) {
  if (index >= controller->it.needs().size()) return nullptr;
  const Controller::Need& need = controller->it.needs()[index];
  if (kind != nullptr) *kind = static_cast<int>(need.kind);
  if (size != nullptr) *size = need.size;
  return need.name.c_str();
}

const double* motoric_controller_ground_points(const motoric_controller* controller, size_t* size) {
  return reinterpret_cast<const double*>(hand_out(std::span(controller->it.ground_points()), size));
}
double* motoric_controller_command(motoric_controller* controller, size_t* size) {
  return hand_out(controller->it.command(), size);
}
int motoric_controller_set_prompt(motoric_controller* controller, const char* prompt) {
  return prompt == nullptr ? MOTORIC_MISSING_INPUT
                           : static_cast<int>(controller->it.set_prompt(prompt));
}

const motoric_control_status* motoric_controller_step(motoric_controller* controller, double now,
                                                      double measured) {
  const motoric::ControlStatus& status = controller->it.step(now, measured);
  controller->status = {.mode = static_cast<int32_t>(status.mode),
                        .fault = static_cast<int32_t>(status.fault),
                        .culprit = status.culprit,
                        .unfamiliar = status.unfamiliar.data(),
                        .unfamiliar_count = status.unfamiliar.size(),
                        .missed_steps = status.missed_steps,
                        .policy = status.policy,
                        .dropped = status.dropped,
                        .acted = status.acted,
                        .is_holding = status.is_holding,
                        .is_position_limited = status.is_position_limited,
                        .is_rate_limited = status.is_rate_limited};
  return &controller->status;
}

const motoric_joint_target* motoric_controller_targets(const motoric_controller* controller,
                                                       size_t* size) {
  return reinterpret_cast<const motoric_joint_target*>(hand_out(controller->it.targets(), size));
}
bool motoric_controller_is_due(const motoric_controller* controller, double time) {
  return controller->it.is_due(time);
}
void motoric_controller_warm(motoric_controller* controller) { controller->it.warm(); }
void motoric_controller_stand(motoric_controller* controller) { controller->it.stand(); }
void motoric_controller_start(motoric_controller* controller) { controller->it.start(); }
void motoric_controller_stop(motoric_controller* controller) { controller->it.stop(); }
void motoric_controller_clear(motoric_controller* controller) { controller->it.clear(); }
const char* motoric_describe_mode(int mode) { return describe(static_cast<Mode>(mode)); }
const char* motoric_describe_fault(int fault) { return describe(static_cast<Fault>(fault)); }

// Loops

motoric_loop* motoric_loop_create(double period, const motoric_options* options) {
  return guarded([&] {
    motoric::LoopOptions chosen = settled(options).loop;
    chosen.period = period;
    return new motoric_loop{motoric::Loop(chosen)};
  });
}
void motoric_loop_destroy(motoric_loop* loop) { delete loop; }
double motoric_now() { return motoric::Loop::now(); }
double motoric_loop_wait(motoric_loop* loop) { return loop->it.wait(); }
double motoric_loop_wait_for_runner(motoric_loop* loop, motoric_runner* runner) {
  return loop->it.wait(runner->it);
}
double motoric_loop_wait_for_controller(motoric_loop* loop, motoric_controller* controller) {
  return loop->it.wait(controller->it);
}
uint64_t motoric_loop_missed(const motoric_loop* loop) { return loop->it.missed(); }
