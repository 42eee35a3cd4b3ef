#include "train/train.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

#include "checkpoint/audit/content_digest.h"
#include "core/file.h"
#include "core/interrupt.h"
#include "core/text.h"
#include "kernels/denormals.h"
#include "models/model.h"
#include "nn/stored_weight.h"
#include "report/log.h"
#include "report/status_line.h"
#include "train/cluster/join.h"
#include "train/run_folder.h"

namespace motoric::train {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t max_updates = 1'000'000'000;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Where a run begins or goes on from.
void find_start(const Request& request, const std::optional<RunFolder::Earlier>& earlier,
                Context& context) {
  context.out = request.out;
  if (!request.from.empty()) context.from = fs::weakly_canonical(request.from);
  if (earlier) {
    Json then = parse_json(earlier->recipe, earlier->resume.location().string());
    const Json from = then.emplace("--from", "").first.value();
    if (request.from.empty() && from.is_string()) context.from = from.get<std::string>();
    context.recipe.hold_to(then, request.out);
    context.start = models::open_checkpoint(earlier->step, print_note);
    context.resumed = earlier->resume;
  } else if (!request.from.empty()) {
    context.start = models::open_checkpoint(request.from, print_note);
    if (!request.expect.empty()) expect_content(*context.start, request.expect);
  } else if (!request.expect.empty()) {
    fail("--expect checks the checkpoint that --from names; give that too, or neither");
  }
  context.recipe.record("--from", context.from.string());
}

const LearnerKind& choose_learner(const Context& context) {
  Recipe::Names families;
  for (const LearnerKind& kind : learner_kinds()) families.emplace_back(kind.family);
  std::optional<std::string> found;
  if (context.start) {
    const std::string place = context.start->location().string();
    if (!nn::list_scales(*context.start).empty())
      fail("{}: has weights that are rounded to int8; train from the original", place);
    const std::optional<models::Model> model = models::recognise(*context.start);
    if (!model) fail("{}: {}", place, models::explain_unknown(*context.start));
    if (std::ranges::count(families, model->family) == 0) {
      fail("{}: is of the family {}, and those that train are {}", place, model->family,
           join(families));
    }
    found = model->family;
  }
  const std::string family = context.recipe.word("family", found, families);
  const LearnerKind& kind = learner_kinds()[std::ranges::find(families, family) - families.begin()];
  if (found && family != *found && !kind.takes_an_expert) {
    context.recipe.refuse("family", fmt::format("{} is of the family {}; give a recipe for that",
                                                context.start->location().string(), *found));
  }
  if (context.cluster.size() > 1 && !kind.runs_on_clusters)
    context.recipe.refuse("family", "this one trains in a single process; start it without mpirun");
  return kind;
}

bool is_due_for_evaluation(std::uint64_t update, const Learner::Plan& plan) {
  if (plan.evaluation_interval)
    return update % *plan.evaluation_interval == 0 || update == plan.updates;
  const auto part_of = [&](std::uint64_t done) { return done * plan.evaluations / plan.updates; };
  return part_of(update) != part_of(update - 1);
}

std::string describe(const Row& row, const Metrics& evaluation) {
  std::string text = fmt::format("update {}, {} steps:", row.update, format_count(row.steps));
  for (const auto& [name, value] : evaluation) text += fmt::format("  {} {:.4g}", name, value);
  return text;
}

class Run {
 public:
  Run(const Request& request, optim::Cluster& cluster)
      : request_(request),
        recipe_(request.recipe, request.overrides),
        cluster_(cluster),
        team_(request.threads > 0 ? request.threads : count_own_cores(cluster)),
        context_{.recipe = recipe_, .team = team_, .cluster = cluster} {
    open_folder();
    context_.seed = recipe_.count("seed", 0, 0, std::uint64_t{1} << 53U);
    context_.updates = recipe_.optional_count("updates", 1, max_updates);
    checkpoint_interval_ = recipe_.optional_count("checkpoint_interval", 1, max_updates);
    keep_ = recipe_.count("max_checkpoints_to_keep", 3, 1, max_updates);
    recipe_.allow_change({"updates", "checkpoint_interval", "max_checkpoints_to_keep"});
    find_start(request, earlier_, context_);
    check_same_start();

    const LearnerKind& kind = choose_learner(context_);
    result_.family = context_.family = kind.family;
    learner_ = kind.make(context_);
    check_same("task or saved configuration",
               recipe_.resolved().dump(-1, ' ', true, Json::error_handler_t::replace));
    plan_ = learner_->plan();
    result_.updates = plan_.updates;
    result_.entry = plan_.entry;
    if (earlier_) {
      result_.update = earlier_->update;
      result_.checkpoint = earlier_->step;
      print_note(
          earlier_->update < plan_.updates
              ? fmt::format("{}: resuming after update {} of {}", request.out, earlier_->update,
                            plan_.updates)
              : fmt::format("{}: the run has had its {} updates; --set updates=N makes it longer",
                            request.out, plan_.updates));
    }
  }

