#include "train/distill/student.h"

#include <algorithm>
#include <cmath>

#include "controller/feed.h"
#include "core/text.h"
#include "train/distill/driver.h"
#include "train/distill/networks.h"
#include "train/distill/ring_buffer.h"
#include "train/distill/student_step.h"
#include "train/episodes.h"
#include "train/footprint.h"
#include "train/ppo/ppo.h"
#include "train/task_source.h"

namespace motoric::train::distill {
namespace {

using optim::path_of;

constexpr std::uint64_t max_batch = 1 << 16;
constexpr std::uint64_t max_chunk = 4096;
constexpr std::uint64_t max_rows = 1'000'000'000;
constexpr std::uint64_t max_epochs = 1'000'000'000;

struct StudentSettings {
  StudentSettings(const Context& context, const Spaces& spaces) {
    Recipe& recipe = context.recipe;
    epochs = context.updates.value_or(recipe.count("num_epochs", 600, 1, max_epochs));
    evaluations = recipe.count("num_evals", 5, 0, 1'000'000);
    evaluation_envs = recipe.count("num_eval_envs", 64, 1, max_batch);
    recipe.allow_change({"num_epochs", "num_evals", "num_eval_envs"});

    envs = recipe.count("num_envs", 64, 1, max_batch);
    steps = recipe.count("num_steps", 1, 1, ppo::max_rollout_steps);
    cloning_share = recipe.number("cloning_share", 0.25, 0, 1);
    handover_share = recipe.number("handover_share", 0.25, 0, 1);
    action_noise = recipe.number("action_noise", 0, 0, huge);
    action_limit = recipe.optional_number("action_limit", tiny, huge);
    read_buffer(context);
    gradient_steps = recipe.count("gradient_steps", 1, 1, 1'000'000);
    step.image_rows = spaces.image[0];
    step.image_columns = spaces.image[1];
    step.batch_size = recipe.count("batch_size", step.batch_size, 1, max_batch);
    step.read(recipe, epochs * gradient_steps);
  }

