// The teacher and the depth-camera student of Reversible Flow Adaptation
// (github.com/elprofesoriqo/Reversible-Flow-Adaptation). `relay`, and more than one flow step, are
// ours.

#include "models/distill/distill.h"

#include <cmath>

#include "models/distill/student.h"
#include "models/guide_input.h"
#include "models/image_input.h"

namespace motoric::models::distill {
namespace {

using namespace graph;
using namespace nn;

/// h = relu(Dense₁(relu(Dense₀([proprio, privileged])))),   mean = Dense₂(h),   value = Dense₃(h)
struct Teacher {
  Scope params;
  std::optional<std::size_t> action_size;

  Value hidden(const Value& proprio, const Value& privileged) const {
    const Value first = relu(dense(params / "Dense_0", concatenate({proprio, privileged}, -1)));
    return relu(dense(params / "Dense_1", first));
  }

  Value mean(const Value& h) const { return dense(params / "Dense_2", h, action_size); }

  void describe(Entry& entry, std::size_t proprio_size, std::size_t privileged_size) const {
    const Dim batch = entry.axis("batch");
    const Value proprio = entry.input("proprio", {batch, proprio_size});
    const Value h = hidden(proprio, entry.input("privileged", {batch, privileged_size}));
    const Value action = mean(h);
    entry.output("mean", action);
    entry.output("log_std",
                 broadcast_to((params / "log_std").read({width(action)}), action.shape()));
    entry.output("value", squeeze(dense(params / "Dense_3", h, 1), -1));
  }
};

constexpr const char* teacher_summary = "the privileged policy and its critic";

bool has_student(const Scope& root) {
  const Scope student = root / "student" / "params";
  return student.has("UNet1D_0") || student.has("VisionEncoder_0");
}

/// What the first stage of training saves. The buffer's shapes tell the two inputs apart.
bool is_lone_teacher(const Scope& root) {
  return !root.has("student") && (root / "teacher" / "params").has("log_std") &&
         (root / "buffer").has("privileged_obs");
}

void describe_lone_teacher(const Scope& root, Model& model) {
  const Scope buffer = root / "buffer";
  buffer.skip();
  Teacher{root / "teacher" / "params"}.describe(model.add_entry("teacher", teacher_summary),
                                                (buffer / "proprio_obs").shape(2)[1],
                                                (buffer / "privileged_obs").shape(2)[1]);
  for (const char* name : {"act", "act_guided", "denoise", "relay"}) {
    model.add_entry(name, "the student's").refusal =
        "the checkpoint holds a teacher and no student; use the entry teacher, or train a student "
        "--from it";
  }
}

class Distill {
 public:
  Distill(const Source& source, Model& model)
      : source_(source),
        model_(model),
        student_(source.root / "student" / "params"),
        teacher_{source.root / "teacher" / "params", student_.action_size()},
        steps_(source.settings.count({"steps", std::nullopt, "1"}, 1, 1000)),
        chunk_(find_chunk_size()),
        image_(find_image_size()) {
    (source.root / "buffer").skip();
  }

  void describe() const {
    describe_act(model_.add_entry(
        "act", "the student's chunk of actions, by following its flow from the noise"));
    describe_act(model_.add_entry("act_guided", "the same, drawn towards an earlier chunk"));
    describe_denoise(model_.add_entry(
        "denoise", "the flow's velocity, and the estimates of the privileged state"));
    describe_relay(
        model_.add_entry("relay", "the teacher's action on the student's estimate of the physics"));
    describe_teacher(model_.add_entry("teacher", teacher_summary));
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
    const std::optional<SavedValue> trained = buffer_size("action_chunks", 3, 1);
    std::optional<SavedValue> known = trained;
    const std::string name = example.entry == "denoise" ? "actions" : "noise";
    const bool takes_chunk = example.entry != "teacher" && example.entry != "relay";
    const Array* const chunk = takes_chunk ? find_example(example, name, 3) : nullptr;
    if (chunk != nullptr && chunk->shape()[2] == student_.action_size()) {
      known = {std::to_string(chunk->shape()[1]), fmt::format("'{}' in {}", name, example.source)};
    }
    const std::size_t size = source_.settings.count({"chunk_size", known, "16", true}, 1, 4096);
    if (trained && trained->text != std::to_string(size)) {
      model_.doubt(fmt::format("chunk_size is {}, but the student was trained on chunks of {}",
                               size, trained->text));
    }
    return size;
  }

