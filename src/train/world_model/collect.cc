#include "train/world_model/collect.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "checkpoint/integrity/hash.h"
#include "checkpoint/io/disk.h"
#include "checkpoint/io/draft.h"
#include "checkpoint/orbax/folder.h"
#include "core/file.h"
#include "core/progress.h"
#include "core/text.h"
#include "kernels/denormals.h"
#include "models/model.h"
#include "sim/episode_log.h"
#include "sim/sled/settings.h"
#include "train/world_model/expert.h"

namespace motoric::train::world_model {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_collected = 10'000'000'000;
constexpr std::uint64_t max_count = 1'000'000;
/// A part is about a second's work, which is what a kill costs each thread.
constexpr std::uint64_t part_steps = 10'000;
constexpr std::uint64_t part_steps_with_cameras = 1000;

constexpr const char* data_file = "raw_data.hdf5";
constexpr const char* stamp_file = "collection.json";
constexpr int stamp_version = 1;
constexpr std::string_view parts_prefix = ".parts-";

Collection::Lengths read_lengths(Recipe& recipe, const std::string& name,
                                 Collection::Lengths fallback) {
  const std::string least_key = "collect.min_" + name;
  const std::string most_key = "collect.max_" + name;
  const Collection::Lengths lengths{recipe.count(least_key, fallback.least, 1, max_count),
                                    recipe.count(most_key, fallback.most, 1, max_count)};
  if (lengths.least > lengths.most) {
    recipe.refuse(recipe.is_given(most_key) ? most_key : least_key,
                  fmt::format("min_{0} is {1}, above max_{0} of {2}; give both", name,
                              lengths.least, lengths.most));
  }
  return lengths;
}

/// Those that are given, as text.
Overrides read_sled_settings(Recipe& recipe) {
  Overrides given;
  for (const std::string& key : sim::sled::Settings::keys()) {
    if (!recipe.is_given(key)) continue;
    const robot::Field value = *recipe.keys().find(key);
    std::vector<std::string> items;
    for (const robot::Field& item : value.one_or_more()) items.push_back(item.text());
    given[key] = value.is_list() ? "[" + join(items) + "]" : value.text();
  }
  // It checks them, and knows the files' lines.
  sim::sled::Settings().changed_by(recipe.keys());
  recipe.adopt(given, sim::sled::Settings::keys());
  return given;
}

/// Those of `--set`, over those of the recipe.
Overrides read_task_overrides(Recipe& recipe) {
  Overrides overrides = recipe.task_overrides();
  const std::optional<robot::Field> list = recipe.keys().find("collect.set");
  for (const robot::Field& item : list ? list->one_or_more() : std::vector<robot::Field>()) {
    const std::string text = item.text();
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) item.refuse("write KEY=VALUE, as after --set");
    overrides.emplace(trim(text.substr(0, equals)), text.substr(equals + 1));
  }
  recipe.adopt({{"collect.set", overrides}}, {"collect.set"});
  return overrides;
}

/// Gaussian noise on an episode's actions, in bursts.
class Bursts {
 public:
  /// The episode starts anywhere in a pause and the burst that follows it.
  Bursts(const Collection& collection, std::vector<float> deviations, std::uint64_t seed)
      : collection_(collection),
        deviations_(std::move(deviations)),
        noise_(deviations_.size()),
        random_(seed) {
    const std::uint64_t burst = draw(collection.burst);
    const std::uint64_t cycle = draw(collection.pause) + burst;
    left_ = 1 + random_.bits() % cycle;
    is_on_ = left_ <= burst;
    if (!is_on_) left_ -= burst;
  }

  /// Gives whether it did.
  bool disturb(std::span<float> action) {
    if (left_ == 0) {
      is_on_ = !is_on_;
      left_ = draw(is_on_ ? collection_.burst : collection_.pause);
    }
    --left_;
    if (!is_on_ || deviations_.empty()) return false;
    random_.fill_normal(noise_);
    for (std::size_t i = 0; i < action.size(); ++i) action[i] += deviations_[i] * noise_[i];
    return true;
  }

 private:
  std::uint64_t draw(const Collection::Lengths& lengths) {
    return lengths.least + random_.bits() % (lengths.most - lengths.least + 1);
  }