  void read_buffer(const Context& context) {
    Recipe& recipe = context.recipe;
    restores_buffer = recipe.flag("restore_buffer", true) || context.resumed;
    const std::optional<std::size_t> saved =
        restores_buffer ? RingBuffer::saved_capacity(*context.start) : std::nullopt;
    capacity = recipe.count("buffer_capacity", saved.value_or(100'000), 1, max_rows);
    first_rows = recipe.count("min_buffer_size", 1, 1, capacity);
    const Leaf* const chunks = optim::find_leaf(*context.start, "buffer/action_chunks");
    const bool is_known = chunks != nullptr && chunks->shape.size() == 3;
    step.chunk_size = recipe.count("chunk_size", is_known ? chunks->shape[1] : 16, 1, max_chunk);
  }

  /// The chance that the teacher drives a step of the epoch that follows this many.
  double teacher_share(std::uint64_t epoch) const {
    const double since = static_cast<double>(epoch) / static_cast<double>(epochs) - cloning_share;
    if (since < 0) return 1;
    return since < handover_share ? 1 - since / handover_share : 0;
  }

  std::uint64_t epochs;
  std::uint64_t evaluations;
  std::size_t evaluation_envs;
  std::size_t envs;
  std::size_t steps;
  double cloning_share;
  double handover_share;
  double action_noise;
  std::optional<double> action_limit;
  bool restores_buffer = true;
  std::size_t capacity = 0;
  std::size_t first_rows = 0;
  std::size_t gradient_steps;
  StudentStep::Settings step;
};

std::size_t require_depth_camera(const Context& context, const sim::Task& task) {
  if (const std::optional<std::size_t> camera = controller::find_depth_camera(task)) return *camera;
  fail(
      "{}: the student sees through a depth camera, and the task has no depth camera; add one to "
      "the robot file, and name that file in the key 'task'",
      context.recipe.file().string());
}

Spaces spaces_of(const sim::Task& task, std::size_t camera) {
  const robot::Camera& depth = task.cameras()[camera];
  return {task.policy_size(),
          task.width() - task.policy_size(),
          task.action_size(),
          {depth.rows, depth.columns, depth.channels()}};
}

class StudentLearner final : public Learner {
 public:
  explicit StudentLearner(const Context& context)
      : context_(context),
        source_(open_task(context)),
        camera_(require_depth_camera(context, *source_.make())),
        spaces_(spaces_of(*source_.make(), camera_)),
        settings_(context, spaces_),
        buffer_(settings_.capacity,
                {Shape{spaces_.proprio}, Shape{spaces_.privileged}, spaces_.image,
                 Shape{settings_.step.chunk_size, spaces_.actions}}) {
    make_networks();
    if (settings_.restores_buffer) buffer_.restore(*context.start);
    if (buffer_.size() > 0 && !context.resumed) {
      print_note(fmt::format(
          "{}: going on with its buffer's {} rows; if the camera or the task has changed, give "
          "`restore_buffer: false`",
          context.start->location().string(), format_count(buffer_.size())));
    }
    teacher_.emplace(make_driver("teacher", settings_.envs, settings_.action_limit));
    student_.emplace(make_driver("act", settings_.envs, settings_.action_limit));
    // A teacher that had the same seed met other episodes.
    const std::uint64_t seed = Random(context.seed, max_epochs + 1).bits();
    environments_.emplace(source_.make, settings_.envs, seed, true, context.team);
    copies_.emplace(source_.make, settings_.envs, seed, false, context.team);
    if (!context.resumed) return;
    Array environments = environments_->save();
    progress(environments).restore(*context.resumed);
    environments_->restore(environments);
  }

  Plan plan() const override {
    std::vector<std::string> columns = Episodes::columns("eval");
    for (const auto& more : {Episodes::columns("relay"),
                             {"train/teacher_share", "train/action_error", "train/buffer_size"},
                             step_->columns()}) {
      columns.insert(columns.end(), more.begin(), more.end());
    }
    return {settings_.epochs,
            settings_.gradient_steps * settings_.step.batch_size,
            settings_.evaluations,
            columns,
            {"eval/return", "relay/return"},
            "return"};
  }

  Metrics update(Random& random) override {
    const double teacher_share = settings_.teacher_share(epoch_++);
    double error = 0;
    std::size_t steps = 0;
    for (; steps < settings_.steps || buffer_.size() < settings_.first_rows; ++steps)
      error += collect(teacher_share, random);

    const optim::Routine& loss = step_->loss();
    for (std::size_t i = 0; i < settings_.gradient_steps; ++i) {
      buffer_.sample(random, {loss.input("proprio"), loss.input("privileged"), loss.input("depth"),
                              loss.input("actions")});
      random.fill_normal(loss.input("noise"));
      for (float& time : loss.input("time")) time = static_cast<float>(random.uniform());
      (*step_)();
    }
    Metrics metrics = step_->take_metrics();
    metrics.push_back({"train/teacher_share", teacher_share});
    metrics.push_back({"train/action_error", std::sqrt(error / static_cast<double>(steps))});
    metrics.push_back({"train/buffer_size", static_cast<double>(buffer_.size())});
    return metrics;
  }

  Metrics evaluate() override {
    Metrics metrics = evaluate("act").means("eval", context_.cluster);
    std::ranges::copy(evaluate("relay").means("relay", context_.cluster),
                      std::back_inserter(metrics));
    return metrics;
  }

  Snapshot snapshot() override {
    optim::LiveTree weights;
    student_weights_.describe(weights);
    teacher_weights_.describe(weights);
    OutputTree tree = buffer_.output();
    std::ranges::move(weights.output(), std::back_inserter(tree));

    saved_environments_ = environments_->save();
    optim::LiveTree resume = progress(saved_environments_);
    describe_optimizer(resume, step_->optimizer());
    return {std::to_string(epoch_), {.items = {{"default", tree}}}, resume.output(), source_.files};
  }

 private:
  void make_networks() {
    const Checkpoint& start = *context_.start;
    const optim::Blueprint blueprint = design_student(context_.recipe, spaces_);
    context_.recipe.finish();
    check_teacher_fits(context_, spaces_);
    std::vector<Leaf> leaves = ppo::arrays_under(start, "student");
    const bool is_new = leaves.empty();
    if (is_new) leaves = blueprint.leaves();
    if (!is_new) check_student_fits();
    ppo::check_same_network(context_, student_keys(), blueprint.leaves(), leaves);
    check_memory(leaves);

    teacher_weights_ = load_network(start, "teacher");
    student_weights_ = is_new ? optim::Variables(leaves) : load_network(start, "student");
    if (is_new) blueprint.initialise(student_weights_, context_.seed, context_.team);
    std::ranges::copy(teacher_weights_.leaves(), std::back_inserter(leaves));
    model_ = models::describe(Checkpoint::without_values(start.location(), leaves), sizes());
    step_.emplace(student_weights_, settings_.step, context_.team, context_.recipe.file());
    if (!is_new) load_optimizer(context_, student_weights_, step_->optimizer());
  }

  Overrides sizes() const {
    return {{"image_size", fmt::format("{}x{}", spaces_.image[0], spaces_.image[1])},
            {"chunk_size", std::to_string(settings_.step.chunk_size)}};
  }

  void check_student_fits() const {
    const std::string place = context_.start->location().string();
    std::optional<models::Model> model;
    try {
      model = models::describe(*context_.start, sizes());
    } catch (const Error& error) {
      fail("{}: its student does not fit the task's depth camera: {}", place, error.what());
    }
    if (const std::size_t channels = model->entry("act").inputs[1].shape.back().size;
        channels != 1) {
      fail(
          "{}: its student sees {} channels, and a depth camera has one; start from a teacher "
          "alone",
          place, channels);
    }
    for (const std::string& doubt : model->doubts) print_note(doubt);
  }

  void check_memory(const std::vector<Leaf>& leaves) const {
    const auto is_positions = [](const Leaf& leaf) {
      return leaf.path.back().name == "pos_embedding";
    };
    const std::size_t tokens = std::ranges::find_if(leaves, is_positions)->shape[1];
    const std::size_t batch =
        std::max({settings_.step.batch_size, settings_.envs, settings_.evaluation_envs});
    check_footprint(context_, leaves,
                    element_count(spaces_.image) + settings_.step.chunk_size * spaces_.actions,
                    {settings_.capacity, "lower buffer_capacity"},
                    {batch * tokens, "lower batch_size, num_envs or num_eval_envs"},
                    "a full buffer");
  }

  Driver make_driver(std::string_view entry, std::size_t envs, std::optional<double> limit) const {
    return {
        model_->entry(entry), {&student_weights_, &teacher_weights_}, envs, limit, context_.team};
  }

  /// Adds a row for each environment, and moves them on. Gives the student's mean squared error
  /// there, in states that it has not learned from.
  double collect(double teacher_share, Random& random) {
    const std::vector<float> chunks = label();
    const std::span<const float> taught = teacher_->act(*environments_, camera_);
    const std::span<const float> own = student_->act(*environments_, camera_);
    buffer_.add(
        {teacher_->seen("proprio"), teacher_->seen("privileged"), student_->seen("depth"), chunks});

    std::vector<float> actions(own.size());
    random.fill_normal(actions);
    double error = 0;
    for (std::size_t first = 0; first < actions.size(); first += spaces_.actions) {
      const std::span<const float> chosen = random.uniform() < teacher_share ? taught : own;
      for (std::size_t i = first; i < first + spaces_.actions; ++i) {
        actions[i] = static_cast<float>(chosen[i] + settings_.action_noise * actions[i]);
        error += std::pow(own[i] - taught[i], 2);
      }
    }
    environments_->step(actions);
    return error / static_cast<double>(actions.size());
  }

  /// [envs, chunk, actions]: what the teacher does in a copy of each environment. Past the end of
  /// an episode, a chunk repeats its last action.
  std::vector<float> label() {
    const std::size_t size = spaces_.actions;
    const std::size_t rows = settings_.step.chunk_size;
    std::vector<float> chunks(settings_.envs * rows * size);
    std::vector<bool> goes_on(settings_.envs, true);
    copies_->restore(environments_->save());
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span<const float> actions = teacher_->act(*copies_, camera_);
      for (std::size_t n = 0; n < settings_.envs; ++n) {
        float* const place = &chunks[(n * rows + row) * size];
        std::copy_n(goes_on[n] ? &actions[n * size] : place - size, size, place);
        goes_on[n] = goes_on[n] && row + 1 < rows && copies_->steps_left(n) > 1;
      }
      const auto outcomes =
          copies_->step(actions, [&](std::size_t n) -> bool { return goes_on[n]; });
      for (std::size_t n = 0; n < settings_.envs; ++n) goes_on[n] = goes_on[n] && !outcomes[n].done;
    }
    return chunks;
  }

  /// One episode in each of some environments, the same ones each time.
  Episodes evaluate(std::string_view entry) const {
    const std::size_t count = settings_.evaluation_envs;
    sim::Environments environments(source_.make_for_evaluation, count,
                                   Random(~context_.seed).bits(), false, context_.team);
    Driver driver = make_driver(entry, count, std::nullopt);  // as the saved policy acts
    return Episodes::play(count,
                          [&] { return environments.step(driver.act(environments, camera_)); });
  }

  optim::LiveTree progress(Array& environments) {
    optim::LiveTree tree;
    tree.add(path_of("epoch"), epoch_);
    tree.add(path_of("environments"), environments.bytes(), environments.shape(),
             LeafKind::numpy_array);
    return tree;
  }

  const Context& context_;
  TaskSource source_;
  std::size_t camera_;
  Spaces spaces_;
  StudentSettings settings_;
  RingBuffer buffer_;
  optim::Variables teacher_weights_;
  optim::Variables student_weights_;
  std::optional<models::Model> model_;
  std::optional<StudentStep> step_;
  std::optional<Driver> teacher_;
  std::optional<Driver> student_;
  std::optional<sim::Environments> environments_;
  std::optional<sim::Environments> copies_;  ///< in which the teacher looks ahead
  Array saved_environments_;
  std::uint64_t epoch_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_student_learner(const Context& context) {
  if (!context.start) {
    context.recipe.refuse("stage",
                          "a student learns from a teacher; train one, and give its run as --from");
  }
  return std::make_unique<StudentLearner>(context);
}

}  // namespace motoric::train::distill
