#include "sim/myo/clips.h"

#include <algorithm>
#include <cmath>

#include "checkpoint/integrity/hash.h"
#include "core/error.h"
#include "core/text.h"
#include "sim/myo/clip_file.h"
#include "sim/myo/resample.h"

namespace motoric::sim::myo {
namespace {

namespace fs = std::filesystem;

/// Leaves out hidden files, such as those that macOS adds to a copy.
std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    using Walk = fs::recursive_directory_iterator;
    for (Walk walk(folder, fs::directory_options::follow_directory_symlink); walk != Walk();
         ++walk) {
      if (walk->path().filename().string().starts_with('.')) {
        walk.disable_recursion_pending();
      } else if (lower_case(walk->path().extension().string()) == ".npz") {
        files.push_back(walk->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot be listed: {}; check its permissions and links", folder.string(),
         error.code().message());
  }
  if (files.empty()) fail("{}: holds no .npz file; give a folder of clips", folder.string());
  std::ranges::sort(files, natural_less, [](const fs::path& file) { return file.string(); });
  return files;
}

void compute_sites(Clip& clip, const Body& body, Scene& scene) {
  clip.site_rows.values.reserve(clip.length() * site_count * Clip::site_width);
  for (std::size_t frame = 0; frame < clip.length(); ++frame) {
    std::ranges::copy(clip.qpos[frame], scene.data().qpos);
    std::ranges::copy(clip.qvel[frame], scene.data().qvel);
    mj_kinematics(&scene.model(), &scene.data());
    mj_comPos(&scene.model(), &scene.data());
    mj_comVel(&scene.model(), &scene.data());
    clip.append(measure_sites(body, scene.data()));
  }
}

}  // namespace

Sites Clip::sites(std::size_t frame) const {
  Sites sites;
  for (std::size_t i = 0; i < site_count; ++i) {
    const float* const row = &site_rows[frame][i * site_width];
    sites[i] = {Vector::at(row), Rotation::at(row + 3), Vector::at(row + 12), Vector::at(row + 15)};
  }
  return sites;
}

void Clip::append(const Sites& sites) {
  site_rows.width = site_count * site_width;
  for (const Site& site : sites) {
    for (const auto part : std::array<std::span<const double>, 4>{site.p, site.R, site.w, site.v})
      site_rows.values.insert(site_rows.values.end(), part.begin(), part.end());
  }
}

Clips::Clips(const fs::path& path, const Body& body, double control_period) {
  std::error_code absent;
  if (!fs::exists(path, absent)) {
    fail(
        "{}: does not exist; name an .npz file of clips, or a folder of them, with --set "
        "clips=PATH",
        path.string());
  }
  const bool is_folder = fs::is_directory(path, absent);
  const double frequency = std::round(1e6 / control_period) / 1e6;
  Scene scene(body.scene(), body.model().opt);
  integrity::Hasher hasher;
  for (const fs::path& file : is_folder ? list_files(path) : std::vector{path}) {
    fs::path name = is_folder ? file.lexically_relative(path) : file.filename();
    for (Clip& clip : read_clip_file(file, name.replace_extension().string(), body)) {
      hasher.add(std::as_bytes(std::span(&clip.frequency, 1)));
      for (const Table* table : {&clip.qpos, &clip.qvel, &clip.site_rows})
        hasher.add(std::as_bytes(std::span(table->values)));

      if (std::abs(clip.frequency / frequency - 1) > 1e-6)
        clip = resample(clip, frequency, body.model());
      if (clip.site_rows.rows() == 0) compute_sites(clip, body, scene);
      clip.site_rows.values.shrink_to_fit();
      clips_.push_back(std::move(clip));
    }
  }
  digest_ = fmt::format("{:016x}", hasher.result());
}

std::size_t Clips::frames() const {
  std::size_t frames = 0;
  for (const Clip& clip : clips_) frames += clip.length();
  return frames;
}

}  // namespace motoric::sim::myo
