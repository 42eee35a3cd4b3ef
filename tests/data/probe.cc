// Writes all that a data set gives, for tests/python/test_data.py to compare with NumPy.
//
//     data_probe PATH HISTORY HORIZON WORK_FOLDER OUT.npz [SYSTEM.yaml]

#include <algorithm>
#include <cstdio>

#include "checkpoint/npz.h"
#include "core/error.h"
#include "data/data_set.h"

namespace motoric {
namespace {

void probe(const data::DataSet::Source& source, const std::filesystem::path& output) {
  const data::DataSet set(source);
  const data::Columns& columns = set.columns();
  const std::size_t past = source.history;
  const std::size_t future = source.horizon;
  std::map<std::string, Array> arrays;
  for (std::size_t window = 0; window < set.windows(); ++window) {
    const auto room = [&](const char* name, std::size_t rows, std::size_t width) {
      if (window == 0) arrays[name] = Array(DType::float32, {set.windows(), rows, width});
      return arrays[name].floats().subspan(window * rows * width, rows * width);
    };
    set.read(window, {room("proprio", past + future + 1, columns.proprio_size()),
                      room("extero", future + 1, columns.extero_size()),
                      room("actions", past + future, columns.actions),
                      room("commands", future + 1, columns.commands), room("rewards", future, 1),
                      room("values", future, 1), room("flags", future, 1)});
  }
  for (const std::string name :
       {"proprio_obs", "extero_obs", "actions", "commands", "rewards", "values"}) {
    const auto [mean, deviation] = set.statistics(name);
    arrays["mean_" + name] = Array::from_floats({mean.size()}, mean);
    arrays["std_" + name] = Array::from_floats({deviation.size()}, deviation);
  }
  const std::vector<float> starts(set.episode_starts().begin(), set.episode_starts().end());
  arrays["episode_starts"] = Array::from_floats({starts.size()}, starts);
  OutputFile file(output);
  write_npz(file, arrays);
  fmt::print("{} {}\n", set.fingerprint(), set.missing_labels().empty());
}

}  // namespace
}  // namespace motoric

int main(int count, char** words) try {
  if (count < 6) return 2;
  motoric::probe({words[1], std::stoul(words[2]), std::stoul(words[3]), words[4],
                  count > 6 ? motoric::read_text_file(words[6], 1 << 20) : ""},
                 words[5]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
