#include "chunks/sources.h"

#include <algorithm>

#include "control/compiled_policy.h"
#include "core/text.h"
#include "models/guide_input.h"

namespace motoric {

std::unique_ptr<ChunkSource> open_chunk_source(const std::string& location,
                                               const ChunkSourceOptions& options) {
  return chunks::open_source(location, options, {});
}

namespace chunks {
namespace {

/// The twin of the entry that would run otherwise, if it has one.
std::string find_guided_entry(const std::string& path, PolicyOptions options,
                              const models::Example& example) {
  options.on_note = [](std::string_view) {};
  options.expect.clear();
  const OpenModel opened(path, options, example);
  const std::string& usual = opened.model.entry(options.entry).name;
  const std::string twin = usual + std::string(models::guided_ending);
  return std::ranges::count(opened.model.entries, twin, &models::Entry::name) > 0 ? twin : usual;
}

}  // namespace

#ifndef MOTORIC_HAS_OPENPI
Source make_remote_source(const std::string& /*url*/, const ChunkSourceOptions& /*options*/) {
  fail("this library has no client; build it with -DMOTORIC_BUILD_OPENPI=ON");
}

Source make_openpi_source(const std::string& path, const ChunkSourceOptions& /*options*/) {
  fail("{}: this library has no tokenizer; build it with -DMOTORIC_BUILD_OPENPI=ON", path);
}
#endif

bool is_url(std::string_view location) {
  const std::size_t end = location.find("://");
  return end != std::string_view::npos && location.find('/') > end;
}

bool takes_observation(const std::string& path, const PolicyOptions& options) {
  const std::optional<models::Model> model =
      models::recognise(models::open_checkpoint(path, [](std::string_view) {}));
  return model && model->family == "pi05" && options.entry.empty();
}

Source open_source(const std::string& location, const ChunkSourceOptions& options,
                   const models::Example& example) {
  std::optional<Policy> policy;
  if (!is_url(location)) {
    if (takes_observation(location, options.policy)) return make_openpi_source(location, options);
    PolicyOptions chosen = options.policy;
    if (options.schedule == Scheduling::rtc)
      chosen.entry = find_guided_entry(location, chosen, example);
    policy = CompiledPolicy::open(location, chosen, example);
  }
  try {
    return policy ? make_entry_source(*policy, options) : make_remote_source(location, options);
  } catch (const Error& error) {
    fail("{}: {}", printable(location), error.what());
  }
}

Shape sizes_of(const Port& port) {
  Shape shape;
  for (const Axis& axis : port.shape) shape.push_back(axis.size);
  return shape;
}

std::vector<float> padded(std::span<const float> values, std::size_t size) {
  std::vector<float> all(values.begin(), values.end());
  all.resize(size);
  return all;
}

}  // namespace chunks
}  // namespace motoric
