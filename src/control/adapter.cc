#include "motoric/adapter.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "checkpoint/convert/surroundings.h"
#include "checkpoint/writer.h"
#include "control/adaptation.h"
#include "control/compiled_policy.h"
#include "control/mailboxes.h"
#include "core/random.h"
#include "kernels/denormals.h"

namespace motoric {
namespace {

/// The learning thread looks for samples this often, since waking it would call the system.
constexpr std::chrono::milliseconds poll_period{5};

AdapterOptions checked(AdapterOptions options) {
  const auto check = [](std::string_view name, auto value, double least, double most) {
    if (static_cast<double>(value) >= least && static_cast<double>(value) <= most) return;
    fail("{} is {}, but must be from {} to {}", name, value, least, most);
  };
  check("learning_rate", options.learning_rate, 1e-30, 1e30);
  check("lora_l2", options.lora_l2, 0, 1e30);
  check("steps_per_sample", options.steps_per_sample, 1, 10'000);
  check("batch_size", options.batch_size, 1, 1 << 16);
  check("max_samples", options.max_samples, 1, 1e7);
  check("queue_size", options.queue_size, 1, 1 << 16);
  if (options.policy.entry.empty()) options.policy.entry = "relay";
  return options;
}

struct Weights {
  std::vector<float> kernels;
  Adapter::Progress progress;
};

}  // namespace

struct Adapter::Impl {
  Impl(const OpenModel& opened, const AdapterOptions& options)
      : checkpoint(opened.checkpoint),
        adaptation(checkpoint, opened.model,
                   {options.learning_rate, options.lora_l2, options.batch_size},
                   kernels::Team::solo()),
        samples(adaptation, options.max_samples),
        steps_per_sample(options.steps_per_sample),
        random(options.seed),
        runner(adaptation.compile(opened.model, options.policy.entry), options.runner),
        runners_kernels(runner.input(Adaptation::kernels_input)),
        image_size(adaptation.image_size()),
        measured_size(adaptation.measured_size()),
        queue(options.queue_size, image_size + measured_size),
        learned{{adaptation.kernels().all().begin(), adaptation.kernels().all().end()}},
        newest(learned) {
    std::ranges::copy(learned.kernels, runners_kernels.begin());
    thread = std::thread([this] { work(); });
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    must_stop = true;
    thread.join();
  }

  void work() noexcept {
    const kernels::FlushDenormals as_training_does;
    try {
      while (!must_stop) {
        if (queue.front().empty()) {
          std::this_thread::sleep_for(poll_period);
        } else {
          learn_next_sample();
        }
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
      has_failed = true;
      changed.notify_all();
    }
  }

  void learn_next_sample() {
    adaptation.add(samples, queue.front().first(image_size), queue.front().last(measured_size));
    queue.pop();
    double error = 0;
    for (std::size_t i = 0; i < steps_per_sample; ++i)
      error = adaptation.step(samples, random).physics;

    const std::scoped_lock lock(mutex);
    std::ranges::copy(adaptation.kernels().all(), learned.kernels.begin());
    learned.progress = {learned.progress.samples + 1, error};
    newest.write(learned);
    changed.notify_all();
  }

  const Checkpoint checkpoint;
  // The learning thread's.
  Adaptation adaptation;
  Adaptation::Samples samples;
  const std::size_t steps_per_sample;
  Random random;
  // The control thread's.
  Runner runner;
  const std::span<float> runners_kernels;
  const std::size_t image_size;
  const std::size_t measured_size;
  RowQueue queue;
  // Under the mutex, which the control thread never takes.
  std::mutex mutex;
  std::condition_variable changed;
  Weights learned;
  std::exception_ptr failure;

  Newest<Weights> newest;
  std::atomic<bool> has_failed = false;
  std::atomic<bool> must_stop = false;
  std::thread thread;
};

Adapter::Adapter(const std::filesystem::path& path, const AdapterOptions& options) {
  const AdapterOptions valid = checked(options);
  // `save` reads the checkpoint again, perhaps from another working directory.
  std::error_code unknown;
  const std::filesystem::path whole = std::filesystem::absolute(path, unknown);
  impl_ = std::make_unique<Impl>(OpenModel(unknown ? path : whole, valid.policy, {}), valid);
}

Adapter::Adapter(Adapter&&) noexcept = default;
Adapter& Adapter::operator=(Adapter&&) noexcept = default;
Adapter::~Adapter() = default;

Runner& Adapter::runner() noexcept { return impl_->runner; }

Status Adapter::offer(std::span<const float> depth, std::span<const float> measured) noexcept {
  if (impl_->has_failed) return Status::learning_failed;
  if (depth.size() != impl_->image_size || measured.size() != impl_->measured_size)
    return Status::wrong_size;
  if (!is_finite(depth) || !is_finite(measured)) return Status::non_finite_input;
  const std::span<float> row = impl_->queue.back();
  if (row.empty()) return Status::queue_full;
  std::ranges::copy(measured, std::ranges::copy(depth, row.begin()).out);
  impl_->queue.push();
  return Status::ok;
}

bool Adapter::take_weights() noexcept {
  if (!impl_->newest.refresh()) return false;
  std::ranges::copy(impl_->newest.read().kernels, impl_->runners_kernels.begin());
  return true;
}

Adapter::Progress Adapter::progress() const noexcept { return impl_->newest.read().progress; }

void Adapter::wait() const {
  const std::uint64_t offered = impl_->queue.pushed();
  std::unique_lock lock(impl_->mutex);
  impl_->changed.wait(lock,
                      [&] { return impl_->failure || impl_->learned.progress.samples >= offered; });
  if (impl_->failure) std::rethrow_exception(impl_->failure);
}

void Adapter::save(const std::filesystem::path& folder) const {
  std::unique_lock lock(impl_->mutex);
  const std::vector<float> kernels = impl_->learned.kernels;
  lock.unlock();
  Contents contents{.items = {{"", impl_->adaptation.merge(impl_->checkpoint, kernels)}}};
  for (const Configuration& found : find_task_files(impl_->checkpoint))
    contents.files.push_back({found.name, found.file, found.is_needed});
  save_checkpoint(folder, std::move(contents));
}

}  // namespace motoric