  const Collection& collection_;
  std::vector<float> deviations_;  ///< empty in a quiet environment
  std::vector<float> noise_;
  Random random_;
  bool is_on_;
  std::uint64_t left_;
};

/// What all threads share, and none changes.
struct Setup {
  Setup(const Collection& its_collection, const Context& context, const Checkpoint& expert)
      : collection(its_collection),
        experts(collection, expert),
        task(open_collection_task(collection, context, expert)),
        environment_seed(Random(~context.seed, 0).bits()),
        part_seed(Random(~context.seed, 1).bits()) {
    const std::unique_ptr<sim::Task> sample = task.make();
    experts.check(task.view, sample->action_size());
    system = data::make_system("robot", sim::columns_of(*sample),
                               {collection.least_noise, collection.most_noise});
    episode_steps = collection.episode_steps.value_or(sample->episode_steps());
    const std::uint64_t wanted =
        system.columns.images.empty() ? part_steps : part_steps_with_cameras;
    steps_per_part = (wanted + episode_steps - 1) / episode_steps * episode_steps;
  }

  std::uint64_t parts() const { return (collection.steps + steps_per_part - 1) / steps_per_part; }
  std::uint64_t steps_of(std::uint64_t part) const {
    return std::min(steps_per_part, collection.steps - part * steps_per_part);
  }

  /// Of each action's noise. Empty for a quiet environment.
  std::vector<float> deviations_of(std::uint64_t environment) const {
    const double quiet = collection.quiet_share * static_cast<double>(collection.environments);
    if (static_cast<double>(environment) < std::round(quiet) || collection.most_noise == 0)
      return {};
    std::vector<float> deviations(system.columns.actions);
    Random random(environment_seed, environment * deviations.size());
    for (float& deviation : deviations)
      deviation = static_cast<float>(random.uniform(collection.least_noise, collection.most_noise));
    return deviations;
  }

  const Collection& collection;
  Experts experts;
  CollectionTask task;
  std::uint64_t environment_seed;
  std::uint64_t part_seed;
  data::System system;
  std::uint64_t episode_steps;
  std::uint64_t steps_per_part;
};

/// Plays the episodes of one part, which depend on nothing but its number.
class Player {
 public:
  Player(const Setup& setup, std::uint64_t part, const fs::path& file)
      : setup_(setup),
        task_(setup.task.make()),
        log_(file, *task_, setup.system, setup.collection.leading_copies),
        critic_(setup.experts.critic, "value"),
        random_(Random(setup.part_seed, part).bits()),
        action_(task_->action_size()) {
    for (const Policy& actor : setup.experts.actors) actors_.emplace_back(actor);
  }

  void play(std::uint64_t steps) {
    while (steps > 0) steps -= play_episode(std::min(steps, setup_.episode_steps));
    log_.commit();
  }

 private:
  /// Gives its length.
  std::uint64_t play_episode(std::uint64_t most_steps) {
    const Collection& collection = setup_.collection;
    const bool is_expert = random_.uniform() < collection.expert_share;
    const std::size_t actor = is_expert ? 0 : 1 + random_.bits() % (actors_.size() - 1);
    const std::uint64_t environment = random_.bits() % collection.environments;
    Bursts bursts(collection, setup_.deviations_of(environment), random_.bits());
    task_->reset(random_.bits());
    actors_[actor].reset();
    seen_.clear();
    setup_.task.view.observe(task_->observation(), seen_);

    const auto act = [&] {
      std::ranges::copy(ask(actors_[actor], actor), action_.begin());
      const bool is_disturbed = bursts.disturb(action_);
      log_.before_step(action_);
      return is_expert && !is_disturbed;
    };
    for (std::uint64_t step = 1;; ++step) {
      const bool flag = act();
      const std::optional<robot::Score> score = try_step();
      if (score) setup_.task.view.observe(task_->observation(), seen_);
      const bool is_over = !score || score->fallen || score->finished;
      const double value = is_over ? 0 : setup_.experts.value_scale * ask(critic_, 0)[0];
      log_.after_step(score ? static_cast<float>(score->reward) : 0,
                      {{static_cast<float>(value), flag && score}});
      if (score && is_over) {  // a row for the state that it ended in
        act();
        log_.after_step(0, {{0, false}});
      }
      if (!is_over && step < most_steps) continue;
      log_.end_episode(!score || score->fallen);
      return step;
    }
  }

