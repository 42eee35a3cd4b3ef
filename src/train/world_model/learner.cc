#include "train/world_model/learner.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "checkpoint/orbax/folder.h"
#include "core/file.h"
#include "core/text.h"
#include "models/world_model/world_model.h"
#include "sim/carried_files.h"
#include "train/descent.h"
#include "train/footprint.h"
#include "train/run_folder.h"
#include "train/world_model/collect.h"
#include "train/world_model/config.h"
#include "train/world_model/flight_logs.h"
#include "train/world_model/trunk.h"
#include "train/world_model/windows.h"

namespace motoric::train::world_model {
namespace {

namespace fs = std::filesystem;
using models::SavedConfig;
using optim::path_of;

constexpr std::uint64_t max_updates = 1'000'000'000;

bool is_world_model(const std::optional<Checkpoint>& start) {
  return start && models::recognise(*start)->family == models::world_model::world_model.name;
}

class WorldModel final : public Learner {
 public:
  explicit WorldModel(const Context& context)
      : context_(context),
        recipe_(context.recipe),
        options_(recipe_),
        has_model_(is_world_model(context.start)) {
    read_keys();
    if (collection_) collect(*collection_, context, data_path_);
    if (has_model_) {
      take_on_model();
    } else {
      make_model();
    }
    check_fit();
    split_.emplace(data_->episode_starts(), training_share_, context.seed);
    if (batches() == 0) {
      recipe_.refuse(
          "training.batch_size",
          fmt::format(
              "{} has only {} windows to learn from; give more episodes, or a smaller batch",
              data_path_.string(), split_->training_size()));
    }
    // Known only now, so a resumed run's is compared here.
    recipe_.record("data_digest", data_->fingerprint());
    recipe_.check_unchanged();

    judge_.emplace(*network_, config_, options_, Pass::judging, context.team);
    check_heads();
    step_.emplace(*network_, config_, options_, context.team);
    if (context.resumed) resume_state().restore(*context.resumed);
    print_note(fmt::format("{}: {} windows to learn from, and {} held out", data_path_.string(),
                           format_count(split_->training_size()),
                           format_count(split_->held_out_size())));
  }

