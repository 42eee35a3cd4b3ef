#include "chunks/sources.h"

#include <algorithm>

#include "control/compiled_policy.h"
#include "core/text.h"
#include "models/guide_input.h"

namespace motoric {

std::unique_ptr<ChunkSource> open_chunk_source(const std::string& location,
                                               const ChunkSourceOptions& options) {
  return chunks::open_source(Location(location, options.policy.on_note), options, {});
}

namespace chunks {
namespace {

/// The twin of the entry that would run otherwise, if it has one.
std::string find_guided_entry(const models::Model& model, const std::string& entry) {
  const std::string& usual = model.entry(entry).name;
  const std::string twin = usual + std::string(models::guided_ending);
  return std::ranges::count(model.entries, twin, &models::Entry::name) > 0 ? twin : usual;
}

}  // namespace

#ifndef MOTORIC_HAS_OPENPI
Source make_remote_source(const std::string& /*url*/, const ChunkSourceOptions& /*options*/) {
  fail("this library has no client; build it with -DMOTORIC_BUILD_OPENPI=ON");
}

Source make_openpi_source(const Location& location, const ChunkSourceOptions& /*options*/) {
  fail("{}: this library has no tokenizer; build it with -DMOTORIC_BUILD_OPENPI=ON", location.name);
}
#endif

Source open_source(const Location& location, const ChunkSourceOptions& options,
                   const models::Example& example) {
  if (location.takes_observation(options.policy.entry))
    return make_openpi_source(location, options);
  std::optional<Policy> policy;
  if (location.checkpoint) {
    const OpenModel opened(*location.checkpoint, options.policy, example);
    PolicyOptions chosen = options.policy;
    if (options.schedule == Scheduling::rtc)
      chosen.entry = find_guided_entry(opened.model, chosen.entry);
    policy = CompiledPolicy::compile(opened, chosen);
  }
  try {
    return policy ? make_entry_source(*policy, options)
                  : make_remote_source(location.name, options);
  } catch (const Error& error) {
    fail("{}: {}", printable(location.name), error.what());
  }
}

std::vector<float> padded(std::span<const float> values, std::size_t size) {
  std::vector<float> all(values.begin(), values.end());
  all.resize(size);
  return all;
}

}  // namespace chunks
}  // namespace motoric
