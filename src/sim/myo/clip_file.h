#pragma once

#include "sim/myo/clip.h"

namespace motoric::sim::myo {

/// The clips of one of MuscleMimic's .npz files, at the file's own rate. They have sites only if
/// the file stores them. Pickled members are skipped, never run.
std::vector<Clip> read_clip_file(const std::filesystem::path& path, const std::string& name,
                                 const Body& body);

}  // namespace motoric::sim::myo