  /// The rows and columns of patches in an image. A remainder is dropped.
  Shape grid(std::size_t rows, std::size_t columns) const {
    return {rows / student_.patch_size(), columns / student_.patch_size()};
  }

  /// The weights fix only the number of patches. The replay buffer, if it is there, fixes their
  /// grid.
  Shape find_image_size() const {
    const std::size_t patch = student_.patch_size();
    const std::size_t patches = student_.patch_count();
    const auto side = static_cast<std::size_t>(std::lround(std::sqrt(patches)));
    const std::size_t rows = side > 0 && patches % side == 0 ? side : 1;
    const std::string fitting = fmt::format("{}x{}", rows * patch, patches / rows * patch);

    std::optional<SavedValue> trained = buffer_size("vision_obs", 4, 2);
    const Shape stored = trained ? (source_.root / "buffer" / "vision_obs").shape(4) : Shape(4);
    const Shape trained_grid = grid(stored[1], stored[2]);
    if (element_count(trained_grid) != patches) trained.reset();
    const std::optional<SavedValue> given =
        source_.example.entry == "teacher" ? std::nullopt : check_depth();
    const bool is_set = source_.settings.is_given("image_size");

    Shape size = source_.settings.sizes({"image_size", given ? given : trained, fitting, true}, 2);
    const Shape found = grid(size[0], size[1]);
    if (element_count(found) != patches || (trained && !is_set && found != trained_grid)) {
      fail(
          "{}: a depth image of size {}x{} has {}x{} patches, but the student was trained on {}; "
          "resize it",
          given && !is_set ? given->file : "setting image_size", size[0], size[1], found[0],
          found[1],
          trained ? "images of " + trained->text
                  : fmt::format("{}, as in an image of {}", patches, fitting));
    }
    if (trained && size != Shape{stored[1], stored[2]}) {
      model_.doubt(fmt::format("image_size is {}x{}, but the student was trained on {}", size[0],
                               size[1], trained->text));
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
    const Guide guide =
        entry.name.ends_with(guided_ending) ? guide_inputs(entry, noise.shape()) : Guide();
    const double dt = 1 / static_cast<double>(steps_);
    const Value times = expand_dims(
        tabulate(steps_, [&](std::size_t k) { return static_cast<double>(k) * dt; }), -1);
    const Value condition = student_.condition_share(proprio, student_.feature(c), chunk_);

    Values sequences{student_.time_share(times, chunk_)};
    if (guide.target) sequences.push_back(times);
    const Scanned flow = scan({noise}, sequences, [&](const Values& x, const Values& time) {
      const Value v = student_.velocity(x[0], time[0] + condition);
      return Scanned{{x[0] + guide_velocity(guide, x[0], v, time.back()) * dt}};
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

  bool has_teacher(Entry& entry) const {
    if (!teacher_.params.exists())
      entry.refusal = "the checkpoint holds no teacher; use one that the trainer saved";
    return teacher_.params.exists();
  }

  void describe_relay(Entry& entry) const {
    if (!has_teacher(entry)) return;
    const auto [proprio, c] = observe(entry);
    const Value physics = student_.physics(c);
    entry.output("mean", teacher_.mean(teacher_.hidden(proprio, physics)));
    entry.output("physics", physics);
  }

  void describe_teacher(Entry& entry) const {
    if (has_teacher(entry))
      teacher_.describe(entry, student_.proprio_size(), student_.privileged_size());
  }

  const Source& source_;
  Model& model_;
  Student student_;
  Teacher teacher_;
  std::size_t steps_;
  std::size_t chunk_;
  Shape image_;
};

}  // namespace

const Family distill{
    "distill",
    "a privileged teacher, and a flow student that sees a depth image",
    "Checked against the original code. The entry relay, and steps above 1, are additions to it.",
    [](const Scope& root) { return has_student(root) || is_lone_teacher(root); },
    [](const Source& source, Model& model) {
      if (is_lone_teacher(source.root)) return describe_lone_teacher(source.root, model);
      Distill(source, model).describe();
    },
};

}  // namespace motoric::models::distill