  /// Nothing if the physics diverged, which counts as a fall.
  std::optional<robot::Score> try_step() {
    try {
      const robot::Score score = task_->step(action_);
      if (std::isfinite(static_cast<float>(score.reward)) &&
          find_non_finite(task_->observation()) == task_->width()) {
        return score;
      }
      return std::nullopt;
    } catch (const sim::Divergence&) {
      return std::nullopt;
    }
  }

  std::span<const float> ask(Advisor& advisor, std::size_t step) const {
    const std::span<const float> answer = advisor(seen_);
    if (!answer.empty()) return answer;
    fail("{}: gives NaN or infinity on this task; check it with `motoric verify`",
         setup_.experts.steps[step].string());
  }

  const Setup& setup_;
  std::unique_ptr<sim::Task> task_;
  sim::EpisodeLog log_;
  std::vector<Advisor> actors_;
  Advisor critic_;
  Random random_;
  std::vector<float> seen_;  ///< by the expert
  std::vector<float> action_;
};

fs::path part_file(const fs::path& parts, std::uint64_t part) {
  return parts / fmt::format("{}.hdf5", part);
}

/// Plays those that are not there yet.
void play_parts(const Setup& setup, kernels::Team& team, const fs::path& parts) {
  std::vector<std::uint64_t> missing;
  std::uint64_t left = 0;
  for (std::uint64_t part = 0; part < setup.parts(); ++part) {
    if (is_there(part_file(parts, part))) continue;
    missing.push_back(part);
    left += setup.steps_of(part);
  }
  const std::uint64_t total = setup.collection.steps;
  print_note(fmt::format("collecting {} steps from {} and {} earlier checkpoints{}",
                         format_count(total), setup.experts.steps[0].string(),
                         setup.experts.steps.size() - 1,
                         left < total ? fmt::format("; {} are left", format_count(left)) : ""));

  LiveLine line;
  const auto began = LiveLine::Clock::now();
  std::uint64_t done = 0;
  const auto show = [&] {
    const std::chrono::duration<double> spent = LiveLine::Clock::now() - began;
    line.draw(fmt::format(
        "collecting {} {} of {} steps, {:.0f} s left", format_bar(total - left + done, total, 20),
        format_count(total - left + done), format_count(total),
        spent.count() * static_cast<double>(left - done) / static_cast<double>(done)));
  };
  std::mutex mutex;
  std::exception_ptr error;
  const kernels::FlushDenormals as_the_workers_do;
  team.for_each(missing.size(), [&](std::size_t index, std::size_t /*thread*/) {
    try {
      if (const std::scoped_lock lock(mutex); error) return;
      const std::uint64_t part = missing[index];
      Player(setup, part, part_file(parts, part)).play(setup.steps_of(part));
      const std::scoped_lock lock(mutex);
      done += setup.steps_of(part);
      if (line.is_due()) show();
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!error) error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

/// All that the data depend on and that is known without opening the expert.
Json make_stamp(const Collection& collection, const Context& context) {
  Json stamp{{"version", stamp_version}, {"seed", context.seed}, {"--from", context.from.string()}};
  for (const auto& [key, value] : context.recipe.resolved().items()) {
    if (key.starts_with("collect.")) stamp[key] = value;
  }
  stamp["sled"] = collection.sled_settings;
  stamp["task"] = collection.task.filename().string();
  if (std::error_code ignored; fs::is_regular_file(collection.task, ignored)) {
    const std::string text = read_text_file(collection.task, max_recipe_bytes);
    const std::string values = format_yaml(parse_yaml(text, collection.task.string()));
    stamp["task"] = fmt::format("{:016x}", integrity::hash_text(values));
  }
  return parse_json(stamp.dump(-1, ' ', true, Json::error_handler_t::replace), stamp_file);
}

void check_stamp(const fs::path& folder, const Json& stamp) {
  const Json then = read_json_file(folder / stamp_file);
  if (then.contains("version") && then["version"] != stamp_version)
    refuse_version((folder / stamp_file).string(), then["version"].dump(), stamp_version);
  std::vector<std::string> changed;
  for (const auto& [key, value] : stamp.items()) {
    if (then.contains(key) && then[key] != value) changed.push_back(key);
  }
  if (changed.empty()) return;
  fail(
      "{}: holds episodes that were collected with another {}; go on as it was, or remove that "
      "folder, or choose another --out",
      folder.string(), join(changed));
}

/// Its name tells what its parts were made from.
fs::path parts_folder(const fs::path& folder, const Setup& setup, const Json& stamp) {
  std::string facts = stamp.dump();
  for (const fs::path& step : setup.experts.steps) facts += step.filename().string();
  for (const auto& [name, bytes] : setup.task.files) facts += bytes;
  return folder / fmt::format("{}{:016x}", parts_prefix, integrity::hash_text(facts));
}

/// Gives whether there were any but `kept`.
bool remove_parts(const fs::path& folder, const fs::path& kept = {}) {
  std::vector<fs::path> others;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.filename().native().starts_with(parts_prefix) && path != kept) others.push_back(path);
  }
  std::ranges::for_each(others, remove_quietly);
  return !others.empty();
}

void replace_file(const fs::path& path, std::string_view bytes) {
  Draft draft(path);
  write_new_file(draft.path(), bytes);
  draft.commit(true);
}

}  // namespace

