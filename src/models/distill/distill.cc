// The teacher and the depth-camera student of Reversible Flow Adaptation
// (github.com/elprofesoriqo/Reversible-Flow-Adaptation). `relay`, and more than one flow step, are
// ours.

#include "models/distill/distill.h"

#include <cmath>

#include "models/distill/student.h"
#include "models/image_input.h"

namespace motoric::models::distill {
namespace {

using namespace graph;
using namespace nn;

class Distill {
 public:
  explicit Distill(const Source& source)
      : source_(source),
        teacher_(source.root / "teacher" / "params"),
        student_(source.root / "student" / "params"),
        steps_(source.settings.count({"steps", std::nullopt, "1"}, 1, 1000)),
        chunk_(find_chunk_size()),
        image_(find_image_size()) {
    (source.root / "buffer").skip();
  }

  void describe(Model& model) const {
    describe_act(model.add_entry(
        "act", "the student's chunk of actions, by following its flow from the noise"));
    describe_denoise(model.add_entry(
        "denoise", "the flow's velocity, and the estimates of the privileged state"));
    describe_relay(
        model.add_entry("relay", "the teacher's action on the student's estimate of the physics"));
    describe_teacher(model.add_entry("teacher", "the privileged policy and its critic"));
  }

 private:
  /// The replay buffer is never read, but its shapes tell the sizes that training used.
  std::optional<SavedValue> buffer_size(std::string_view column, std::size_t rank,
                                        std::size_t axes) const {
    const Scope array = source_.root / "buffer" / column;
    if (!array.is_array(rank)) return std::nullopt;
    const Shape& shape = array.shape(rank);
    return SavedValue{
        axes == 1 ? std::to_string(shape[1]) : fmt::format("{}x{}", shape[1], shape[2]),
        "the shape of " + array.path()};
  }

  std::size_t find_chunk_size() const {
    const Example& example = source_.example;
    std::optional<SavedValue> known = buffer_size("action_chunks", 3, 1);
    const std::string name = example.entry == "denoise" ? "actions" : "noise";
    if (example.entry != "teacher" && example.entry != "relay") {
      if (const Array* chunk = find_example(example, name, 3)) {
        known = {std::to_string(chunk->shape()[1]),
                 fmt::format("'{}' in {}", name, example.source)};
      }
    }
    return source_.settings.count({"chunk_size", known, "16", true}, 1, 4096);
  }

  Shape find_image_size() const {
    const std::size_t patch = student_.patch_size();
    const std::size_t patches = student_.patch_count();
    const auto side = static_cast<std::size_t>(std::lround(std::sqrt(patches)));
    const std::size_t rows = side > 0 && patches % side == 0 ? side : 1;
    const std::string fitting = fmt::format("{}x{}", rows * patch, patches / rows * patch);

    const std::optional<SavedValue> trained = buffer_size("vision_obs", 4, 2);
    const std::optional<SavedValue> given =
        source_.example.entry == "teacher" ? std::nullopt : check_depth();
    Shape size = source_.settings.sizes({"image_size", given ? given : trained, fitting, true}, 2);
    if (const std::size_t found = (size[0] / patch) * (size[1] / patch); found != patches) {
      fail(
          "{}: a depth image of size {}x{} has {} patches of {}x{}, but the student was trained on "
          "{}; "
          "resize it to {}",
          source_.settings.is_given("image_size") ? "setting image_size"
                                                  : (given ? given : trained)->file,
          size[0], size[1], found, patch, patch, patches,
          trained ? trained->text : "the size of training, such as " + fitting);
    }
    return size;
  }

  std::optional<SavedValue> check_depth() const {
    const Array* const depth = find_example(source_.example, "depth", 4);
    if (depth != nullptr && number_kind(depth->dtype()) != NumberKind::floating) {
      fail(
          "{}: the image 'depth' has the type {}, but must be float32; convert a camera's whole "
          "numbers to the units of training",
          source_.example.source, dtype_name(depth->dtype()));
    }
    return example_image_size(source_.example, "depth", 4, student_.channels());
  }