  Result operator()() {
    const Interrupt interrupt;
    const std::uint64_t first = result_.update;
    if (cluster_.leads()) {
      log_.emplace(request_.out, plan_.columns, earlier_ ? std::optional(first) : std::nullopt);
      status_.emplace(first, std::max(first, plan_.updates), plan_.steps_per_update);
    }
    if (first == 0) report({}, true, {});

    double learning_seconds = 0;
    while (result_.update < plan_.updates) {
      const Clock::time_point began = Clock::now();
      Random random(Random(context_.seed, ++result_.update).bits());
      Metrics metrics = learner_->update(random);
      const double seconds = seconds_since(began);
      learning_seconds += seconds;

      const bool evaluates = is_due_for_evaluation(result_.update, plan_);
      report(std::move(metrics), evaluates,
             {{"time/steps_per_second", static_cast<double>(plan_.steps_per_update) / seconds}});
      const bool stops =
          cluster_.sum(interrupt.requested() ? 1 : 0) > 0 || result_.update == plan_.updates;
      if (stops || evaluates ||
          (checkpoint_interval_ && result_.update % *checkpoint_interval_ == 0))
        save();
      if (stops) break;
    }
    status_.reset();

    result_.steps = result_.update * plan_.steps_per_update;
    result_.seconds = seconds_since(began_);
    if (learning_seconds > 0)
      result_.steps_per_second =
          static_cast<double>((result_.update - first) * plan_.steps_per_update) / learning_seconds;
    if (log_) result_.chart = plot();
    return result_;
  }

 private:
  void open_folder() {
    if (cluster_.leads()) earlier_ = folder_.emplace(request_.out).earlier();
    const std::string step = cluster_.agree(earlier_ ? earlier_->step.string() : "");
    if (!earlier_ && !step.empty()) earlier_ = RunFolder::Earlier::open(step);
  }

  /// Throws unless the leader has the same `facts`.
  void check_same(std::string_view what, const std::string& facts) const {
    if (cluster_.agree(facts) == facts) return;
    fail(
        "{}: process {} has another {} than process 0; the processes of a job train one run from "
        "the same files, so start separate runs as separate jobs",
        request_.recipe, cluster_.rank(), what);
  }

  /// Comes before the learner, whose messages depend on these.
  void check_same_start() const {
    if (cluster_.size() == 1) return;
    std::string facts = request_.out + read_text_file(request_.recipe, max_recipe_bytes);
    for (const auto& [key, value] : request_.overrides) facts += fmt::format("\n{}={}", key, value);
    check_same("recipe, --set or --out", facts);

    // Counters, statistics and biases tell two checkpoints apart.
    facts.clear();
    for (const Leaf& leaf : context_.start ? context_.start->leaves() : std::vector<Leaf>()) {
      if (leaf.is_array() && leaf.shape.size() < 2) facts += sha256_of_leaf(*context_.start, leaf);
    }
    check_same("checkpoint to start from", facts);
  }

  void report(Metrics metrics, bool evaluates, const Metrics& timings) {
    Row row{result_.update, result_.update * plan_.steps_per_update, std::move(metrics)};
    evaluates = evaluates && plan_.evaluations > 0;
    if (evaluates) result_.evaluation = learner_->evaluate();
    if (!cluster_.leads()) return;
    if (evaluates) {
      status_->print(describe(row, result_.evaluation));
      row.metrics.insert(row.metrics.end(), result_.evaluation.begin(), result_.evaluation.end());
    }
    log_->append(row, timings);

    for (const Metric& metric : row.metrics) latest_[metric.name] = metric.value;
    Metrics highlights;
    for (const std::string& name : plan_.curves) {
      if (latest_.contains(name)) highlights.push_back({name, latest_[name]});
    }
    status_->show(row, highlights);
  }

  void save() {
    Snapshot snapshot = learner_->snapshot();
    if (!cluster_.leads()) return;
    log_->sync();
    result_.checkpoint = folder_->save(std::move(snapshot), result_.update, recipe_, keep_);
    plot();
  }

  std::string plot() const { return log_->plot(plan_.curves, plan_.curve_label, context_.family); }

  Clock::time_point began_ = Clock::now();
  const Request& request_;
  Recipe recipe_;
  optim::Cluster& cluster_;
  std::optional<RunFolder> folder_;  ///< the leader's, like the log and the status line
  std::optional<RunFolder::Earlier> earlier_;
  kernels::Team team_;
  Context context_;
  std::optional<std::uint64_t> checkpoint_interval_;
  std::size_t keep_;
  std::unique_ptr<Learner> learner_;
  Learner::Plan plan_;
  std::optional<Log> log_;
  std::optional<StatusLine> status_;
  std::map<std::string, double> latest_;
  Result result_;
};

}  // namespace

std::optional<Result> train(const Request& request) {
  optim::Cluster& cluster = join_cluster();
  if (!cluster.leads()) mute_notes();
  const kernels::FlushDenormals flush;  // as the team's other threads do
  try {
    Result result = Run(request, cluster)();
    cluster.leave();
    return cluster.leads() ? std::optional(std::move(result)) : std::nullopt;
  } catch (const Error&) {
    // Most errors strike all the processes. The leader's ends the job, so that it is told once.
    if (!cluster.leads()) std::this_thread::sleep_for(std::chrono::seconds(3));
    throw;
  }
}

}  // namespace motoric::train
