// Restores a checkpoint into memory and saves it again, and prints the seconds that each took.

#include <chrono>
#include <cstdio>

#include "checkpoint/writer.h"

int main(int argc, char** argv) try {
  using namespace motoric;
  using Clock = std::chrono::steady_clock;
  if (argc != 3) fail("usage: checkpoint_io SOURCE TARGET");

  const Clock::time_point start = Clock::now();
  const Checkpoint checkpoint = Checkpoint::open(argv[1], {});
  std::vector<Array> arrays = checkpoint.read_all();
  const Clock::time_point restored = Clock::now();

  OutputTree tree;
  for (const Leaf& leaf : checkpoint.leaves()) {
    const auto array = std::make_shared<const Array>(std::move(arrays[tree.size()]));
    tree.push_back({leaf, [array] { return stream_of(array); }});
  }
  save_checkpoint(argv[2], {{{"", tree}}});
  const Clock::time_point saved = Clock::now();

  using Seconds = std::chrono::duration<double>;
  fmt::print(R"({{"restore": {}, "save": {}}})", Seconds(restored - start).count(),
             Seconds(saved - restored).count());
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
