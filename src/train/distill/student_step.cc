#include "train/distill/student_step.h"

#include <algorithm>

#include "models/distill/student.h"
#include "train/recipe.h"

namespace motoric::train::distill {
namespace {

using namespace graph;

models::Entry describe_loss(const optim::Variables& variables,
                            const StudentStep::Settings& settings) {
  nn::Weights weights(Checkpoint::without_values("the student", variables.leaves()));
  const models::distill::Student student(weights.root() / "student" / "params");
  const std::size_t batch = settings.batch_size;
  const std::size_t chunk = settings.chunk_size;

  models::Entry entry;
  const Value proprio = entry.input("proprio", {batch, student.proprio_size()});
  const Value privileged = entry.input("privileged", {batch, student.privileged_size()});
  const Value depth = entry.input(
      "depth", {batch, settings.image_rows, settings.image_columns, student.channels()});
  const Value actions = entry.input("actions", {batch, chunk, student.action_size()});
  const Value noise = entry.input("noise", actions.shape());
  const Value time = entry.input("time", {batch, 1});

  const Value c = student.encode(depth);
  const Value f = student.feature(c);
  const Value condition = student.condition_share(proprio, f, chunk);
  const Value t = expand_dims(time, -1);
  const Value velocity =
      student.velocity(t * actions + (1 - t) * noise, student.time_share(time, chunk) + condition);
  const Value flow = mean(square(velocity - (actions - noise)));
  const Value auxiliary = mean(square(student.auxiliary(f) - privileged));
  const Value physics = mean(square(student.physics(c) - privileged));
  Value total = flow + settings.aux_loss_weight * (auxiliary + physics);

  Value act;
  if (settings.act_loss_weight > 0) {
    // A chunk that ends beyond the reach of its first rows gives them the same values.
    const std::size_t rows = std::min(chunk, settings.act_rows + student.reach());
    const Value one_step = student.velocity(zeros({batch, rows, student.action_size()}),
                                            student.time_share(zeros({1, 1}), chunk) + condition);
    act = mean(
        square(slice(one_step, 1, 0, settings.act_rows) - slice(actions, 1, 0, settings.act_rows)));
    total = total + settings.act_loss_weight * act;
  }

  entry.output("loss/total", total);
  entry.output("loss/flow", flow);
  entry.output("loss/auxiliary", auxiliary);
  entry.output("loss/physics", physics);
  if (act) entry.output("loss/act", act);
  return entry;
}

}  // namespace

void StudentStep::Settings::read(Recipe& recipe, std::uint64_t steps) {
  aux_loss_weight = recipe.number("aux_loss_weight", aux_loss_weight, 0, huge);
  act_loss_weight = recipe.number("act_loss_weight", act_loss_weight, 0, huge);
  act_rows = recipe.count("act_rows", std::min(act_rows, chunk_size), 1, chunk_size);

  using Kind = optim::Schedule::Kind;
  optim::Schedule& schedule = optimizer.schedule;
  schedule = {.kind = recipe.flag("anneal_lr", false) ? Kind::warmup_cosine : Kind::constant,
              .peak = recipe.number("learning_rate", schedule.peak, 0, huge),
              .updates = steps,
              .warmup = recipe.count("warmup_steps", 0, 0, 1'000'000'000)};
  if (schedule.kind == Kind::constant && schedule.warmup != 0)
    recipe.refuse("warmup_steps", "only a rate that is annealed warms up; set anneal_lr to true");
  optimizer.adam_weight_decay = recipe.number("weight_decay", optimizer.adam_weight_decay, 0, huge);
  optimizer.max_gradient_norm = recipe.optional_number("max_grad_norm", tiny, huge);
}

StudentStep::StudentStep(const optim::Variables& weights, const Settings& settings,
                         kernels::Team& team, std::filesystem::path recipe)
    : Descent(describe_loss(weights, settings), weights, settings.optimizer, team,
              std::move(recipe)) {}

}  // namespace motoric::train::distill