Collection read_collection(const Context& context) {
  Recipe& recipe = context.recipe;
  Collection collection{
      .task = recipe.path("task"),
      .task_overrides = read_task_overrides(recipe),
      .sled_settings = read_sled_settings(recipe),
      .steps = recipe.count("collect.steps", 1'000'000, 1, max_collected),
      .environments = recipe.count("collect.num_envs", 4096, 1, max_count),
      .episode_steps = recipe.optional_count("collect.episode_length", 1, max_count),
      .expert_share = recipe.number("collect.expert_share", 0.5, 0, 1),
      .earlier_checkpoints = recipe.count("collect.earlier_checkpoints", 11, 1, 1000),
      .earlier_until = recipe.number("collect.earlier_until", 1, 0, 1),
      .least_noise = recipe.number("collect.min_noise", 0.05, 0, 1e6),
      .most_noise = recipe.number("collect.max_noise", 2.5, 0, 1e6),
      .burst = read_lengths(recipe, "burst", {1, 49}),
      .pause = read_lengths(recipe, "pause", {25, 499}),
      .quiet_share = recipe.number("collect.quiet_share", 0.025, 0, 1),
      .leading_copies = recipe.flag("collect.leading_copies", true),
      .value_scale = recipe.optional_number("collect.value_scale", tiny, huge)};
  if (!recipe.is_given("collect.min_noise"))
    collection.least_noise = std::min(collection.least_noise, collection.most_noise);
  if (collection.least_noise > collection.most_noise) {
    recipe.refuse("collect.min_noise",
                  fmt::format("this is above max_noise of {}; give both", collection.most_noise));
  }
  return collection;
}

void collect(const Collection& collection, const Context& context, const fs::path& folder) {
  const Json stamp = make_stamp(collection, context);
  if (is_there(folder / data_file)) {
    check_stamp(folder, stamp);
    remove_parts(folder);
    return;
  }
  if (context.from.empty()) {
    fail("{}: there are no episodes to learn from; give --from an expert's run, or the key 'data'",
         context.recipe.file().string());
  }
  const Setup setup(collection, context,
                    models::open_checkpoint(context.from, [](std::string_view) {}));
  const fs::path parts = parts_folder(folder, setup, stamp);
  ensure_folder(parts);
  if (remove_parts(folder, parts))
    print_note(
        fmt::format("{}: the settings have changed, so collection starts anew", folder.string()));
  play_parts(setup, context.team, parts);

  for (const auto& [name, bytes] : setup.task.files) replace_file(folder / name, bytes);
  replace_file(folder / "system.yaml", setup.system.text);
  replace_file(folder / stamp_file, stamp.dump(2) + '\n');
  data::EpisodeWriter whole(folder / data_file, setup.system, collection.leading_copies);
  for (std::uint64_t part = 0; part < setup.parts(); ++part) whole.add_file(part_file(parts, part));
  whole.commit();
  remove_parts(folder);
}

}  // namespace motoric::train::world_model