  Plan plan() const override {
    const std::uint64_t updates =
        context_.updates.value_or(max_steps_.value_or(std::min(epochs_ * batches(), max_updates)));
    Plan plan{.updates = updates,
              .steps_per_update = options_.batch_size,
              .evaluations = std::max<std::uint64_t>(10, updates / 10'000),
              .columns = optimizer_columns(),
              .curves = {"eval/total", "loss/total"},
              .curve_label = "loss",
              .evaluation_interval = eval_interval_};
    for (const std::string& term : judge_->terms())
      plan.columns.insert(plan.columns.end(), {"loss/" + term, "eval/" + term});
    return plan;
  }

  Metrics update(Random& random) override {
    const std::uint64_t epoch = updates_ / batches();
    const std::size_t first = updates_ % batches() * options_.batch_size;
    const std::uint64_t noise_seed = random.bits();
    const auto fill = [&](std::size_t number, const Sample& sample) {
      Random noise(Random(noise_seed, number).bits());
      load_window(*data_, sizes_, split_->training(epoch, first + number), sample,
                  options_.augments ? &noise : nullptr);
    };
    Metrics metrics = (*step_)(fill, random);
    check_for_divergence(step_->optimizer(), recipe_.file());
    ++updates_;
    return metrics;
  }

  Metrics evaluate() override {
    const std::size_t count = std::min(eval_windows_, split_->held_out_size());
    const auto fill = [&](std::size_t number, const Sample& sample) {
      load_window(*data_, sizes_, split_->held_out(number * split_->held_out_size() / count),
                  sample, nullptr);
    };
    Random unused(0);
    Metrics metrics = (*judge_)(count, fill, unused);
    for (Metric& metric : metrics) metric.name.insert(0, "eval/");
    return metrics;
  }

  Snapshot snapshot() override {
    Contents contents{.items = {{"default", network_->output()}},
                      .files_beside = {{models::world_model::config_name, config_text_}}};
    return {std::to_string(first_step_ + updates_), std::move(contents), resume_state().output(),
            carried_};
  }

 private:
  std::size_t batches() const { return split_->training_size() / options_.batch_size; }

  void read_keys() {
    if (options_.is_adaptation && !has_model_)
      recipe_.refuse("finetune", "there is no world model to adapt; name one with --from");
    architecture_.emplace(recipe_);
    if (has_model_ && !context_.resumed) {
      recipe_.pass_over({"trunk"});
    } else {
      trunk_ = recipe_.path("trunk");
    }
    if (!has_model_ && !trunk_.empty() && !is_there(trunk_)) {
      recipe_.refuse("trunk", fmt::format("{} does not exist; `hf download timm/resnet18.a1_in1k "
                                          "model.safetensors` fetches one",
                                          trunk_.string()));
    }

    data_path_ = recipe_.path("data");
    if (!data_path_.empty()) {
      if (context_.start && !has_model_)
        recipe_.refuse(
            "data",
            "the policy that --from names would collect the episodes; leave out one of the two");
      for (const auto& [name, value] : recipe_.task_overrides())
        fail("--set {}: this is a robot file's key, and with 'data' no task is run", name);
      recipe_.pass_over({"collect", "task"});
      recipe_.adopt(Json::object(), system_keys());
    } else if (context_.from.empty() || (has_model_ && !context_.resumed)) {
      recipe_.refuse("data", has_model_ ? "is missing; name a file or a folder of episodes, such "
                                          "as `motoric sim --record FILE.hdf5` writes"
                                        : "is missing; name a file or a folder of episodes, or "
                                          "with --from an expert to collect them");
    } else if (options_.is_adaptation) {
      recipe_.refuse("data", "is missing; name the same episodes as when this run began");
    } else {
      collection_ = read_collection(context_);
      data_path_ = context_.out / "episodes";
    }

    epochs_ = recipe_.count("training.num_epochs", options_.is_adaptation ? 100 : 2, 1, 1'000'000);
    max_steps_ = recipe_.optional_count("training.max_steps", 1, max_updates);
    eval_interval_ = recipe_.optional_count("training.eval_interval", 1, max_updates);
    eval_windows_ = recipe_.count("training.eval_windows", 8192, 1, max_updates);
    training_share_ = recipe_.number("training.training_data_ratio",
                                     options_.is_adaptation ? 0.95 : 0.998, tiny, 1);
    recipe_.allow_change({"training.num_epochs", "training.max_steps", "training.eval_interval",
                          "training.eval_windows"});
    recipe_.pass_over({"checkpoint", "data", "loss.type", "model.type", "model.dataset.type",
                       "model.dropout.mlp", models::world_model::version_key, "run_name",
                       "scaler_params_struct", "system", "training.seed", "wandb"});
    recipe_.finish();
  }

  Recipe::Names system_keys() const {
    Recipe::Names keys;
    for (const YamlNode& node : recipe_.keys().given()) {
      if (!has_model_ && robot::is_at_or_below(node.key, "system")) keys.push_back(node.key);
    }
    return keys;
  }

  void open_data(std::size_t history, std::size_t horizon, std::string system) {
    data_.emplace(
        data::DataSet::Source{episodes_of_logs(data_path_, context_.out / "logged_episodes"),
                              history, horizon, context_.out / "data", std::move(system)});
  }

  void make_model() {
    open_data(architecture_->history(), architecture_->horizon(),
              collection_ ? "" : format_system(recipe_));
    check_labels();
    check_map();
    config_ = new_config(recipe_, options_, *data_);
    const optim::Blueprint blueprint = architecture_->draw_up(data_->columns());
    const Shape& images = data_->columns().images;
    const std::size_t horizon = architecture_->horizon();
    check_footprint(context_, blueprint.leaves(), images.empty() ? 0 : element_count(images),
                    {options_.batch_size * (1 + horizon), "lower training.batch_size"},
                    {horizon, "lower model.dataset.prediction_length"}, "a batch's images");
    network_.emplace(blueprint, *data_, options_, recipe_.file(), context_.seed, context_.team);
    sizes_ = describe_sizes(network_->outline(), config_, options_.settings);
    if (!trunk_.empty()) {
      if (!sizes_.has_cameras())
        recipe_.refuse("trunk",
                       fmt::format("{} has no images; leave this out", data_path_.string()));
      import_trunk(trunk_, network_->trained(), network_->others());
    }
    config_text_ = format_config(config_);
    carried_ = sim::read_carried_files(
        data_path_.filename() == "raw_data.hdf5" ? data_path_.parent_path() : data_path_);
  }

  void take_on_model() {
    const Checkpoint& start = *context_.start;
    const models::Model model = *models::describe(start, options_.settings);
    for (const std::string& doubt : model.doubts) print_note(doubt);
    const SavedConfig saved = models::world_model::find_config(start);
    check_same_sizes(recipe_, saved);
    sizes_ = describe_sizes(start, saved, options_.settings);
    open_data(sizes_.history, sizes_.horizon, format_system(saved));
    check_labels();
    config_ = revise_config(saved, recipe_, options_, data_->columns());
    sizes_ = describe_sizes(start, config_, {});
    network_.emplace(start, options_);

    const fs::path step = step_folder(start);
    if (const auto name = orbax::parse_step_name(step.filename().string()))
      first_step_ = name->number;
    // The steps of a run share one file, which the first of them wrote.
    config_text_ =
        context_.resumed
            ? read_text_file(context_.out / models::world_model::config_name, max_recipe_bytes)
            : format_config(config_);
    carried_ = sim::read_carried_files(step);
  }

  void check_fit() const {
    const data::Columns& columns = data_->columns();
    const auto compare = [&](std::string_view what, const Shape& found, const Shape& expected) {
      if (found == expected) return;
      fail(
          "{}: its {} have shape {}, but the model's have {}; give episodes of the robot that this "
          "model is of",
          data_path_.string(), what, format_shape(found), format_shape(expected));
    };
    compare("proprioceptive observations", {columns.proprio_size()}, {sizes_.proprio});
    compare("actions", {columns.actions}, {sizes_.actions});
    if (sizes_.commands > 0) compare("commands", {columns.commands}, {sizes_.commands});
    if (sizes_.has_cameras()) compare("images", columns.images, sizes_.extero);
    if (sizes_.extero.size() == 1) compare("height maps", {columns.extero_size()}, sizes_.extero);
    if (data_->windows() < 2)
      fail("{}: has one window, and none to hold out; give more episodes", data_path_.string());
  }

  void check_labels() const {
    const Options::LossWeights& w = options_.weights;
    for (const auto& [column, term, weight] : {std::tuple{"reward", "reward", w.reward},
                                               {"value", "value", w.value},
                                               {"expert_policy_flag", "action", w.action}}) {
      if (weight == 0 || !data_->missing_labels().contains(column)) continue;
      fail(
          "{}: the column '{}' is missing; add it, or set loss.weights.{} to 0, or adapt a model's "
          "dynamics alone with `finetune: true` and --from",
          data_->missing_labels().at(column), column, term);
    }
  }

  void check_map() const {
    const std::vector<data::Columns::Signal>& maps = data_->columns().extero;
    if (maps.empty() || (maps.size() == 1 && maps[0].shape.size() == 2)) return;
    fail(
        "{}: a new model takes one height map, but the columns are ({}); describe extero_obs in "
        "system.yaml as one entry with `dim: [length, width]`",
        data_path_.string(), describe(data_->columns()));
  }

  void check_heads() const {
    for (const std::string& head : options_.heads) {
      std::vector<Leaf> leaves = network_->trained().leaves();
      std::erase_if(leaves, [&](const Leaf& leaf) { return !is_under(leaf.path, head); });
      if (leaves.empty()) {
        recipe_.refuse(
            "heads",
            fmt::format("no weight has '{}' in its path; `motoric inspect` lists a model's paths",
                        head));
      }
      if (std::ranges::none_of(leaves, std::bind_front(&Loss::reaches, &*judge_))) {
        recipe_.refuse("heads", fmt::format("no term of the loss depends on '{}'; give its term a "
                                            "weight, as in `loss.weights.action: 4`",
                                            head));
      }
    }
  }

  optim::LiveTree resume_state() {
    optim::LiveTree tree;
    tree.add(path_of("first_step"), first_step_);
    tree.add(path_of("batches"), updates_);
    step_->optimizer().describe(tree, std::identity());
    return tree;
  }

  const Context& context_;
  Recipe& recipe_;
  Options options_;
  bool has_model_;
  std::optional<Architecture> architecture_;
  fs::path trunk_;
  std::optional<Collection> collection_;
  fs::path data_path_;
  std::uint64_t epochs_ = 0;
  std::optional<std::uint64_t> max_steps_;
  std::optional<std::uint64_t> eval_interval_;
  std::size_t eval_windows_ = 0;
  double training_share_ = 0;

  std::optional<data::DataSet> data_;
  std::optional<Split> split_;
  SavedConfig config_;
  std::string config_text_;
  sim::CarriedFiles carried_;
  std::optional<Network> network_;
  Sizes sizes_{};
  std::optional<Step> step_;
  std::optional<Loss> judge_;
  std::uint64_t first_step_ = 0;  ///< that of the model that the run began with
  std::uint64_t updates_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const Context& context) {
  return std::make_unique<WorldModel>(context);
}

}  // namespace motoric::train::world_model