  struct Seen {
    Value proprio;
    Value c;
  };

  Seen observe(Entry& entry) const {
    const Dim batch = entry.axis("batch");
    const Value proprio = entry.input("proprio", {batch, student_.proprio_size()});
    return {proprio, student_.encode(
                         entry.input("depth", {batch, image_[0], image_[1], student_.channels()}))};
  }

  // x = noise, and then x ← x + v(x, k/N) / N for k < N
  void describe_act(Entry& entry) const {
    const auto [proprio, c] = observe(entry);
    const Value noise =
        entry.input("noise", {c.dim(0), chunk_, student_.action_size()}, Role::noise);
    const double dt = 1 / static_cast<double>(steps_);
    const Value times =
        tabulate(steps_, [&](std::size_t k) { return static_cast<double>(k) * dt; });
    const Value condition = student_.condition_share(proprio, student_.feature(c), chunk_);

    const Scanned flow =
        scan({noise}, {student_.time_share(expand_dims(times, -1), chunk_)},
             [&](const Values& x, const Values& time) {
               return Scanned{{x[0] + student_.velocity(x[0], time[0] + condition) * dt}};
             });
    entry.output("actions", flow.carry[0]);
  }

  void describe_denoise(Entry& entry) const {
    const auto [proprio, c] = observe(entry);
    const Value x = entry.input("actions", {c.dim(0), chunk_, student_.action_size()});
    const Value time = entry.input("time", {c.dim(0), 1});
    const Value f = student_.feature(c);
    const Value shares =
        student_.time_share(time, chunk_) + student_.condition_share(proprio, f, chunk_);
    entry.output("velocity", student_.velocity(x, shares));
    entry.output("physics", student_.physics(c));
    entry.output("auxiliary", student_.auxiliary(f));
  }

  /// h = relu(Dense₁(relu(Dense₀([proprio, privileged]))))
  Value teacher_hidden(const Value& proprio, const Value& privileged) const {
    const Value first = relu(dense(teacher_ / "Dense_0", concatenate({proprio, privileged}, -1)));
    return relu(dense(teacher_ / "Dense_1", first));
  }

  Value teacher_mean(const Value& hidden) const {
    return dense(teacher_ / "Dense_2", hidden, student_.action_size());
  }

  bool has_teacher(Entry& entry) const {
    if (!teacher_.exists())
      entry.refusal = "the checkpoint holds no teacher; use one that the trainer saved";
    return teacher_.exists();
  }

  void describe_relay(Entry& entry) const {
    if (!has_teacher(entry)) return;
    const auto [proprio, c] = observe(entry);
    const Value physics = student_.physics(c);
    entry.output("mean", teacher_mean(teacher_hidden(proprio, physics)));
    entry.output("physics", physics);
  }

  void describe_teacher(Entry& entry) const {
    if (!has_teacher(entry)) return;
    const Dim batch = entry.axis("batch");
    const Value proprio = entry.input("proprio", {batch, student_.proprio_size()});
    const Value hidden =
        teacher_hidden(proprio, entry.input("privileged", {batch, student_.privileged_size()}));
    const Value mean = teacher_mean(hidden);
    entry.output("mean", mean);
    entry.output("log_std", broadcast_to((teacher_ / "log_std").read({width(mean)}), mean.shape()));
    entry.output("value", squeeze(dense(teacher_ / "Dense_3", hidden, 1), -1));
  }

  const Source& source_;
  Scope teacher_;
  Student student_;
  std::size_t steps_;
  std::size_t chunk_;
  Shape image_;
};

}  // namespace

const Family distill{
    "distill",
    "a privileged teacher, and a flow student that sees a depth image",
    "Checked against the original code. The entry relay, and steps above 1, are additions to it.",
    [](const Scope& root) {
      const Scope student = root / "student" / "params";
      return student.has("UNet1D_0") || student.has("VisionEncoder_0");
    },
    [](const Source& source, Model& model) { Distill(source).describe(model); },
};

}  // namespace motoric::models::distill
